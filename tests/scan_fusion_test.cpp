#include <numbers>
#include <set>

#include "base/parallel.h"
#include "io/mesh/mesh_reader.h"
#include "pipeline/demo/street.h"
#include "support/mesh_facts.h"
#include "support/program.h"
#include "support/scenes.h"
#include "support/testing.h"
#include "volume/frames/settings.h"
#include "volume/mesh/triangle.h"

namespace tsdf {
namespace {

struct Scan {
  std::vector<Float3> points_m;
  std::vector<Float3> normals;
  std::vector<Rgba> colors;
  Pose world_from_sensor;
  Double3 view_m{};

  [[nodiscard]] ScanFrame frame() const {
    ScanFrame frame;
    frame.points_m = points_m.data();
    frame.normals = normals.empty() ? nullptr : normals.data();
    frame.colors = colors.empty() ? nullptr : colors.data();
    frame.count = points_m.size();
    frame.world_from_sensor = world_from_sensor;
    frame.view_m = view_m;
    frame.viewing = view_m == Double3{} ? Viewing::kFromOrigin : Viewing::kAlongDirection;
    return frame;
  }
};

void integrate(const std::vector<Scan>& scans, Pass pass, SparseVolume& volume) {
  std::vector<ScanFrame> frames;
  frames.reserve(scans.size());
  for (const Scan& scan : scans) frames.push_back(scan.frame());
  volume.integrate(frames, pass);
}

SparseVolume fusedScans(BackendKind kind, const VolumeSettings& settings,
                        const std::vector<Scan>& scans, bool carve = false,
                        const BackendOptions& options = {}) {
  SparseVolume volume = emptyVolume(kind, settings, options);
  integrate(scans, Pass::kAdd, volume);
  if (carve) integrate(scans, Pass::kCarve, volume);
  return volume;
}

Scan sweep(const Scene& scene, Double3 sensor_m, uint64_t seed, int columns) {
  Scan scan{{}, {}, {}, shiftedBy(sensor_m)};
  for (const Double3& point_m : sweepLidar(scene, scan.world_from_sensor, seed, columns).points) {
    scan.points_m.push_back(point_m.as<float>());
  }
  return scan;
}

/// A square metre of the plane through `centre_m` that `u` and `v` span.
Scan planeScan(Double3 sensor_m, Double3 centre_m, Double3 u, Double3 v) {
  Scan scan{{}, {}, {}, shiftedBy(sensor_m)};
  for (int i = -50; i <= 50; ++i) {
    for (int j = -50; j <= 50; ++j) {
      scan.points_m.push_back((centre_m - sensor_m + u * (0.01 * i) + v * (0.01 * j)).as<float>());
    }
  }
  return scan;
}

constexpr CloudMethod kMethods[] = {CloudMethod::kSurface, CloudMethod::kRay};

TSDF_ON_EACH_BACKEND(ScanFusion);

TEST_P(ScanFusion, APlaneFacesTheSensorFromEitherSide) {
  for (const CloudMethod method : kMethods) {
    for (const double sensor_z : {0.0, 2.0}) {
      const Scan scan = planeScan({0, 0, sensor_z}, {0, 0, 1}, {1, 0, 0}, {0, 1, 0});
      const MeshFacts plane(fusedScans(GetParam(), {0.03, 0, {}, method}, {scan}).mesh()());
      EXPECT_NEAR(plane.mean_facing.z, sensor_z - 1, 0.01);
      EXPECT_NEAR(plane.bounds.min_m.z, 1, 0.006);
      EXPECT_NEAR(plane.bounds.max_m.z, 1, 0.006);
      EXPECT_NEAR(plane.area_m2, 1, 0.2);
    }
  }
}

TEST_P(ScanFusion, ADiagonalPlaneInUtmIsExactAndHasNoHoles) {
  const Double3 centre_m{494428.61, 4877455.58, 131.57};
  const Double3 normal = normalized(Double3{1, 1, 1});
  const Double3 u = normalized(Double3{1, -1, 0});
  const Mesh mesh = fusedScans(GetParam(), {0.02},
                               {planeScan(centre_m + normal * 3.0, centre_m, u, cross(normal, u))})
                        .mesh()();
  const MeshFacts plane(mesh);
  EXPECT_EQ(plane.components, 1U);
  EXPECT_EQ(plane.euler_characteristic, 1);
  EXPECT_GT(dot(plane.mean_facing, normal), 0.999);
  for (const Vertex& vertex : mesh.vertices)
    ASSERT_NEAR(dot(vertex.position_m - centre_m, normal), 0, 0.0003);
}

/// Three sweeps: one plain, one with colour and bad points, one with normals for some points.
std::vector<Scan> mixedScans() {
  const Scene scene = street();
  std::vector<Scan> scans = {sweep(scene, {-3, 0, 1.8}, 1, 200),
                             sweep(scene, {0, 1, 1.8}, 2, 300),
                             sweep(scene, {4, 0, 2}, 3, 200),
                             {}};
  Random random(4);
  for (const Float3& point_m : scans[2].points_m) {
    scans[2].normals.push_back(random.integer(0, 1) == 0 ? -point_m : Float3{std::nanf(""), 0, 0});
  }
  for (const float bad : {std::nanf(""), std::numeric_limits<float>::infinity(), 1e20F, 0.0F})
    scans[1].points_m.push_back({bad, 0, 0});
  scans[1].colors.resize(scans[1].points_m.size());
  for (Rgba& color : scans[1].colors) color = static_cast<Rgba>(random.bits());
  return scans;
}

void shuffle(std::vector<Scan>& scans, Random& random) {
  std::ranges::reverse(scans);
  for (Scan& scan : scans) {
    for (size_t i = 1; i < scan.points_m.size(); ++i) {
      const size_t other = random.bits() % (i + 1);
      std::swap(scan.points_m[i], scan.points_m[other]);
      if (!scan.normals.empty()) std::swap(scan.normals[i], scan.normals[other]);
      if (!scan.colors.empty()) std::swap(scan.colors[i], scan.colors[other]);
    }
  }
}

TEST_P(ScanFusion, DigestIgnoresBackEndThreadsBatchesAndTheOrderOfPointsAndScans) {
  std::vector<Scan> scans = mixedScans();
  Random random(5);
  for (const CloudMethod method : kMethods) {
    for (const bool carve : {false, true}) {
      const VolumeSettings settings{0.25, carve ? 0.3 : 0.0, {}, method};
      const auto expected = digestsOf(fusedScans(BackendKind::kCpu, settings, scans, carve));
      shuffle(scans, random);
      withThreads(carve ? 1 : 5, [&] {
        EXPECT_EQ(digestsOf(fusedScans(GetParam(), settings, scans, carve, {carve ? 1 : 3, 16})),
                  expected);
      });
    }
  }
}

TEST_P(ScanFusion, RemovingScansUndoesThemAlsoBesideDepthFrames) {
  const std::vector<Scan> scans = mixedScans();
  SparseVolume volume = fusedScans(GetParam(), {0.2}, scans);
  const std::vector<Shot> shots = sphereShots();
  volume.integrate(framesOf(shots));
  integrate(scans, Pass::kRemove, volume);
  EXPECT_EQ(digestsOf(volume), digestsOf(fused(BackendKind::kCpu, {0.2}, shots)));
}

TEST_P(ScanFusion, CarvingClearsWhatLeftAndKeepsTheGround) {
  const Shape ground{Shape::Kind::kBox, {0, 0, -0.487}, {14, 5, 0.5}};
  const Shape wall{Shape::Kind::kBox, {12, 0, 2}, {0.5, 5, 3}};
  std::vector<Scan> scans = {sweep(
      {ground, wall, {Shape::Kind::kBox, {6, 0, 1.8}, {0.3, 0.4, 0.4}}}, {0, 0, 1.8}, 0, 900)};
  for (int i = 1; i < 10; ++i)
    scans.push_back(sweep({ground, wall}, {0.1 * i, 0.07 * i, 1.8}, i, 900));
  const auto count = [&](bool carve) {
    std::pair<int, int> ghost_and_ground;
    const Mesh mesh = fusedScans(GetParam(), {0.1}, scans, carve).mesh()();
    for (const Vertex& vertex : mesh.vertices) {
      const Double3 at = vertex.position_m;
      if (at.x < 11) ++(at.z > 0.06 ? ghost_and_ground.first : ghost_and_ground.second);
    }
    return ghost_and_ground;
  };
  const auto [ghost, whole_ground] = count(false);
  const auto [ghost_left, ground_left] = count(true);
  EXPECT_GT(ghost, 60);
  EXPECT_LT(ghost_left, ghost / 10);
  EXPECT_GT(ground_left, 0.99 * whole_ground);
}

/// A sweep of 16 beams, 2 degrees apart.
Scan sparseSweep(const Scene& scene, Double3 sensor_m, double noise_m = 0) {
  Random random(1);
  constexpr double kDegree = std::numbers::pi / 180;
  Scan scan{{}, {}, {}, shiftedBy(sensor_m)};
  for (int beam = -15; beam <= 15; beam += 2) {
    for (int step = 0; step < 1800; ++step) {
      const double azimuth = 0.2 * step * kDegree;
      const Double3 ray{std::cos(azimuth), std::sin(azimuth), std::tan(beam * kDegree)};
      if (const auto hit = scene.trace(sensor_m, ray))
        scan.points_m.push_back((ray * (hit->along + noise_m * random.noise())).as<float>());
    }
  }
  return scan;
}

TEST_P(ScanFusion, CarvingKeepsThinPosts) {
  Scene scene{{Shape::Kind::kBox, {0, 0, -0.513}, {30, 30, 0.5}},
              {Shape::Kind::kBox, {0, 12, 2}, {30, 0.5, 4}},
              {Shape::Kind::kBox, {0, -12, 2}, {30, 0.5, 4}}};
  std::vector<Double3> posts_m(8);
  for (int i = 0; i < 8; ++i) {
    posts_m[i] = {1.53 * i, (i % 2 == 0 ? 1 : -1) * (2.5 + 0.41 * i), 1};
    scene.add({Shape::Kind::kCylinder, posts_m[i], {0.05, 0.05, 1}});
  }
  std::vector<Scan> scans(20);
  for (int i = 0; i < 20; ++i) scans[i] = sparseSweep(scene, {0.5 * i, 0, 1.2});
  // This counts the posts' 10 cm pieces that have surface, and the vertices that stray from them.
  const auto measure = [&](bool carve) {
    std::set<std::pair<double, int>> pieces;
    int strays = 0;
    for (const auto& [at_m, normal, color] :
         fusedScans(GetParam(), {0.1}, scans, carve).mesh()().vertices) {
      for (const Double3& post_m : posts_m) {
        const double aside_m = std::hypot(at_m.x - post_m.x, at_m.y - post_m.y);
        if (at_m.z > 0.3 && aside_m < 0.15)
          pieces.emplace(post_m.x, static_cast<int>(at_m.z / 0.1));
        strays += at_m.z > 0.3 && aside_m > 0.2 && aside_m < 1 ? 1 : 0;
      }
    }
    return std::pair(static_cast<double>(pieces.size()), strays);
  };
  const auto [pieces, strays] = measure(false);
  const auto [pieces_left, strays_left] = measure(true);
  EXPECT_GT(pieces, 100);
  EXPECT_GT(pieces_left, 0.8 * pieces);
  EXPECT_LE(strays_left, strays + 20);
}

TEST_P(ScanFusion, PointsPastTheRangeClearWhatIsWithinIt) {
  const Scratch scratch;
  const Shape wall{Shape::Kind::kBox, {6.5, 0, 0}, {0.5, 5, 5}};
  const Shape stays{Shape::Kind::kBox, {2, -1, 0}, {0.2, 0.2, 0.2}};
  const Shape leaves{Shape::Kind::kBox, {2, 1, -0.2}, {0.2, 0.2, 0.2}};
  std::string poses;
  for (int i = 0; i < 22; ++i) {
    const Pose pose = shiftedBy({0, 0.01 * i, 0.005 * i});
    writePcd(
        scratch / concat("in/", i, ".pcd"),
        sweepLidar(i < 2 ? Scene{wall, stays, leaves} : Scene{wall, stays}, pose, i, 600).points);
    poses += matrixText(pose);
  }
  scratch.write("in/poses.txt", poses);
  const auto bounds_with = [&](const auto&... words) {
    run(scratch / "in", "--voxel", 0.05, "--max-depth", 4, "--backend", nameOf(GetParam()), "-o",
        scratch / "a.ply", words...);
    return MeshFacts(readMeshOrCloud(scratch / "a.ply")).bounds;
  };
  EXPECT_GT(bounds_with().max_m.y, 1.1);
  EXPECT_NEAR(bounds_with("--carve").max_m.y, -0.8, 0.15);
}

VolumeSettings bridging(double voxel_size_m) { return {voxel_size_m, 0, Weighting::kSensor}; }

constexpr Shape kGround{Shape::Kind::kBox, {0, 0, -0.487}, {40, 40, 0.5}};

/// The area of the triangles whose centres pass a test.
double areaWhere(const Mesh& mesh, const std::function<bool(Double3)>& counts) {
  double area_m2 = 0;
  for (const Triangle& triangle : mesh.triangles) {
    const auto [a, b, c] = cornersM(mesh, triangle);
    if (counts((a + b + c) / 3.0)) area_m2 += length(facingOf(mesh, triangle)) / 2;
  }
  return area_m2;
}

TEST_P(ScanFusion, GroundAndWallsAreClosedBetweenRingsHoweverTheCloudIsTurned) {
  const Scene scene{kGround, {Shape::Kind::kBox, {0, -15.52, 4}, {30, 0.5, 4}}};
  for (const double tilt : {0.0, 0.15}) {
    Scan scan = sparseSweep(scene, {0, 0, 1.8}, 0.02);
    scan.world_from_sensor.rotation = Quaternion{1, {tilt, tilt, 0}}.rotation();
    for (Float3& point_m : scan.points_m)
      point_m = scan.world_from_sensor.rotation.transposed().as<float>() * point_m;
    scan.colors.assign(scan.points_m.size(), makeRgba(200, 30, 60));
    const Mesh mesh = fusedScans(GetParam(), bridging(0.1), {scan}).mesh()();
    const double ground_m2 = areaWhere(mesh, [](Double3 at) {
      return at.y > 0 && std::fabs(std::hypot(at.x, at.y) - 10.5) < 3.5 && std::fabs(at.z) < 0.05;
    });
    const double wall_m2 = areaWhere(mesh, [](Double3 at) {
      return std::fabs(at.x) < 8 && std::fabs(at.z - 3) < 2 && std::fabs(at.y + 15.02) < 0.06;
    });
    EXPECT_NEAR(ground_m2 / (std::numbers::pi * 10.5 * 7), 1, 0.03) << tilt;
    EXPECT_NEAR(wall_m2 / (16 * 4), 1, 0.08) << tilt;
    EXPECT_EQ(areaWhere(mesh, [](Double3 at) { return at.z > 0.15 && at.y > -14.8; }), 0) << tilt;
    for (const Vertex& vertex : mesh.vertices) ASSERT_EQ(vertex.color, scan.colors[0]);
  }
}

TEST_P(ScanFusion, RingsTooFarApartForBridgesStillGiveStripsOfGround) {
  // The two rings lie 34 and 21 m out, and their returns are 12 and 7 cm apart.
  Scan scan = sparseSweep({kGround}, {0, 0, 1.8}, 0.02);
  std::erase_if(scan.points_m, [](Float3 point_m) { return length(point_m) < 18; });
  const Mesh mesh = fusedScans(GetParam(), bridging(0.1), {scan}).mesh()();
  const double strip_m2 = areaWhere(mesh, [](Double3 at) { return length(at) > 30; });
  EXPECT_GT(strip_m2, 0.1 * 2 * std::numbers::pi * 34);
  EXPECT_EQ(areaWhere(mesh, [](Double3 at) { return std::fabs(at.z - 0.013) > 0.02; }), 0);
}

TEST_P(ScanFusion, ScatteredReturnsOnAWallAreClosed) {
  Random random(3);
  Scan scan;
  for (int i = 0; i < 1500; ++i)
    scan.points_m.push_back(
        Double3{12.02, random.uniform(-4, 4), random.uniform(-4, 4)}.as<float>());
  const Mesh mesh = fusedScans(GetParam(), bridging(0.05), {scan}).mesh()();
  const auto is_within = [](double reach_m) {
    return [=](Double3 at) { return std::max(std::fabs(at.y), std::fabs(at.z)) < reach_m; };
  };
  EXPECT_GT(areaWhere(mesh, is_within(3.5)), 0.9 * 49);
  EXPECT_EQ(areaWhere(mesh, is_within(4.1)), areaWhere(mesh, is_within(99)));
}

TEST_P(ScanFusion, BridgesLeaveAPoleAKerbAndTheGapsOfAFence) {
  Scene scene{kGround,
              {Shape::Kind::kBox, {0, -13.5, 0.1}, {30, 5, 0.113}},
              {Shape::Kind::kCylinder, {7, 0, 2}, {0.08, 0.08, 2}}};
  // The boards are 40 cm wide and 40 cm apart. Low rays find the ground behind, and others nothing.
  for (int i = -4; i <= 4; ++i)
    scene.add({Shape::Kind::kBox, {0.8 * i, 6.03, 1.5}, {0.2, 0.02, 1.5}});
  const Mesh mesh =
      fusedScans(GetParam(), bridging(0.1), {sparseSweep(scene, {0, 0, 1.8}, 0.01)}).mesh()();
  const auto fence_m2 = [&](double from_board_m) {
    return areaWhere(mesh, [&](Double3 at) {
      return at.y > 5.5 && std::fabs(at.z - 1.7) < 1 &&
             std::fabs(std::fabs(std::remainder(at.x, 0.8)) - from_board_m) < 0.1;
    });
  };
  EXPECT_GT(fence_m2(0), 0.9 * 9 * 0.2 * 2);
  EXPECT_EQ(fence_m2(0.4), 0);

  const auto pole_m2 = [&](double from_m, double to_m) {
    return areaWhere(mesh, [&](Double3 at) {
      const double aside_m = std::hypot(at.x - 7, at.y);
      return at.z > 0.3 && aside_m >= from_m && aside_m < to_m;
    });
  };
  EXPECT_GT(pole_m2(0, 0.2), 0.2);
  EXPECT_EQ(pole_m2(0.25, 3), 0);

  const double ramp_m2 = areaWhere(mesh, [](Double3 at) {
    return at.y < 0 && std::fabs(at.y + 8.5) > 0.3 && std::fabs(at.z - 0.113) < 0.05;
  });
  const double pavement_m2 =
      areaWhere(mesh, [](Double3 at) { return at.y < -8.5 && std::fabs(at.z - 0.213) < 0.03; });
  EXPECT_GT(pavement_m2, 100);
  EXPECT_LT(ramp_m2, 0.03 * pavement_m2);
}

/// A ball of returns from leaves that lie at random, as a LiDAR at the origin sees it.
Scan bushScan() {
  Random random(6);
  Scan scan;
  while (scan.points_m.size() < 1500) {
    const Double3 place{random.uniform(-1, 1), random.uniform(-1, 1), random.uniform(-1, 1)};
    if (length(place) < 1) scan.points_m.push_back((place * 2.0 + Double3{-15, 0, 1}).as<float>());
  }
  return scan;
}

TEST_P(ScanFusion, FoliageJoinsUpAndStaysAtItsReturns) {
  const Scan bush = bushScan();
  const auto area_per_piece = [](const Mesh& mesh) {
    const MeshFacts facts(mesh);
    return facts.area_m2 / static_cast<double>(facts.components);
  };
  const Mesh mesh = fusedScans(GetParam(), bridging(0.1), {bush}).mesh()();
  EXPECT_GT(
      area_per_piece(mesh),
      2 * area_per_piece(fusedScans(GetParam(), {0.1, 0, Weighting::kConstant}, {bush}).mesh()()));
  EXPECT_EQ(areaWhere(mesh, [](Double3 at) { return length(at - Double3{-15, 0, 1}) > 2.25; }), 0);
}

TEST_P(ScanFusion, BridgesAndLeavesAreASumThatNoOrderOrBackEndChanges) {
  std::vector<Scan> scans = mixedScans();
  scans.push_back(sparseSweep(street(), {2, 0, 1.8}, 0.02));
  scans.push_back(bushScan());
  Random random(7);
  for (const bool free_space : {false, true}) {
    VolumeSettings settings = bridging(0.2);
    settings.free_space = free_space;
    if (free_space) settings.region = Region{{-16, -9, -1}, {11, 30, 3}};
    const auto expected = digestsOf(fusedScans(BackendKind::kCpu, settings, scans, !free_space));
    shuffle(scans, random);
    withThreads(free_space ? 1 : 5, [&] {
      EXPECT_EQ(digestsOf(fusedScans(GetParam(), settings, scans, !free_space, {3, 16})), expected);
    });
    SparseVolume volume = fusedScans(GetParam(), settings, scans);
    EXPECT_EQ(volume.header().rules.cloud_rule, 2);
    integrate({scans.begin() + 1, scans.end()}, Pass::kRemove, volume);
    EXPECT_EQ(digestsOf(volume), digestsOf(fusedScans(BackendKind::kCpu, settings, {scans[0]})));
  }
}

// A GPU finds the normals of a large batch level by level, and those of a small one all at once.
TEST_P(ScanFusion, ALargeBatchGivesTheSumOfItsScansAlone) {
  std::vector<Scan> scans{bushScan()};
  for (size_t points = 0; points < 150000; points += scans.back().points_m.size())
    scans.push_back(sweep(street(), {0.1 * static_cast<double>(scans.size()), 0, 1.8}, 1, 1024));
  ASSERT_LE(scans.size(), 16U);
  EXPECT_EQ(digestsOf(fusedScans(GetParam(), bridging(0.3), scans, false, {16})),
            digestsOf(fusedScans(BackendKind::kCpu, bridging(0.3), scans, false, {1})));
}

TEST_P(ScanFusion, CarvingAndFreeSpaceKeepTheGroundBetweenRings) {
  std::vector<Scan> scans(4);
  for (int i = 0; i < 4; ++i) scans[i] = sparseSweep({kGround}, {0.3 * i, 0, 1.8}, 0.02);
  for (const bool free_space : {false, true}) {
    VolumeSettings settings = bridging(0.1);
    settings.free_space = free_space;
    settings.region = Region{{8, -2, -1}, {14, 2, 1}};
    const Mesh mesh = fusedScans(GetParam(), settings, scans, !free_space).mesh()();
    EXPECT_GT(areaWhere(mesh, [](Double3 at) { return std::fabs(at.z) < 0.06; }), 0.95 * 5.9 * 3.9);
  }
}

/// A snowman, 15 cm tall.
constexpr std::pair<Double3, double> kFigure[] = {{{0, 0, 0.04}, 0.04},
                                                  {{0, 0, 0.095}, 0.03},
                                                  {{0.004, 0, 0.13}, 0.02},
                                                  {{0, 0.033, 0.1}, 0.012}};

/// Parallel rays 0.6 mm apart, with 0.1 mm of noise.
Scan rangeScan(const Scene& scene, Double3 side, Random& random) {
  const Double3 middle_m{0, 0, 0.075};
  Scan scan{
      {}, {}, {}, {lookAt(middle_m + side, middle_m, {0, 0, 1}).rotation, middle_m}, {0, 0, 0.3}};
  for (int i = -140; i <= 140; ++i) {
    for (int j = -140; j <= 140; ++j) {
      const Double3 start_m{0.0006 * i, 0.0006 * j, -1};
      const auto hit = scene.trace(scan.world_from_sensor * start_m,
                                   scan.world_from_sensor.rotation * Double3{0, 0, 1});
      if (hit)
        scan.points_m.push_back(
            (start_m + Double3{0, 0, hit->along + 0.0001 * random.noise()}).as<float>());
    }
  }
  return scan;
}

TEST_P(ScanFusion, TenRangeScansOfAFigureGiveAClosedAccurateSurface) {
  Scene scene;
  for (const auto& [centre_m, radius_m] : kFigure)
    scene.add({Shape::Kind::kBall, centre_m, Double3{1, 1, 1} * radius_m});
  Random random(1);
  std::vector<Scan> scans = {rangeScan(scene, {0.1, 0, 1}, random),
                             rangeScan(scene, {0, 0.1, -1}, random)};
  for (int i = 0; i < 8; ++i)
    scans.push_back(rangeScan(
        scene, {std::cos(0.785 * i), std::sin(0.785 * i), i % 2 == 0 ? 0.3 : -0.3}, random));
  const Mesh mesh = fusedScans(GetParam(), {0.001}, scans).mesh()();
  double error_m = 0;
  for (const Vertex& vertex : mesh.vertices) {
    double distance_m = 1;
    for (const auto& [centre_m, radius_m] : kFigure)
      distance_m = std::min(distance_m, length(vertex.position_m - centre_m) - radius_m);
    error_m += std::fabs(distance_m) / static_cast<double>(mesh.vertices.size());
  }
  const MeshFacts figure(mesh);
  RecordProperty("mean_error_mm", toText(error_m * 1000));
  RecordProperty("border_edges",
                 concat(figure.border_edges, " of ", mesh.triangles.size(), " triangles"));
  EXPECT_LT(error_m, 0.0003);
  EXPECT_LT(figure.border_edges, mesh.triangles.size() / 1000);
  EXPECT_GT(figure.volume_m3, 0.00039);
}

}  // namespace
}  // namespace tsdf
