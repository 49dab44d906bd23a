#include <numbers>
#include <set>

#include "io/mesh/mesh_reader.h"
#include "support/mesh_facts.h"
#include "support/program.h"
#include "support/scenes.h"
#include "surface/editing/hole_filling.h"
#include "surface/editing/mesh_edits.h"

namespace tsdf {
namespace {

/// Noisy views from above of a shape that floats about the origin, as a mask would leave it.
std::vector<Shot> shotsFromAbove(const Shape& shape) {
  std::vector<Shot> shots;
  for (int i = 0; i < 24; ++i) {
    const double angle = std::numbers::pi * i / 12;
    const Double3 eye_m{0.4 * std::cos(angle), 0.4 * std::sin(angle), i % 2 == 0 ? 0.2 : 0.35};
    shots.push_back(
        takeShot({shape}, {{300, 300, 79.5, 79.5}, 160, 160}, lookAt(eye_m, {}, {0, 0, 1}), i));
  }
  return shots;
}

/// Joins the corners that an STL file has at one place.
Mesh welded(Mesh mesh) {
  std::map<std::array<double, 3>, uint32_t> firsts;
  for (Triangle& triangle : mesh.triangles) {
    for (uint32_t& vertex : triangle.vertices) {
      const auto [x, y, z] = mesh.vertices[vertex].position_m;
      vertex = firsts.emplace(std::array{x, y, z}, vertex).first->second;
    }
  }
  dropUnusedVertices(mesh);
  return mesh;
}

size_t faultsOf(const MeshFacts& facts) {
  return facts.border_edges + facts.bad_edges + facts.degenerate;
}

constexpr Shape kCube{Shape::Kind::kBox, {}, {0.06, 0.06, 0.06}, makeRgba(200, 90, 40), 0.3};

TEST(Watertight, ClosesABoxThatWasNeverSeenFromBelowAndMovesNoMeasuredVertex) {
  const Scratch scratch;
  writeShots(scratch / "in", shotsFromAbove(kCube));
  const auto fuse = [&](const char* name, const auto&... words) {
    return run(scratch / "in", "--voxel", 0.002, "-o", scratch / name, "--json", words...).json();
  };
  EXPECT_EQ(fuse("open.ply")["closed"], false);
  const Json report = fuse("solid.ply", "--watertight", "--largest-piece");
  const Mesh solid = readMeshOrCloud(scratch / "solid.ply");
  const MeshFacts facts(solid);
  EXPECT_EQ(faultsOf(facts), 0U);
  EXPECT_EQ(facts.components, 1U);
  EXPECT_NEAR(facts.volume_m3 / (0.12 * 0.12 * 0.12), 1, 0.1);
  EXPECT_NEAR(report["enclosed_volume"].get<double>() / facts.volume_m3, 1, 1e-4);
  EXPECT_NEAR(report["area"].get<double>() / facts.area_m2, 1, 1e-4);

  std::set<std::array<double, 3>> places_m;
  // Closing parts some specks from the ragged rim, which stay only if every piece is to.
  EXPECT_EQ(fuse("all.ply", "--watertight", "--min-component", 1)["closed"], true);
  for (const Vertex& vertex : readMeshOrCloud(scratch / "all.ply").vertices)
    places_m.insert({vertex.position_m.x, vertex.position_m.y, vertex.position_m.z});
  for (const Vertex& vertex : readMeshOrCloud(scratch / "open.ply").vertices)
    ASSERT_TRUE(places_m.contains({vertex.position_m.x, vertex.position_m.y, vertex.position_m.z}));
}

TEST(Watertight, ANoisySolidStaysSoundAsStlAtAnyDecimation) {
  const Scratch scratch;
  writeShots(scratch / "in", shotsFromAbove(kCube));
  ASSERT_EQ(run(scratch / "in", "--voxel", 0.002, "--volume", scratch / "a.tsdf").status, 0);
  for (const double share : {1.0, 0.5, 0.1, 0.02}) {
    ASSERT_EQ(run("mesh", scratch / "a.tsdf", "--watertight", "--largest-piece", "--decimate",
                  share, "--scale", 1000, "-o", scratch / "a.stl")
                  .status,
              0);
    const MeshFacts facts(welded(readMeshOrCloud(scratch / "a.stl")));
    EXPECT_EQ(faultsOf(facts), 0U) << share;
    EXPECT_NEAR(facts.volume_m3 / (120 * 120 * 120), 1, 0.1) << share;
  }
}

TEST(Watertight, StaysSoundAfterMuchSmoothing) {
  const Scratch scratch;
  writeShots(scratch / "in", shotsFromAbove(kCube));
  ASSERT_EQ(
      run(scratch / "in", "--voxel", 0.004, "--watertight", "--smooth", 50, "-o", scratch / "a.stl")
          .status,
      0);
  EXPECT_EQ(faultsOf(MeshFacts(welded(readMeshOrCloud(scratch / "a.stl")))), 0U);
}

TEST(Watertight, GivesASheetABack) {
  const Scratch scratch;
  writeShots(scratch / "in", listOf(wallShot()));
  ASSERT_EQ(run(scratch / "in", "--voxel", 0.02, "--watertight", "-o", scratch / "a.ply").status,
            0);
  const MeshFacts facts(readMeshOrCloud(scratch / "a.ply"));
  EXPECT_EQ(faultsOf(facts), 0U);
  EXPECT_EQ(facts.euler_characteristic, 2);
  EXPECT_GT(facts.volume_m3, 0);
}

TEST(HoleFilling, ClosesTheHolesUpToItsSizeAndNoOutline) {
  Shot shot = wallShot();
  paint(shot, 8, 8, 11, 11, 0);
  paint(shot, 30, 15, 45, 30, 0);
  const Mesh holed = fused(BackendKind::kCpu, kWallSettings, listOf(std::move(shot))).mesh()();
  const MeshFacts whole(fused(BackendKind::kCpu, kWallSettings, listOf(wallShot())).mesh()());
  for (const auto& [size_m, holes] : {std::pair(0.03, 0), {0.2, 1}, {0.6, 2}, {100.0, 2}}) {
    Mesh mesh = holed;
    EXPECT_EQ(fillHoles(mesh, size_m), holes) << size_m;
    const MeshFacts facts(mesh);
    EXPECT_EQ(facts.euler_characteristic, holes - 1);
    EXPECT_EQ(facts.bad_edges + facts.degenerate + facts.against_normals, 0U);
    EXPECT_EQ(std::fabs(facts.area_m2 - whole.area_m2) < 1e-6, holes == 2);
  }
}

TEST(HoleFilling, ClosesRandomHolesInASphere) {
  const Mesh sphere = fused(BackendKind::kCpu, kSphereSettings, sphereShots()).mesh()();
  Random random(5);
  Mesh mesh = sphere;
  for (int hole = 0; hole < 30; ++hole) {
    const Double3 centre_m = sphere.vertices[random.integer(0, 9999)].position_m;
    const double radius_m = random.uniform(0.005, 0.04);
    std::erase_if(mesh.triangles, [&](const Triangle& triangle) {
      return length(mesh.vertices[triangle.vertices[0]].position_m - centre_m) < radius_m;
    });
  }
  keepLargestComponent(mesh);
  fillHoles(mesh, 0.4);
  const MeshFacts facts(mesh);
  EXPECT_EQ(faultsOf(facts), 0U);
  EXPECT_NEAR(facts.volume_m3 / MeshFacts(sphere).volume_m3, 1, 0.01);
}

}  // namespace
}  // namespace tsdf
