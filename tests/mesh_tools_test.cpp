#include <numbers>
#include <set>

#include "analysis/evaluation.h"
#include "analysis/surface_index.h"
#include "analysis/surface_samples.h"
#include "base/binary.h"
#include "io/mesh/mesh_reader.h"
#include "io/mesh/mesh_writer.h"
#include "pipeline/demo/street.h"
#include "support/mesh_facts.h"
#include "support/program.h"
#include "support/recordings.h"
#include "support/scenes.h"
#include "surface/editing/borders.h"
#include "surface/editing/decimation.h"
#include "surface/editing/hole_filling.h"
#include "surface/editing/keep_if.h"
#include "surface/editing/mesh_edits.h"
#include "surface/editing/placement.h"
#include "volume/mesh/mesh_components.h"
#include "volume/mesh/mesh_measures.h"
#include "volume/mesh/mesher.h"
#include "volume/mesh/triangle.h"
#include "volume/store/volume_file.h"

namespace tsdf {
namespace {

Mesh sphereMesh() { return fused(BackendKind::kCpu, kSphereSettings, sphereShots()).mesh()(); }

/// From (-0.25, -0.25) to (`right_m`, 0.25) at that height, as one quadrilateral.
std::string sheetObj(double z_m, double right_m = 0.25) {
  return concat("v -0.25 -0.25 ", z_m, "\nv ", right_m, " -0.25 ", z_m, "\nv ", right_m, " 0.25 ",
                z_m, "\nv -0.25 0.25 ", z_m, " # a comment\r\nf 1/1 2//2 -2 -1\n");
}

TEST(KeepIf, LeavesWhatTheStandardLibraryDoes) {
  for (const size_t count : {0, 1, 8192, 30000}) {
    // The longest stretches take and leave whole shares of the threads.
    for (const size_t stretch : {1, 7, 10000}) {
      Array<size_t> items(count);
      std::iota(items.begin(), items.end(), 0);
      const auto goes = [&](size_t item) { return item / stretch % 2 == 1; };
      Array<size_t> expected = items;
      std::erase_if(expected, goes);
      keepIf(items, [&](size_t i) { return !goes(items[i]); });
      EXPECT_EQ(items, expected) << count << " in stretches of " << stretch;
    }
  }
}

TEST(MeshEdits, ComponentsAreThoseThatASlowSearchFinds) {
  const VolumeFile file(sourcePath("data/references/room.tsdf"));
  Mesh mesh = extractMesh(*file.blocks(), meshRule(file.header().settings, 0));
  std::vector<uint32_t> sizes;
  ComponentFinder([&](uint64_t triangles) { sizes.push_back(triangles); }).add(mesh);
  EXPECT_EQ(sizes.size(), MeshFacts(mesh).components);
  ASSERT_GT(sizes.size(), 1U);
  const uint32_t largest = std::ranges::max(sizes);
  dropSmallComponents(mesh, largest);
  EXPECT_EQ(mesh.triangles.size(), largest);
  EXPECT_EQ(MeshFacts(mesh).components, 1U);
  EXPECT_EQ(MeshFacts(mesh).unused_vertices, 0U);
}

TEST(MeshEdits, ADecimatedSphereIsStillAClosedSphere) {
  Mesh mesh = sphereMesh();
  const auto before = static_cast<double>(mesh.triangles.size());
  const double volume_m3 = MeshFacts(mesh).volume_m3;
  EXPECT_LT(decimateMesh(mesh, {mesh.triangles.size() / 10}), 0.005);
  const MeshFacts facts(mesh);
  EXPECT_NEAR(static_cast<double>(mesh.triangles.size()) / before, 0.1, 0.002);
  EXPECT_NEAR(facts.volume_m3 / volume_m3, 1, 0.01);
  EXPECT_EQ(facts.border_edges + facts.unused_vertices, 0U);
}

/// A closed mesh whose vertices are up to a third of a voxel off.
Mesh noisySphere() {
  Mesh mesh = sphereMesh();
  Random random(1);
  for (Vertex& vertex : mesh.vertices)
    vertex.position_m =
        vertex.position_m + vertex.normal.as<double>() * random.uniform(-0.003, 0.003);
  return mesh;
}

TEST(MeshEdits, DecimatingANoisyScanKeepsItAManifoldDownToATetrahedron) {
  const Mesh whole = noisySphere();
  for (const double share : {0.5, 0.1, 0.02, 0.0}) {
    Mesh mesh = whole;
    const auto wanted = static_cast<size_t>(share * static_cast<double>(mesh.triangles.size()));
    decimateMesh(mesh, {wanted});
    const MeshFacts facts(mesh);
    EXPECT_LE(mesh.triangles.size(), std::max<size_t>(wanted, 12)) << share;
    EXPECT_GE(mesh.triangles.size(), 4U);
    EXPECT_EQ(facts.border_edges + facts.bad_edges + facts.degenerate + facts.unused_vertices, 0U)
        << share;
    EXPECT_EQ(facts.euler_characteristic, 2);
    EXPECT_GT(facts.volume_m3, 0);
  }
}

TEST(MeshEdits, DecimatingKeepsAnOutlineAndAColourEdge) {
  Shot shot = wallShot();
  for (size_t i = 0; i < shot.color.pixels(); ++i)
    shot.color.data<Rgba>()[i] = i % 64 < 32 ? makeRgba(0, 0, 0) : makeRgba(255, 255, 255);
  Mesh mesh = fused(BackendKind::kCpu, kWallSettings, listOf(std::move(shot))).mesh()();
  const MeshFacts before(mesh);
  decimateMesh(mesh, {300});
  const MeshFacts after(mesh);
  EXPECT_NEAR(after.area_m2, before.area_m2, 1e-6);
  EXPECT_EQ(after.euler_characteristic, before.euler_characteristic);
  for (const Triangle& triangle : mesh.triangles) {
    Bounds extent;
    std::set<Rgba> colors;
    for (const uint32_t vertex : triangle.vertices) {
      extent.take(mesh.vertices[vertex].position_m);
      colors.insert(mesh.vertices[vertex].color);
    }
    EXPECT_TRUE(colors.size() == 1 || extent.size().x < 0.021);
  }
}

TEST(MeshEdits, ALimitOnTheErrorHoldsForEveryVertex) {
  const Mesh whole = noisySphere();
  Mesh mesh = whole;
  const double bound_m = decimateMesh(mesh, {.max_error_m = 0.005});
  EXPECT_LE(bound_m, 0.005);
  EXPECT_LT(mesh.triangles.size(), whole.triangles.size() / 5);
  const SurfaceIndex index(mesh);
  for (const Vertex& vertex : whole.vertices)
    ASSERT_LE(index.distanceM(vertex.position_m), bound_m + 1e-12);
}

TEST(MeshEdits, DecimatingKeepsATriangleThatAloneJoinsTwoPieces) {
  const Scratch scratch;
  Mesh mesh = readMeshOrCloud(
      scratch.write("joint.obj",
                    "v 0 0 0\nv 1 0 0\nv 0.5 0.1 0\nv -5 0 0\nv 0 -5 0\nv 1 -5 0\nv 6 0 0\n"
                    "f 1 2 3\nf 1 4 5\nf 2 6 7\n"));
  decimateMesh(mesh, {});
  EXPECT_EQ(mesh.triangles.size(), 3U);
}

/// A flat square of 2 m, with enough vertices to be shared out among threads.
Mesh gridMesh() {
  constexpr uint32_t kSide = 200;
  Mesh mesh;
  for (uint32_t i = 0; i < kSide * kSide; ++i) {
    const uint32_t row = i / kSide;
    mesh.vertices.push_back({{0.01 * (i % kSide), 0.01 * row, 0}, {0, 0, 1}, kUncoloredSurface});
    if (i % kSide == 0 || row == 0) continue;
    mesh.triangles.push_back({{i - kSide - 1, i - kSide, i}});
    mesh.triangles.push_back({{i - kSide - 1, i, i - 1}});
  }
  return mesh;
}

TEST(MeshEdits, DecimatingLeavesNoSeamsBetweenItsCells) {
  Mesh mesh = gridMesh();
  decimateMesh(mesh, {2000});
  EXPECT_NEAR(static_cast<double>(mesh.triangles.size()), 1999.5, 0.5);
  // The vertices that are left are about 6 cm apart, and a seam would keep some as close as before.
  double shortest_m = 1;
  for (const Triangle& triangle : mesh.triangles) {
    const auto [a, b, c] = cornersM(mesh, triangle);
    shortest_m = std::min({shortest_m, length(b - a), length(c - b), length(a - c)});
  }
  EXPECT_GT(shortest_m, 0.02);
}

TEST(MeshEdits, ARaggedSheetKeepsItsTopologyAndHasTheSameBytesOnAnyThreads) {
  Mesh whole = gridMesh();
  Random random(2);
  for (Vertex& vertex : whole.vertices) vertex.position_m.z = random.uniform(0, 0.004);
  std::erase_if(whole.triangles, [&](const Triangle& /*any*/) { return random.uniform() < 0.1; });
  dropUnusedVertices(whole);
  const auto edited = [&](int threads, const DecimationLimits& limits) {
    Mesh mesh = whole;
    withThreads(threads, [&] {
      EXPECT_GT(fillHoles(mesh, 0.025), 1000U);
      smoothMesh(mesh, 1);
      smoothBorders(mesh);
      const MeshFacts before(mesh);
      decimateMesh(mesh, limits);
      const MeshFacts after(mesh);
      EXPECT_EQ(after.components, before.components);
      EXPECT_EQ(after.euler_characteristic, before.euler_characteristic);
      EXPECT_EQ(after.bad_edges, 0U);
    });
    return mesh;
  };
  for (const DecimationLimits limits : {DecimationLimits{5000}, {.max_error_m = 0.002}})
    EXPECT_TRUE(sameBytes(edited(1, limits), edited(7, limits)));
}

TEST(MeshEdits, SmoothingTakesNoiseAndNoVolume) {
  Mesh mesh = noisySphere();
  const MeshFacts noisy(mesh);
  smoothMesh(mesh, 20);
  const MeshFacts smooth(mesh);
  const double true_area_m2 = 4 * std::numbers::pi * kSphereRadiusM * kSphereRadiusM;
  EXPECT_GT(noisy.area_m2 / true_area_m2, 1.08);
  EXPECT_NEAR(smooth.area_m2 / true_area_m2, 1, 0.02);
  EXPECT_NEAR(smooth.volume_m3 / noisy.volume_m3, 1, 0.002);
}

TEST(MeshOptions, KeepTheLargestPieceAndSayWhenACountIsOutOfReach) {
  const Scratch scratch;
  writeShots(scratch / "in", listOf(wallShot(), wallShot(500, shiftedBy({5, 0, 0}))));
  const auto with = [&](const auto&... words) {
    return run(scratch / "in", "--voxel", 0.02, "-o", scratch / "a.ply", "--json", words...);
  };
  const Outcome largest = with("--largest-piece", "--smooth", 2, "--triangles", 100);
  EXPECT_EQ(largest.number("components"), 1);
  EXPECT_NEAR(largest.number("triangles"), 99.5, 0.5);
  EXPECT_NEAR(boundsOf(readMeshOrCloud(scratch / "a.ply")).centre().z, 1, 0.001);
  EXPECT_TRUE(mentions(with("--triangles", 1).err, {"are left, not 1", "--min-component"}));
}

TEST(MeshOptions, StandARoomUprightOnTheOriginWhateverItsWorld) {
  const Scratch scratch;
  Random random(3);
  for (const auto& [name, axis] : {std::pair("y", 1), {"z", 2}}) {
    std::vector<Shot> shots = walkInRoom(20, true);
    const Pose tilt = randomPose(random, 50);
    for (Shot& shot : shots) shot.world_from_camera = tilt * shot.world_from_camera;
    writeShots(scratch / "in", shots);
    const Json report = run(scratch / "in", "--voxel", 0.03, "--up", name, "--center", "--scale",
                            1000, "-o", scratch / "a.ply", "--json")
                            .json();
    const auto row = report["mesh_from_world"][axis].get<std::vector<double>>();
    EXPECT_GT(dot(Double3{row[0], row[1], row[2]} / 1000.0, tilt.rotation * Double3{0, 0, 1}),
              std::cos(0.01));
    const Bounds bounds = boundsOf(readMeshOrCloud(scratch / "a.ply"));
    EXPECT_NEAR(bounds.min_m[axis], 0, 0.01);
    EXPECT_NEAR(bounds.centre().x, 0, 0.01);
    EXPECT_GT(bounds.size().x, 2000);
  }
}

TEST(MeshEdits, WithNothingFlatUpIsAsTheSensorsWereHeld) {
  const Double3 held_up{0, 0.6, 0.8};
  EXPECT_TRUE(length(uprightDirections(sphereMesh(), SensorHabits(held_up)).up - held_up) < 1e-12);
  EXPECT_LT(length(rotationBetween(held_up, -held_up) * held_up + held_up), 1e-12);
}

TEST(MeshOptions, CropAndNameTheCureForSpecks) {
  const Scratch scratch;
  BlockMap blocks;
  for (int x = 0; x < 1200; ++x) {
    Block& block = blocks[{x, 0, 0}];
    block.voxels.fill(makeVoxel(100, 1));
    block.voxels[indexInBlock({4, 4, 4})] = makeVoxel(-100, 1);
  }
  const Path volume = scratch / "specks.tsdf";
  const Path mesh = scratch / "specks.ply";
  writeVolume(volume, {{0.01, 0.04}, false, {}}, *streamOf(blocks));
  EXPECT_TRUE(mentions(
      run("mesh", volume, "-o", mesh).out,
      {"1,200 loose pieces; to drop them, pass --min-component 100, or fuse with --carve\n"}));
  EXPECT_EQ(run("mesh", volume, "-o", mesh, "--bounds", "-1,-1,-1,0.8,1,1", "--min-component", "8",
                "--json")
                .number("triangles"),
            10 * 8);
  EXPECT_TRUE(
      refused(run("mesh", volume, "-o", mesh, "--min-component", "9"), {"--min-component"}));
  EXPECT_TRUE(
      refused(run("mesh", volume, "-o", mesh, "--bounds", "0,5,5,1,6,6"), {"reaches from"}));
  EXPECT_TRUE(refused(run("mesh", volume, "-o", mesh, "--bounds", "1,1,1,0,0,0"), {"least x"}));
  EXPECT_TRUE(refused(run("mesh", volume, "-o", mesh, "--decimate", "50"), {"0.1"}));
}

TEST(MeshOptions, AGlbFarFromTheOriginKeepsItsPlaceInItsNode) {
  const Scratch scratch;
  Mesh mesh = readMeshOrCloud(scratch.write("sheet.obj", sheetObj(4100000.001)));
  computeNormals(mesh);
  ASSERT_EQ(writeMesh(scratch / "far.glb", mesh, {false, 0.01}), "");
  const std::string bytes = contentOf(scratch / "far.glb");
  ByteReader in(bytesOf(bytes), "cut off");
  in.take(12);
  const auto json_bytes = in.get<uint32_t>();
  in.take(4);
  const Json json = Json::parse(textOf(in.take(json_bytes)));
  EXPECT_EQ(json.at("nodes")[0].at("translation").get<std::vector<double>>()[2],
            mesh.vertices[0].position_m.z);
  in.take(8);
  EXPECT_TRUE(in.get<Float3>() == (Float3{-0.25F, -0.25F, 0}));
}

TEST(SurfaceIndex, AgreesWithTheNearestOfDenseSamples) {
  Random random(3);
  const auto point = [&] { return Double3{random.uniform(), random.uniform(), random.uniform()}; };
  Mesh mesh;
  for (uint32_t i = 0; i < 3 * 37; i += 3) {
    const Double3 place_m = point();
    for (int k = 0; k < 3; ++k) mesh.vertices.push_back({place_m + point() * 0.2, {}, 0});
    mesh.triangles.push_back({{i, i + 1, i + 2}});
  }
  const SurfaceIndex index(mesh);
  const Mesh samples = samplePoints(mesh, 100000, 0);
  for (int i = 0; i < 100; ++i) {
    const Double3 asked_m = point();
    double nearest_m = 9;
    for (const Vertex& at : samples.vertices)
      nearest_m = std::min(nearest_m, length(at.position_m - asked_m));
    EXPECT_LE(index.distanceM(asked_m), nearest_m + 1e-12);
    EXPECT_GE(index.distanceM(asked_m), nearest_m - 0.015);
  }
}

TEST(Evaluate, MeasuresToTrianglesAndByArea) {
  const Scratch scratch;
  const Path half = scratch.write("half.obj", sheetObj(1.003, 0));
  const Path whole = scratch.write("whole.obj", sheetObj(1));
  const Outcome outcome =
      run("evaluate", half, "--reference", whole, "--threshold", "0.005", "--json");
  EXPECT_NEAR(outcome.json().at("accuracy").at("p95").get<double>(), 0.003, 1e-9);
  EXPECT_EQ(outcome.number("precision"), 1);
  // 4 mm past the edge, the distance reaches 5 mm.
  EXPECT_NEAR(outcome.number("recall"), 0.508, 0.005);
  EXPECT_NEAR(outcome.number("f_score"), 2 * 0.508 / 1.508, 0.005);
  EXPECT_NEAR(outcome.json().at("completeness").at("p95").get<double>(), 0.225, 0.002);
  EXPECT_NEAR(outcome.number("chamfer"), (0.003 + 0.0015 + 0.0625) / 2, 0.0005);
  EXPECT_EQ(
      run("evaluate", half, "--reference", whole, "--threads", "1", "--json").number("chamfer"),
      outcome.number("chamfer"));
}

TEST(Evaluate, LeavesOutTheReferenceThatNoFrameSaw) {
  const Scratch scratch;
  writeShots(scratch / "wall", listOf(wallShot()));
  const Path front = scratch.write("front.obj", sheetObj(1));
  const Path both =
      scratch.write("both.obj", sheetObj(1) + "v 0 0 2\nv 1 0 2\nv 0 0.5 2\nf 5 6 7\n");
  EXPECT_NEAR(run("evaluate", front, "--reference", both, "--json").number("recall"), 0.5, 0.001);
  const Outcome seen =
      run("evaluate", front, "--reference", both, "--visible-from", scratch / "wall", "--json");
  EXPECT_EQ(seen.number("recall"), 1);
  EXPECT_NEAR(seen.number("reference_seen"), 0.5, 0.001);
  EXPECT_TRUE(refused(run("evaluate", front, "--reference", scratch.write("far.obj", sheetObj(3)),
                          "--visible-from", scratch / "wall"),
                      {"no frame saw"}));
}

TEST(Evaluate, AScanSeesTheReferenceNearItsReturns) {
  const Scratch scratch;
  std::vector<Double3> returns_m;
  for (int row = 0; row <= 50; ++row) {
    for (int column = 0; column <= 25; ++column)
      returns_m.push_back({-0.01 * column, 0.01 * row - 0.25, 1});
  }
  writePcd(scratch / "scans/0.pcd", returns_m);
  scratch.write("scans/poses.txt", matrixText({}));
  const Path sheet = scratch.write("sheet.obj", sheetObj(1));
  const auto seen_with = [&](const auto&... words) {
    return run("evaluate", sheet, "--reference", sheet, "--visible-from", scratch / "scans",
               "--min-depth", "0", "--json", words...);
  };
  // The left half, and nearly half the threshold more.
  EXPECT_NEAR(seen_with("--threshold", 0.02).number("reference_seen"), 0.519, 0.005);
  // So small a sheet gets a threshold below the returns' spacing, and each sees only its own disc.
  const Outcome by_default = seen_with();
  EXPECT_EQ(by_default.number("threshold"), 0.001);
  EXPECT_NEAR(by_default.number("reference_seen"), 25.5 * 50 * 3.1416 * 0.0005 * 0.0005 / 0.25,
              0.0005);
}

TEST(MeshReader, ReadsEveryFormatThatItsWriterGivesAndRefusesBrokenFiles) {
  const Scratch scratch;
  const Mesh sphere = sphereMesh();
  for (const char* name : {"a.ply", "a.obj", "a.stl", "a.vtp"}) {
    ASSERT_EQ(writeMesh(scratch / name, sphere, {true, 0.01}), "");
    EXPECT_NEAR(MeshFacts(readMeshOrCloud(scratch / name)).volume_m3, MeshFacts(sphere).volume_m3,
                1e-6)
        << name;
  }
  for (const char* name : {"points.ply", "points.pcd"}) {
    ASSERT_EQ(writePoints(scratch / name, sphere, {true, 0.01}), "");
    const Outcome outcome = run("evaluate", scratch / "a.ply", "--reference", scratch / name,
                                "--samples", "5000", "--json");
    EXPECT_LT(outcome.json().at("completeness").at("p95").get<double>(), 1e-6) << name;
    EXPECT_NEAR(outcome.json().at("accuracy").at("mean").get<double>(), 0.003, 0.002) << name;
  }
  const auto error = [&](const std::string& name, const std::string& content) {
    return errorOf([&] { readMeshOrCloud(scratch.write(name, content)); });
  };
  EXPECT_TRUE(mentions(error("b.obj", "v 0 0 0\nv 1 x 0\n"), {"b.obj, line 2"}));
  EXPECT_TRUE(mentions(error("b.obj", "v 0 0 0\nf 1 2 3\n"), {"b.obj", "missing"}));
  EXPECT_TRUE(mentions(error("b.obj", "# nothing\n"), {"no points"}));
  EXPECT_TRUE(mentions(error("b.stl", contentOf(scratch / "a.stl").substr(0, 999)), {"cut off"}));
  EXPECT_TRUE(mentions(error("b.vtp", contentOf(scratch / "a.vtp").substr(0, 9999)), {"cut off"}));
}

}  // namespace
}  // namespace tsdf
