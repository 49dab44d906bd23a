// The least weight counts frames, whatever a frame weighs by the sensor rule.

#include "volume/frames/observations.h"

#include "support/mesh_facts.h"
#include "support/program.h"
#include "support/scenes.h"

namespace tsdf {
namespace {

TSDF_ON_EACH_BACKEND(LeastWeight);

TEST_P(LeastWeight, OneKeepsAllAndThreeKeepsWhatSeveralFramesSaw) {
  constexpr Camera kCamera{{290, 290, 39.5, 29.5}, 80, 60};
  for (const double voxel_m : {0.01, 0.03}) {
    // The walls are 2 m away and turned against the grid. One is seen once, and one five times.
    const auto wall_at = [&](double x_m) {
      return wallShot(2000, {Quaternion{1, {0.1, 0.15, 0}}.rotation(), {x_m, 0, 0}}, kCamera);
    };
    std::vector<Shot> shots = listOf(wall_at(-10));
    for (int i = 0; i < 5; ++i) shots.push_back(wall_at(10));
    std::vector<DepthFrame> frames = framesOf(shots);
    for (DepthFrame& frame : frames) frame.range = {0, 4};
    SparseVolume volume = emptyVolume(GetParam(), {voxel_m});
    volume.integrate(frames);
    const auto vertices_with = [&](double min_weight, double side) {
      return static_cast<double>(std::ranges::count_if(
          volume.mesh(min_weight)().vertices,
          [&](const Vertex& vertex) { return vertex.position_m.x * side > 0; }));
    };
    ASSERT_GT(vertices_with(0, -1), 100);
    EXPECT_TRUE(sameBytes(volume.mesh(1)(), volume.mesh(0)()));
    EXPECT_LT(vertices_with(3, -1), 0.3 * vertices_with(0, -1)) << voxel_m;
    EXPECT_GT(vertices_with(3, 1), 0.8 * vertices_with(0, 1)) << voxel_m;
    EXPECT_TRUE(volume.mesh(7)().vertices.empty());
  }
}

TEST(LeastWeights, AreInProportionByTheConstantRuleAndRefuseWhatIsNoCount) {
  const VolumeHeader header =
      fused(BackendKind::kCpu, kConstantWallSettings, listOf(wallShot())).header();
  EXPECT_EQ(leastWeightFor(0, header), 1U);
  EXPECT_EQ(leastWeightFor(2.5, header), 160U);
  for (const double bad : {-1.0, std::nan("")})
    EXPECT_TRUE(mentions(errorOf([&] { leastWeightFor(bad, header); }), {"0 or more"}));
}

TEST(LeastWeights, KeepAsMuchOfARealRoomAsByTheConstantRule) {
  TSDF_NEEDS_REAL_DATA();
  const Scratch scratch;
  const auto kept_shares = [&](const char* weighting) {
    const Path volume = scratch / "a.tsdf";
    run(realData("kitchen"), "--frames", "::4", "--voxel", 0.02, "--no-color", "--weighting",
        weighting, "--volume", volume);
    const auto area_m2 = [&](int min_weight) {
      return run("mesh", volume, "-o", scratch / "a.ply", "--min-weight", min_weight, "--json")
          .number("area");
    };
    const double all_m2 = area_m2(0);
    return std::array{area_m2(1) / all_m2, area_m2(3) / all_m2, area_m2(10) / all_m2};
  };
  const std::array by_sensor = kept_shares("sensor");
  const std::array by_constant = kept_shares("constant");
  for (size_t i = 0; i < 3; ++i) EXPECT_NEAR(by_sensor.at(i), by_constant.at(i), 0.1) << i;
}

}  // namespace
}  // namespace tsdf
