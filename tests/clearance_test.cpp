#include <cstring>

#include "base/binary.h"
#include "io/image/image_file.h"
#include "io/module_loader.h"
#include "io/npy_array.h"
#include "support/live_scene.h"
#include "support/program.h"
#include "support/testing.h"
#include "volume/frames/observations.h"

namespace tsdf {
namespace {

TSDF_ON_EACH_BACKEND(Clearances);

std::vector<Double3> scatteredPoints(size_t count, Double3 low_m, Double3 high_m) {
  Random random(count);
  std::vector<Double3> points_m(count);
  for (Double3& point_m : points_m)
    point_m = {random.uniform(low_m.x, high_m.x), random.uniform(low_m.y, high_m.y),
               random.uniform(low_m.z, high_m.z)};
  return points_m;
}

/// The field by its definition, which shares no code with the transform.
class BruteForce {
 public:
  BruteForce(BlockMap blocks, bool unknown_is_obstacle)
      : blocks_(std::move(blocks)), unknown_is_obstacle_(unknown_is_obstacle) {
    std::set<Int3> sites;
    for (const auto& [key, block] : blocks_) {
      for (int i = 0; i < kBlockVoxels; ++i) {
        if (block.voxels[i] == 0 || sumOf(block.voxels[i]) < 0) continue;
        const Int3 voxel = key * kBlockSide + voxelInBlock(i);
        if (isSheet(voxel)) {
          sites.insert(voxel);
          continue;
        }
        for (int side = 0; side < 6; ++side) {
          const Int3 near = voxel + unitVector<int>(side / 2) * (side % 2 * 2 - 1);
          if (isObstacle(near)) sites.insert(near);
        }
      }
    }
    sites_.assign(sites.begin(), sites.end());
  }

  [[nodiscard]] float voxelsFrom(Int3 voxel) const {
    int least = 1 << 20;
    for (const Int3 site : sites_) least = std::min(least, dot(site - voxel, site - voxel));
    return std::sqrt(static_cast<float>(least)) * (isObstacle(voxel) ? -1.0F : 1.0F) - 0.5F;
  }

 private:
  [[nodiscard]] Voxel sumsAt(Int3 voxel) const {
    const auto block = blocks_.find(blockOf(voxel));
    return block != blocks_.end() ? block->second.voxels[indexInBlock(voxel)] : 0;
  }
  /// In sixteenths of a voxel, and -1 where unknown.
  [[nodiscard]] double levelAt(Int3 voxel) const {
    return sumsAt(voxel) != 0 ? std::floor(meanSampleOf(sumsAt(voxel)) * 64 / (kMaxSample + 1))
                              : -1;
  }
  [[nodiscard]] bool isSheet(Int3 voxel) const {
    for (int side = 0; side < 6; ++side) {
      if (sumOf(sumsAt(voxel + unitVector<int>(side / 2) * (side % 2 * 2 - 1))) < 0) return false;
    }
    const double level = levelAt(voxel);
    return level >= 0 && level < 8 &&
           std::ranges::any_of(
               std::array{0, 1, 2},
               [&](int axis) {
                 const Int3 step = unitVector<int>(axis);
                 return std::min(levelAt(voxel - step), levelAt(voxel + step)) >= level + 8;
               });
  }
  [[nodiscard]] bool isObstacle(Int3 voxel) const {
    return sumsAt(voxel) == 0 ? unknown_is_obstacle_ : sumOf(sumsAt(voxel)) < 0 || isSheet(voxel);
  }

  BlockMap blocks_;
  bool unknown_is_obstacle_;
  std::vector<Int3> sites_;
};

TEST_P(Clearances, EveryVoxelHasTheDistanceThatBruteForceGives) {
  // Voxel centres are exact in binary at this size.
  constexpr float kVoxelM = 0.125F;
  Map map({.voxel_size_m = kVoxelM, .free_space = true}, {GetParam()});
  for (const int view : {0, 4}) fuseShot(map, liveShot(liveScene(), view));
  std::vector<Int3> voxels;
  std::vector<Double3> centres_m;
  for (int i = 0; i < 70 * 70 * 40; ++i) {
    voxels.push_back(Int3{i % 70 - 30, i / 70 % 70 - 40, i / 4900 - 15});
    centres_m.push_back(voxelCentre({}, voxels.back()) * double{kVoxelM});
  }
  for (const ClearanceOptions& options : {ClearanceOptions{31.25}, {0.7, false}, {2, true}}) {
    const BruteForce truth(collect(*map.blocks()), options.unknown_is_obstacle);
    const std::vector<Clearance> answers = clearanceOf(map, centres_m, options, false);
    const auto most_m = static_cast<float>(options.max_distance_m);
    for (size_t i = 0; i < voxels.size(); ++i)
      ASSERT_EQ(answers[i].distance_m,
                std::clamp(truth.voxelsFrom(voxels[i]) * kVoxelM, -most_m, most_m))
          << i;
  }
}

TEST_P(Clearances, AGrazedFloorIsWithinAFractionOfAVoxel) {
  for (const bool scans : {false, true}) {
    Map map(kLiveSettings, {GetParam()});
    for (int view = 0; view < 26; ++view) {
      const Shot shot = liveShot(liveScene(), view);
      const std::vector<Float3> points_m = pointsOf(shot);
      const ScanFrame scan = scanOf(points_m, shot.world_from_camera);
      scans ? map.integrate({&scan, 1}) : fuseShot(map, shot);
    }
    std::vector<Double3> points_m = scatteredPoints(50000, {0.3, -1, 0}, {3.4, 1.4, 1.2});
    std::erase_if(points_m, [](Double3 point_m) { return trueDistanceM(point_m) < -0.02; });
    const std::vector<Clearance> answers = clearanceOf(map, points_m);
    double total = 0;
    double worst = 0;
    for (size_t i = 0; i < answers.size(); ++i) {
      const double error = std::fabs(answers[i].distance_m - trueDistanceM(points_m[i])) /
                           kLiveSettings.voxel_size_m;
      total += error;
      worst = std::max(worst, error);
    }
    RecordProperty(scans ? "scans" : "images",
                   concat("mean ", total / static_cast<double>(answers.size()), ", worst ", worst));
    EXPECT_LT(total / static_cast<double>(answers.size()), 0.5);
    EXPECT_LT(worst, 1.5);
    const Clearance low = clearanceOf(map, {{0.8, -0.5, 0.024}})[0];
    EXPECT_NEAR(low.distance_m, 0.011, 0.008);
    EXPECT_NEAR(low.gradient[2], 1, 0.05);
  }
}

TEST_P(Clearances, AfterAnyChangeTheFieldHasTheBitsOfOneMadeAfreshOnTheCpu) {
  const Scratch scratch;
  const std::vector<Double3> points_m = scatteredPoints(20000, {-3, -4, -1.5}, {5, 4, 3});
  for (const ClearanceOptions& options : {ClearanceOptions{0.3}, {1.7, true, 1.5}}) {
    Map map(kLiveSettings, {.backend = GetParam(), .scratch = scratch.path()});
    for (int step = 0; step < kLiveSteps; ++step) {
      changeLiveMap(map, step);
      // The pages are then made in other company.
      (void)clearanceOf(map, {points_m[step], points_m[step + 50]}, options);
      const std::vector<Clearance> followed = clearanceOf(map, points_m, options);
      Map fresh(kLiveSettings, {BackendKind::kCpu});
      fresh.include([&] { return map.blocks(); });
      // This map lists no frames, so it counts in full observations.
      ClearanceOptions same = options;
      same.min_weight = 1.0 * leastWeightFor(options.min_weight, map.header()) / kFullWeight;
      fresh.updateClearance(same, {});
      const std::vector<Clearance> expected = clearanceOf(fresh, points_m, same);
      ASSERT_TRUE(std::ranges::equal(std::as_bytes(std::span(followed)),
                                     std::as_bytes(std::span(expected))))
          << step;
    }
  }
}

TEST_P(Clearances, FarPointsAreClearAndBadOptionsAreRefused) {
  Map map(kWallSettings, {GetParam()});
  EXPECT_EQ(clearanceOf(map, {{0, 0, 0}})[0].distance_m, 2);
  for (const double x_m : {0.0, 50000.0}) fuseShot(map, wallShot(1000, shiftedBy({x_m, 0, 0})));
  const std::vector<Clearance> answers = clearanceOf(
      map, {{0, 0, 0}, {50000, 0, 0.5}, {25000, 0, 0}, {1e20, 0, 0}, {std::nan(""), 0, 0}});
  EXPECT_NEAR(answers[0].distance_m, 1, 1e-3);
  EXPECT_NEAR(answers[1].distance_m, 0.5, 1e-3);
  EXPECT_EQ(answers[2].distance_m, 2);
  EXPECT_EQ(answers[3].distance_m, 2);
  EXPECT_TRUE(std::isnan(answers[4].distance_m));
  for (const double most_m : {0.0, 5.1, std::nan("")})
    EXPECT_TRUE(mentions(errorOf([&] { (void)clearanceOf(map, {}, {most_m}); }),
                         {"max_distance_m", "5 m here"}));
  EXPECT_TRUE(mentions(errorOf([&] { (void)clearanceOf(map, {}, {1, true}); }), {"free_space"}));
}

TEST(Planners, GetTheFieldAsAGridAndAPictureAndAMapAsRosReadsIt) {
  const Scratch scratch;
  Map map(kLiveSettings, {BackendKind::kCpu});
  for (int view = 0; view < 13; ++view) fuseShot(map, liveShot(liveScene(), view));
  const Path volume = scratch / "live.tsdf";
  map.save(volume);

  ASSERT_EQ(run("export", volume, "--distance-field", "--bounds", "0.5,0,0.3,1,0.5,1", "-o",
                scratch / "d.npz")
                .status,
            0);
  const ZipArchives::Members arrays = zipArchives().unpack(
      bytesOf(contentOf(scratch / "d.npz")), {"distance.npy", "origin.npy"}, UINT64_MAX, "d.npz");
  const auto item = [&](const char* name, size_t index) {
    return NpyArray(bytesOf(arrays.at(name)), name, [](const NpyArray& /*any*/) {}).at(index);
  };
  const Double3 origin_m{item("origin.npy", 0), item("origin.npy", 1), item("origin.npy", 2)};
  EXPECT_NEAR(item("distance.npy", 0), trueDistanceM(origin_m), 0.025);
  EXPECT_EQ(
      run("render", volume, "--slice", "z=0.5", "--distance-field", "-o", scratch / "d.png").status,
      0);
  EXPECT_TRUE(refused(run("export", volume, "--max-distance", "1", "-o", scratch / "d.npz"),
                      {"--distance-field"}));

  const Json made =
      run("export", volume, "--heights", "0.3,0.7", "-o", scratch / "a: b.pgm", "--json").json();
  EXPECT_TRUE(
      mentions(contentOf(scratch / "a: b.yaml"), {"image: \"a: b.pgm\"", "resolution: 0.05"}));
  const std::string image = contentOf(scratch / "a: b.pgm");
  const auto grey_at = [&](double x_m, double y_m) {
    const auto column = static_cast<size_t>((x_m - made["origin"][0].get<double>()) / 0.05);
    const auto row = static_cast<size_t>((y_m - made["origin"][1].get<double>()) / 0.05);
    return int{static_cast<uint8_t>(
        image.at(image.size() - (row + 1) * made["shape"][0].get<size_t>() + column))};
  };
  EXPECT_EQ(grey_at(1.5, 0.45), 0);
  EXPECT_EQ(grey_at(1.5, -0.45), 254);
  EXPECT_NE(grey_at(1.51, 0.21), 254);
  EXPECT_EQ(grey_at(3.75, 0.2), 205);
}

}  // namespace
}  // namespace tsdf
