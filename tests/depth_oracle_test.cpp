// The fast paths against slow, obvious readings of the voxel rule.

#include "cpu/instruction_sets.h"
#include "frames/settings.h"
#include "support/scenes.h"
#include "support/testing.h"

namespace tsdf {
namespace {

constexpr double kMaxDepthM = 1.5;

struct RandomFrame {
  std::vector<uint16_t> integers;
  std::vector<float> floats;
  std::vector<Rgba> colors;
  std::vector<uint8_t> confidence;
  DepthFrame frame;
};

/// Slopes, steps, holes and speckle, to find the corners that a search might cut.
float randomDepthM(Random& random, int column, int row, const Double3& plane, int patch) {
  Random region(static_cast<uint64_t>(plane.z * 1e6) + column / patch * 1009 + row / patch);
  const int kind = region.integer(0, 9);
  if (kind == 0) return 0;
  if (kind == 1) return static_cast<float>(random.uniform(0, 1.2 * kMaxDepthM));
  if (kind == 2)
    return random.integer(0, 30) == 0 ? static_cast<float>(random.uniform(0.01, kMaxDepthM)) : 0.0F;
  if (kind == 3) return static_cast<float>(region.uniform(0.01, kMaxDepthM));
  return static_cast<float>(std::max(plane.x * column + plane.y * row + plane.z, 0.0));
}

RandomFrame randomFrame(Random& random, Double3 place_m) {
  RandomFrame made;
  DepthFrame& frame = made.frame;
  frame.width = random.integer(1, 90);
  frame.height = random.integer(1, 70);
  const double focal = std::max(frame.width, frame.height) * random.uniform(0.7, 4) + 1;
  frame.intrinsics = {
      focal, focal * random.uniform(0.8, 1.2) * (random.integer(0, 3) == 0 ? -1 : 1),
      frame.width * random.uniform(0.2, 0.8), frame.height * random.uniform(0.2, 0.8)};
  // Cameras along the axes put voxels exactly on the edges of pixels and tiles.
  if (random.integer(0, 4) > 0) frame.world_from_camera = randomPose(random, 0.5);
  frame.world_from_camera.rotation.x.y += random.uniform(-4e-4, 4e-4);
  frame.world_from_camera = shiftedBy(place_m) * frame.world_from_camera;
  frame.range = {random.uniform(0, 0.3), kMaxDepthM};
  frame.type = random.integer(0, 2) == 0 ? DepthType::kFloat32 : DepthType::kUint16;
  frame.units_per_m = frame.type == DepthType::kUint16 ? 5000 : 1;

  const Double3 plane{random.uniform(-0.01, 0.01), random.uniform(-0.01, 0.01),
                      random.uniform(0.3, 1.3)};
  const int patch = random.integer(3, 60);
  const float junk[] = {std::nanf(""), -1.0F, std::numeric_limits<float>::infinity(), 3e38F, -0.0F};
  for (int pixel = 0; pixel < frame.width * frame.height; ++pixel) {
    const float depth_m =
        randomDepthM(random, pixel % frame.width, pixel / frame.width, plane, patch);
    const bool broken = random.integer(0, 40) == 0;
    made.integers.push_back(broken ? 65535 : static_cast<uint16_t>(depth_m * 5000));
    made.floats.push_back(broken ? junk[random.integer(0, 4)] : depth_m);
    made.colors.push_back(static_cast<Rgba>(random.bits()) &
                          (random.integer(0, 9) == 0 ? 0xFFFFFF : ~0U));
  }
  frame.depth = frame.type == DepthType::kUint16 ? static_cast<void*>(made.integers.data())
                                                 : made.floats.data();
  if (random.integer(0, 2) > 0) frame.colors = made.colors.data();
  if (random.integer(0, 3) == 0) {
    made.confidence.resize(frame.pixels());
    for (uint8_t& share : made.confidence) share = static_cast<uint8_t>(random.integer(1, 255));
    frame.confidence = made.confidence.data();
  }
  return made;
}

/// What one frame gives one block, and whether it sees it.
bool sampleBlock(const DepthView& view, Int3 offset, Block& block) {
  bool seen = false;
  for (int i = 0; i < kBlockVoxels; ++i) {
    const Int3 voxel = voxelInBlock(i);
    const Float3 point = (blockOrigin(view, offset) + columnOffset(view, voxel.x, voxel.y)) +
                         sliceOffset(view, voxel.z);
    const int pixel = pixelOf(view, point);
    if (pixel < 0 || point.z > view.z_limit) continue;
    const float distance = distanceOf(view, rawAt(view, pixel), point.z);
    seen |= makesSeen(view, distance);
    if (!takesSample(distance)) continue;
    const int weight =
        view.weighted
            ? fadedWeight(view, pixelWeightAt(view, pixel % view.width, pixel / view.width),
                          distance)
            : kFullWeight;
    block.voxels[i] += makeVoxel(int64_t{weight} * sampleOf(distance), weight);
    if (view.colors != nullptr && !view.only_clears && takesColor(distance) &&
        isColor(view.colors[pixel])) {
      block.colors[i].add(view.colors[pixel], colorWeightOf(weight));
    }
  }
  return seen && !view.only_clears;
}

/// Calls `visit` for every block of a box around the camera's whole view.
void forEachBlockInReach(const DepthFrame& frame, const VolumeSettings& settings,
                         const std::function<void(BlockKey)>& visit) {
  Bounds box;
  box.take(frame.world_from_camera.translation_m);
  const auto& [fx, fy, cx, cy] = frame.intrinsics;
  for (const int column : {-1, frame.width}) {
    for (const int row : {-1, frame.height}) {
      const Double3 ray{(column - cx) / fx, (row - cy) / fy, 1};
      box.take(frame.world_from_camera * (ray * (kMaxDepthM + 1.1 * settings.truncation_m)));
    }
  }
  const BlockKey first = blockAt(box.min_m, settings.voxel_size_m);
  const BlockKey last = blockAt(box.max_m, settings.voxel_size_m);
  for (int x = first.x; x <= last.x; ++x) {
    for (int y = first.y; y <= last.y; ++y) {
      for (int z = first.z; z <= last.z; ++z) visit({x, y, z});
    }
  }
}

BlockMap fuseWithNoSearch(const std::vector<DepthFrame>& frames, const VolumeSettings& settings,
                          bool carve) {
  BlockMap blocks;
  for (const bool carving : {false, true}) {
    for (const DepthFrame& frame : frames) {
      if (carving && !carve) break;
      const BlockKey anchor = blockAt(frame.world_from_camera.translation_m, settings.voxel_size_m);
      std::vector<DepthView> views{makeView(frame, settings, anchor)};
      if (const auto far = viewPastRange(frame, views[0]); far && carving) views.push_back(*far);
      for (const DepthView& view : views) {
        forEachBlockInReach(frame, settings, [&](BlockKey key) {
          if (carving && !blocks.contains(key)) return;
          Block block = blocks.contains(key) ? blocks[key] : Block{};
          if (sampleBlock(view, key - anchor, block) != carving) blocks[key] = block;
        });
      }
    }
  }
  return blocks;
}

TSDF_ON_EACH_BACKEND(DepthOracle);

TEST_P(DepthOracle, RandomFramesGiveTheBitsOfTheRuleOnEveryInstructionSet) {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    Random random(seed);
    const double voxel_m = random.uniform(0.012, 0.06);
    VolumeSettings settings =
        validated({voxel_m, voxel_m * random.uniform(1, 7),
                   seed % 3 == 0 ? Weighting::kSensor : Weighting::kConstant});
    const Double3 place_m = seed % 4 == 0 ? Double3{494428.61, -4877455.58, 131.57} : Double3{};
    const bool carve = seed % 5 == 0;
    settings.free_space = seed % 5 == 1;
    std::vector<RandomFrame> made;
    std::vector<DepthFrame> frames(4);
    for (DepthFrame& frame : frames) frame = made.emplace_back(randomFrame(random, place_m)).frame;
    const BlockMap expected = fuseWithNoSearch(frames, settings, carve);
    ASSERT_FALSE(expected.empty());

    const bool on_cpu = GetParam() == BackendKind::kCpu;
    for (const std::string& set : on_cpu ? instructionSets() : std::vector<std::string>{""}) {
      useInstructionSet(set);
      SparseVolume volume = emptyVolume(GetParam(), settings, {0, 64});
      volume.integrate(frames);
      if (carve) volume.integrate(frames, Pass::kCarve);
      const BlockMap actual = collect(*volume.blocks());
      EXPECT_EQ(actual.size(), expected.size()) << "seed " << seed << " " << set;
      EXPECT_TRUE(actual == expected) << "seed " << seed << " " << set;
    }
    useInstructionSet("");
  }
}

/// The rule as the manual words it, in doubles and metres, sharing no code with the kernels.
std::optional<double> distanceByTheBook(const DepthFrame& frame, Double3 centre_m) {
  const Double3 p = frame.world_from_camera.inverse() * centre_m;
  const double column = std::round(frame.intrinsics.fx * p.x / p.z + frame.intrinsics.cx);
  const double row = std::round(frame.intrinsics.fy * p.y / p.z + frame.intrinsics.cy);
  if (p.z <= 0 || column < 0 || row < 0 || column >= frame.width || row >= frame.height)
    return std::nullopt;
  const uint16_t raw =
      static_cast<const uint16_t*>(frame.depth)[static_cast<int>(row * frame.width + column)];
  return raw != 0 ? std::optional(raw / frame.units_per_m - p.z) : std::nullopt;
}

TEST_P(DepthOracle, AgreesWithTheRuleInDoublesExceptForRounding) {
  const std::vector<Shot> shots = sphereShots();
  DepthFrame frame = shots[0].frame();
  frame.world_from_camera.rotation.y.z += 4e-4;
  frame.world_from_camera.translation_m.x += 0.0013;
  SparseVolume volume = emptyVolume(GetParam(), kSphereSettings);
  volume.integrate(std::vector{frame});
  BlockMap blocks = collect(*volume.blocks());

  const double band_m = volume.header().settings.truncation_m;
  size_t samples = 0;
  size_t off = 0;
  forEachBlockInReach(frame, volume.header().settings, [&](BlockKey key) {
    std::array<double, kBlockVoxels> distances_m{};
    for (int i = 0; i < kBlockVoxels; ++i) {
      distances_m[i] =
          distanceByTheBook(frame, voxelCentre(key, voxelInBlock(i)) * 0.01).value_or(-1e9);
    }
    const bool seen =
        std::ranges::any_of(distances_m, [&](double m) { return m >= -band_m && m <= 2 * band_m; });
    ASSERT_EQ(blocks.contains(key), seen);
    for (int i = 0; i < kBlockVoxels && seen; ++i) {
      const Voxel voxel = blocks[key].voxels[i];
      const bool sampled = distances_m[i] >= -band_m;
      const double exact = std::min(distances_m[i], band_m) / band_m * 1023;
      samples += sampled ? 1 : 0;
      const bool right =
          sampled ? weightOf(voxel) == 64 && std::fabs(meanSampleOf(voxel) - exact) < 0.52
                  : voxel == 0;
      off += right ? 0 : 1;
    }
  });
  EXPECT_GT(samples, 30000U);
  // Those few lie on the edge between two pixels.
  EXPECT_LT(off, samples / 5000);
}

}  // namespace
}  // namespace tsdf
