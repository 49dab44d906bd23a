// The fast paths against slow, obvious readings of the voxel rule.

#include "support/reference_integrator.h"
#include "support/testing.h"
#include "volume/cpu/instruction_sets.h"
#include "volume/frames/settings.h"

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
  // This is a renderer's sky, in the pixel that SIMD reads for the voxels outside the image.
  made.floats[0] = 1e10F;
  frame.depth = frame.type == DepthType::kUint16 ? static_cast<void*>(made.integers.data())
                                                 : made.floats.data();
  made.confidence.resize(frame.pixels());
  for (uint8_t& share : made.confidence) share = static_cast<uint8_t>(random.integer(1, 255));
  return made;
}

enum class Clearing : uint8_t { kNone, kCarving, kFreeSpace };

struct OracleCase {
  VolumeSettings settings;
  bool carves;
  std::vector<RandomFrame> made;
  std::vector<DepthFrame> frames;
};

constexpr int kOracleCases = 8 * 3 * static_cast<int>(namesOf(Weighting{}).size());

/// The numbers below kOracleCases give every combination of colour, confidence, region, clearing
/// and weighting. The rest is random.
OracleCase oracleCase(int number) {
  const bool has_color = (number & 1) != 0;
  const bool has_confidence = (number & 2) != 0;
  const bool has_region = (number & 4) != 0;
  const auto clearing = static_cast<Clearing>(number / 8 % 3);
  const auto weighting = static_cast<Weighting>(number / 24);

  Random random(number);
  const double voxel_m = random.uniform(0.012, 0.06);
  const Double3 place_m = number % 5 == 0 ? Double3{494428.61, -4877455.58, 131.57} : Double3{};
  OracleCase made{{.voxel_size_m = voxel_m,
                   .truncation_m = voxel_m * random.uniform(1, 7),
                   .weighting = weighting,
                   .free_space = clearing == Clearing::kFreeSpace},
                  clearing == Clearing::kCarving,
                  {},
                  {}};
  if (has_region) {
    Region& region = made.settings.region.emplace();
    for (int axis = 0; axis < 3; ++axis) {
      region.min_m[axis] = place_m[axis] - random.uniform(0.4, 1);
      region.max_m[axis] = place_m[axis] + random.uniform(0.4, 1);
    }
  }
  for (int i = 0; i < 4; ++i) {
    const RandomFrame& pixels = made.made.emplace_back(randomFrame(random, place_m));
    DepthFrame& frame = made.frames.emplace_back(pixels.frame);
    frame.noise_m = std::array{0.0, 0.0003, 0.01, 0.2}[random.integer(0, 3)];
    // A batch may mix frames that have these images with frames that do not.
    if (has_color && i != 1) frame.colors = pixels.colors.data();
    if (has_confidence && i != 2) frame.confidence = pixels.confidence.data();
  }
  return made;
}

TSDF_ON_EACH_BACKEND(DepthOracle);

TEST_P(DepthOracle, EveryInstructionSetGivesTheBitsOfTheReferenceIntegrator) {
  const bool on_cpu = GetParam() == BackendKind::kCpu;
  for (int number = 0; number < kOracleCases; ++number) {
    const OracleCase given = oracleCase(number);
    // Carving goes over all frames again. Otherwise the second step removes the last one.
    const std::span<const DepthFrame> frames = given.frames;
    const BlockMap added = fuseByReference(frames, given.settings);
    const BlockMap changed = given.carves ? carveByReference(added, frames, given.settings)
                                          : fuseByReference(frames.first(3), given.settings);
    ASSERT_FALSE(added.empty()) << "case " << number;

    for (const std::string& set : on_cpu ? instructionSets() : std::vector<std::string>{""}) {
      useInstructionSet(set);
      SparseVolume volume = emptyVolume(GetParam(), given.settings, {0, 64});
      volume.integrate(frames);
      EXPECT_TRUE(collect(*volume.blocks()) == added) << "case " << number << " " << set;
      given.carves ? volume.integrate(frames, Pass::kCarve)
                   : volume.integrate(frames.last(1), Pass::kRemove);
      EXPECT_TRUE(collect(*volume.blocks()) == changed) << "case " << number << " " << set;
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

TEST_P(DepthOracle, AgreesWithTheConstantRuleInDoublesExceptForRounding) {
  const std::vector<Shot> shots = sphereShots();
  DepthFrame frame = shots[0].frame();
  frame.world_from_camera.rotation.y.z += 4e-4;
  frame.world_from_camera.translation_m.x += 0.0013;
  SparseVolume volume = emptyVolume(GetParam(), {0.01, 0, Weighting::kConstant});
  volume.integrate(std::vector{frame});
  BlockMap blocks = collect(*volume.blocks());

  const double band_m = volume.header().settings.truncation_m;
  size_t samples = 0;
  size_t off = 0;
  const BlockKey anchor = volume.anchor().value_or(BlockKey{});
  for (const BlockKey offset : blocksInView(makeView(frame, volume.header().settings, anchor))) {
    const BlockKey key = anchor + offset;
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
  }
  EXPECT_GT(samples, 30000U);
  // Those few lie on the edge between two pixels.
  EXPECT_LT(off, samples / 5000);
}

}  // namespace
}  // namespace tsdf
