// Measuring a dataset's noise, and what the default rule makes of noisy depth.

#include "io/mesh/mesh_reader.h"
#include "support/mesh_facts.h"
#include "support/program.h"
#include "support/scenes.h"

namespace tsdf {
namespace {

constexpr double kWallM = 3.903;

/// A walk toward a wall of 2 by 1.5 m, from 3.9 m to 1 m, with noise in blobs of 8 pixels.
std::vector<Shot> walkToWall(double noise_m, int frames, uint64_t seed = 1) {
  constexpr Camera kCamera{{290, 290, 159.5, 119.5}, 320, 240};
  constexpr int kBlob = 8;
  Random random(seed);
  std::vector<Shot> shots;
  for (int i = 0; i < frames; ++i) {
    const double depth_m = 3.9 - 2.9 * i / (frames - 1);
    Shot& shot = shots.emplace_back(wallShot(0, shiftedBy({0, 0, kWallM - depth_m}), kCamera));
    std::array<std::array<double, 42>, 32> knots{};
    for (auto& row : knots) std::ranges::generate(row, [&] { return random.noise(); });
    for (int pixel = 0; pixel < 320 * 240; ++pixel) {
      const int column = pixel % 320;
      const int row = pixel / 320;
      const Double3 on_wall_m = rayOf(kCamera.intrinsics, column, row) * depth_m;
      if (std::fabs(on_wall_m.x) > 1 || std::fabs(on_wall_m.y) > 0.75) continue;
      const auto mix = [](double a, double b, int place) {
        const double toward_b = 1.0 * (place % kBlob) / kBlob;
        return (a * (1 - toward_b) + b * toward_b) / std::hypot(1 - toward_b, toward_b);
      };
      const auto along = [&](int y) {
        return mix(knots.at(y).at(column / kBlob), knots.at(y).at(column / kBlob + 1), column);
      };
      const double sigmas = mix(along(row / kBlob), along(row / kBlob + 1), row);
      shot.depth_mm.data<uint16_t>()[pixel] =
          static_cast<uint16_t>(std::lround(1000 * depth_m * (1 + sigmas * noise_m * depth_m)));
    }
  }
  return shots;
}

class Noise : public testing::Test {
 protected:
  Path write(const char* name, const std::vector<Shot>& shots) const {
    writeShots(scratch / name, shots);
    return scratch / name;
  }

  template <typename... Words>
  Outcome fuse(const Path& dataset, const char* volume, const Words&... words) const {
    return run(dataset, "--voxel", 0.04, "--volume", scratch / volume, "--json", words...);
  }

  static Json noiseOf(const Outcome& outcome) { return outcome.json()["datasets"][0]["noise"]; }

  const Scratch scratch;
};

TEST_F(Noise, IsMeasuredWithinAFactorOfTwoAndShownInTheSummary) {
  for (const auto& [name, noise_m] : {std::pair("fine", 0.0005), std::pair("coarse", 0.005)}) {
    const Path dataset = write(name, walkToWall(noise_m, 10));
    const double measured_m = noiseOf(fuse(dataset, "a.tsdf"));
    EXPECT_GT(measured_m, noise_m / 2);
    EXPECT_LT(measured_m, noise_m * 2);
    EXPECT_NE(run(dataset, "--voxel", 0.04, "--volume", scratch / "a.tsdf")
                  .out.find(concat(1000 * measured_m, " mm at 1 m, measured")),
              std::string::npos);
  }
}

TEST_F(Noise, IsTheSameForAnyChoiceOfFramesAndCanBeGiven) {
  const Path dataset = write("walk", walkToWall(0.004, 10));
  const Outcome whole = fuse(dataset, "whole.tsdf");
  EXPECT_EQ(noiseOf(fuse(dataset, "start.tsdf", "--frames", ":1")), noiseOf(whole));
  EXPECT_EQ(fuse(dataset, "a.tsdf", "--frames", "1:", "--resume", scratch / "start.tsdf").digest(),
            whole.digest());
  EXPECT_EQ(fuse(dataset, "a.tsdf", "--noise", noiseOf(whole).get<double>()).digest(),
            whole.digest());

  EXPECT_NE(fuse(dataset, "a.tsdf", "--noise", 0.02).digest(), whole.digest());
  EXPECT_NE(run("compare", scratch / "whole.tsdf", scratch / "a.tsdf").out.find("→ 0.02 in all"),
            std::string::npos);
  EXPECT_TRUE(refused(fuse(dataset, "a.tsdf", "--noise", 0), {"--noise"}));
  const Outcome unused = fuse(dataset, "a.tsdf", "--noise", 0.02, "--weighting", "constant");
  EXPECT_TRUE(noiseOf(unused).is_null());
  EXPECT_NE(unused.err.find("--noise does nothing"), std::string::npos);
}

TEST_F(Noise, OfUnlikeRecordingsStillLetsThemMergeAndPart) {
  const Outcome monday = fuse(write("monday", walkToWall(0.0005, 6)), "monday.tsdf");
  const Outcome tuesday = fuse(write("tuesday", walkToWall(0.005, 6, 2)), "tuesday.tsdf");
  ASSERT_NE(noiseOf(monday), noiseOf(tuesday));
  const Path both = scratch / "both.tsdf";
  EXPECT_EQ(run("merge", scratch / "monday.tsdf", scratch / "tuesday.tsdf", "-o", both, "--json")
                .digest(),
            fuse(scratch / "monday", "a.tsdf", scratch / "tuesday").digest());
  EXPECT_EQ(
      run("merge", both, "--subtract", scratch / "tuesday.tsdf", "-o", both, "--json").digest(),
      monday.digest());
}

TEST_F(Noise, IsAssumedWhereNoViewsOverlapAndCanBeStatedAgain) {
  const Path dataset = write("lone", listOf(wallShot(), wallShot()));
  EXPECT_NE(run(dataset, "--volume", scratch / "a.tsdf").out.find("2 mm at 1 m, assumed"),
            std::string::npos);
  const Outcome assumed = fuse(dataset, "a.tsdf");
  ASSERT_EQ(noiseOf(assumed), 0.001);
  fuse(dataset, "b.tsdf", "--noise", 0.001);
  EXPECT_TRUE(contentOf(scratch / "a.tsdf") == contentOf(scratch / "b.tsdf"));
}

TEST_F(Noise, OfFarFramesLeavesNoFalseSurfaceAroundAWall) {
  const Path dataset = write("walk", walkToWall(0.004, 60));
  const auto false_share_with = [&](const auto&... words) {
    EXPECT_EQ(run(dataset, "-o", scratch / "wall.ply", words...).status, 0);
    Mesh mesh = readMeshOrCloud(scratch / "wall.ply");
    EXPECT_GT(MeshFacts(mesh).area_m2, 2.8);
    std::erase_if(mesh.triangles, [&](const Triangle& triangle) {
      return std::fabs(mesh.vertices[triangle.vertices[0]].position_m.z - kWallM) < 0.02;
    });
    return mesh.triangles.empty() ? 0 : MeshFacts(mesh).area_m2 / 3;
  };
  EXPECT_LT(false_share_with(), 0.05);
  EXPECT_LT(false_share_with("--preset", "room"), 0.05);
  EXPECT_GT(false_share_with("--weighting", "constant"), 0.3);
}

}  // namespace
}  // namespace tsdf
