#include "analysis/surface_index.h"
#include "io/mesh/mesh_reader.h"
#include "pipeline/demo/room.h"
#include "support/mesh_facts.h"
#include "support/program.h"
#include "support/recordings.h"
#include "surface/editing/borders.h"
#include "volume/mesh/triangle.h"

namespace tsdf {
namespace {

class CleanModel : public testing::Test {
 protected:
  /// The preset's shape, in the frame of the poses.
  template <typename... Words>
  Json make(const Words&... words) const {
    return run(folder, "--preset", "model", "--refine=false", "--texture=false", "--up", "none",
               "--center=false", "-o", model, "--json", words...)
        .json();
  }

  Scratch scratch;
  Path folder = scratch / "in";
  Path model = scratch / "a.ply";
};

TEST_F(CleanModel, APasserByLeavesNoGhostAndTheRoomLosesNothing) {
  writeShots(folder, walkPastPerson());
  const Mesh truth = furnishedRoom().surface();
  const SurfaceIndex room(truth);
  const auto ghost_area_m2 = [&] {
    const Mesh mesh = readMeshOrCloud(model);
    double area_m2 = 0;
    for (const Triangle& triangle : mesh.triangles) {
      if (room.distanceM(cornersM(mesh, triangle)[0]) > 0.06)
        area_m2 += length(facingOf(mesh, triangle)) / 2;
    }
    return area_m2;
  };
  make("--voxel", 0.02, "--drop-ghosts=false", "--decimate", 1);
  EXPECT_GT(ghost_area_m2(), 0.3);
  const Json report = make("--voxel", 0.02, "--decimate", 1);
  EXPECT_LT(ghost_area_m2(), 0.001);
  EXPECT_GT(report.at("ghost_area"), 0.5);

  std::filesystem::remove_all(folder);
  writeShots(folder, walkInRoom(10));
  const Json still = make("--voxel", 0.02, "--decimate", 1);
  EXPECT_LT(still.at("ghost_area").get<double>(), 0.002 * still.at("area").get<double>());
}

TEST_F(CleanModel, APoleThatMostFramesMissIsNoGhost) {
  std::vector<Shot> shots;
  for (int i = 0; i < 12; ++i) {
    Shot& shot = shots.emplace_back(wallShot(2000 + i % 3, shiftedBy({0, 0.001 * i, 0})));
    if (i % 4 != 0) continue;
    paint(shot, 6, 5, 9, 43, 1000);
    paint(shot, 30, 5, 55, 43, 1000);
  }
  writeShots(folder, shots);
  ASSERT_EQ(
      run(folder, "--voxel", 0.02, "--drop-ghosts", "--bounds=-1,-1,0,1,1,1.5", "-o", model).status,
      0);
  const Bounds bounds = MeshFacts(readMeshOrCloud(model)).bounds;
  EXPECT_NEAR(bounds.centre().x, -0.49, 0.03);
  EXPECT_GT(bounds.size().y, 0.6);
}

/// A phone's depth image has this focal length.
constexpr Camera kPhoneCamera{{190, 190, 59.5, 59.5}, 120, 120};

TEST_F(CleanModel, ASlantedBarThatMostOfAPhonesFramesMissIsNoGhost) {
  std::vector<Shot> shots;
  for (int i = 0; i < 12; ++i) {
    Shot& shot =
        shots.emplace_back(wallShot(2000 + i % 3, shiftedBy({0, 0.001 * i, 0}), kPhoneCamera));
    if (i % 4 != 0) continue;
    for (int row = 20; row < 100; ++row) paint(shot, row - 7, row, row + 7, row + 1, 1000);
  }
  writeShots(folder, shots);
  ASSERT_EQ(run(folder, "--voxel", 0.008, "--drop-ghosts", "--bounds=-1,-1,0,1,1,1.5",
                "--largest-piece", "-o", model)
                .status,
            0);
  EXPECT_GT(MeshFacts(readMeshOrCloud(model)).bounds.size().y, 0.35);
}

TEST_F(CleanModel, ALoosePieceThatOneFrameSawGoesUnlessAllIsSeenAsSeldom) {
  std::vector<Shot> shots;
  for (int i = 0; i < 6; ++i) {
    Shot& shot =
        shots.emplace_back(wallShot(2000 + i % 3, shiftedBy({0, 0.001 * i, 0}), kPhoneCamera));
    paint(shot, 20, 20, 27, 27, 2500);
    paint(shot, 70, 70, 90, 90, 0);
    if (i == 0) paint(shot, 77, 77, 83, 83, 3000);
  }
  writeShots(folder, shots);
  const auto farthest_m = [&](const char* frames) {
    run(folder, "--voxel", 0.01, "--drop-ghosts", "--min-component", 1, "--frames", frames, "-o",
        model);
    return MeshFacts(readMeshOrCloud(model)).bounds.max_m.z;
  };
  EXPECT_NEAR(farthest_m(":6"), 2.5, 0.05);
  EXPECT_NEAR(farthest_m(":2"), 3, 0.05);
}

TEST_F(CleanModel, ATornFringeThatOneFrameSawGoesButASoundWallStays) {
  std::vector<Shot> shots;
  for (int i = 0; i < 16; ++i) {
    Shot& shot =
        shots.emplace_back(wallShot(2000 + i % 3, shiftedBy({0, 0.0001 * i, 0}), kPhoneCamera));
    // Only the first frame sees the right half of the wall, and the lower part of that in strips.
    if (i > 0) paint(shot, 60, 0, 120, 120, 0);
    for (int row = 60; row < 120; row += 10) paint(shot, 60, row, 120, row + 4, 0);
  }
  writeShots(folder, shots);
  const auto rightmost_m = [&](const char* flag, double side) {
    run(folder, "--voxel", 0.01, "--weighting", "constant", flag, "-o", model);
    double most_m = 0;
    for (const Vertex& vertex : readMeshOrCloud(model).vertices) {
      if (vertex.position_m.y * side > 0.05) most_m = std::max(most_m, vertex.position_m.x);
    }
    return most_m;
  };
  EXPECT_GT(rightmost_m("--drop-ghosts=false", 1), 0.55);
  EXPECT_LT(rightmost_m("--drop-ghosts", 1), 0.1);
  EXPECT_GT(rightmost_m("--drop-ghosts", -1), 0.55);
}

TEST(RealModels, OneFrameHasNoFringe) {
  TSDF_NEEDS_REAL_DATA();
  const Scratch scratch;
  const Json report = run(realData("3d-scanner-app"), "--frames", "0:1", "--drop-ghosts", "-o",
                          scratch / "a.ply", "--json")
                          .json();
  EXPECT_LT(report.at("ghost_area").get<double>(), 0.01 * report.at("area").get<double>());
}

TEST_F(CleanModel, APresetsTextureIsNotMissedWhereNoColoursAreWanted) {
  writeShots(folder, walkInRoom(2));
  const auto make_with = [&](const char* file, const auto&... words) {
    return run(folder, "--preset", "model", "--refine=false", "--voxel", 0.1, "-o", scratch / file,
               "--json", words...);
  };
  EXPECT_EQ(make_with("a.stl").json().at("warnings").dump(), "[]");
  EXPECT_EQ(make_with("a.glb", "--no-color").json().at("warnings").dump(), "[]");
  EXPECT_TRUE(refused(make_with("a.glb", "--no-color", "--texture"), {"--texture", "--no-color"}));
}

TEST_F(CleanModel, GhostsNeedTheFramesUnlessOnlyAPresetAsks) {
  writeShots(folder, listOf(wallShot()));
  const Path volume = scratch / "a.tsdf";
  run(folder, "--voxel", 0.02, "--volume", volume);
  EXPECT_TRUE(
      refused(run("mesh", volume, "--drop-ghosts", "-o", model), {"--drop-ghosts", "--photos"}));
  EXPECT_EQ(run("mesh", volume, "--preset", "model", "-o", model).status, 0);
  EXPECT_EQ(
      run("mesh", volume, "--drop-ghosts", "--photos", folder, "--no-color", "-o", model, "--json")
          .number("ghost_area"),
      0);
}

TEST_F(CleanModel, TheCountOfTrianglesFollowsTheSceneUnlessOneIsGiven) {
  writeShots(folder, listOf(wallShot()));
  EXPECT_LT(make("--voxel", 0.02).at("triangles"), 100);
  EXPECT_NEAR(make("--voxel", 0.02, "--triangles", 1000).at("triangles").get<double>(), 1000, 2);
  writeShots(folder, walkInRoom(4));
  for (const double voxel_m : {0.02, 0.04}) {
    const Json room = make("--voxel", voxel_m);
    EXPECT_GT(room.at("triangles"), 200);
    EXPECT_NEAR(room.at("decimation_error").get<double>() / voxel_m, 0.39, 0.01);
  }
}

TEST_F(CleanModel, AnOpenBorderAcrossTheVoxelsIsStraight) {
  const Pose rolled{smallRotation({0, 0, 0.4})};
  writeShots(folder, listOf(wallShot(1005, rolled)));
  // The spread of the wall's right border about its true line, in voxels.
  const auto teeth = [&](const char* flag) {
    make("--voxel", 0.02, "--decimate", 1, flag);
    const Mesh mesh = readMeshOrCloud(model);
    EXPECT_EQ(MeshFacts(mesh).against_normals, 0U);
    Bounds border;
    for (const Rim& rim : findRims(mesh, EdgeIndex(mesh))) {
      for (const uint32_t vertex : rim) {
        const Double3 point_m = rolled.inverse() * mesh.vertices[vertex].position_m;
        if (point_m.x > 0.5 && std::fabs(point_m.y) < 0.35) border.take(point_m);
      }
    }
    return border.size().x / 0.02;
  };
  EXPECT_GT(teeth("--smooth-borders=false"), 0.8);
  EXPECT_LT(teeth("--smooth-borders"), 0.25);
}

}  // namespace
}  // namespace tsdf
