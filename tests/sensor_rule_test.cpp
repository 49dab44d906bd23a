// The default rule for depth, on shapes whose surface is known.

#include "rules/sensor_rule.h"

#include "io/mesh/mesh_reader.h"
#include "support/mesh_facts.h"
#include "support/program.h"
#include "support/scenes.h"
#include "volume/mesh/triangle.h"

namespace tsdf {
namespace {

constexpr Camera kKinect{{290, 290, 159.5, 119.5}, 320, 240};
constexpr VolumeSettings kCentimetre{0.01};

TEST(SensorPixels, KeepTheirFieldsAndSortByDepth) {
  Random random(1);
  for (int i = 0; i < 10000; ++i) {
    const auto depth = static_cast<float>(std::ldexp(random.uniform(1, 2), random.integer(2, 30)));
    const int trust = random.integer(1, 31);
    const int slant = random.integer(3, 31);
    const SensorPixel pixel = packPixel(depth, trust, slant);
    ASSERT_NEAR(depthOf(pixel), depth, 4e-6 * depth);
    ASSERT_EQ(std::pair(trustOf(pixel), slantOf(pixel)), std::pair(1.0F * trust, 1.0F * slant));
    ASSERT_LT(pixel, packPixel(1.0001F * depth, 1, 3));
  }
}

TSDF_ON_EACH_BACKEND(SensorSurface);

/// The extent along an axis of the vertices in a box.
double thicknessM(const Mesh& mesh, Double3 centre_m, Double3 half_size_m, int axis) {
  std::array<double, 2> sums{};
  std::array<double, 2> counts{};
  for (const Vertex& vertex : mesh.vertices) {
    const Double3 off_m = vertex.position_m - centre_m;
    if (std::fabs(off_m.x) > half_size_m.x || std::fabs(off_m.y) > half_size_m.y ||
        std::fabs(off_m.z) > half_size_m.z)
      continue;
    sums.at(off_m[axis] > 0 ? 1 : 0) += off_m[axis];
    ++counts.at(off_m[axis] > 0 ? 1 : 0);
  }
  return sums[1] / counts[1] - sums[0] / counts[0];
}

TEST_P(SensorSurface, BoardsAndLegsKeepTheirThickness) {
  const Double3 board_m{0.003, 0.002, 0.604};
  const Double3 leg_m{0.202, -0.203, 0.2};
  const Scene chair{{Shape::Kind::kBox, {0, 0, -0.05}, {1, 1, 0.05}},
                    {Shape::Kind::kBox, board_m, {0.01, 0.2, 0.15}},
                    {Shape::Kind::kBox, leg_m, {0.015, 0.015, 0.2}}};
  for (const bool is_noisy : {false, true}) {
    std::vector<Shot> shots;
    for (int i = 0; i < 48; ++i) {
      const Double3 eye_m{1.3 * std::cos(2.4 * i), 1.3 * std::sin(2.4 * i), 0.5 + 0.015 * i};
      shots.push_back(takeShot(chair, kKinect, lookAt(eye_m, {0, 0, 0.4}, {0, 0, 1}),
                               is_noisy ? std::optional<uint64_t>(i) : std::nullopt));
    }
    const Mesh mesh = fused(GetParam(), kCentimetre, shots).mesh()();
    EXPECT_NEAR(thicknessM(mesh, board_m, {0.05, 0.15, 0.1}, 0), 0.02, 0.003) << is_noisy;
    EXPECT_NEAR(thicknessM(mesh, leg_m, {0.05, 0.01, 0.1}, 0), 0.03, 0.005) << is_noisy;
  }
}

TEST_P(SensorSurface, OneViewOfAPlaneAtAnySlantHasTrueDistancesAndNoPinholes) {
  Random random(3);
  for (int trial = 0; trial < 8; ++trial) {
    // The floor is z = 0, and the grid is turned against it by the pose of all.
    const Scene floor{{Shape::Kind::kBox, {0, 0, -0.5}, {9, 9, 0.5}}};
    const double slant_rad = 0.14 * trial;
    const Double3 eye_m = Double3{std::sin(slant_rad), 0.01, std::cos(slant_rad)} * 0.8;
    Shot shot = takeShot(floor, {{600, 600, 79.5, 59.5}, 160, 120}, lookAt(eye_m, {}, {0, 1, 0}));
    const Pose turn = randomPose(random, 0.1);
    shot.world_from_camera = turn * shot.world_from_camera;
    const SparseVolume volume = fused(GetParam(), kCentimetre, listOf(std::move(shot)));
    // The corners of a cube that the plane crosses are at most this far from it.
    constexpr double kDiagonalM = 0.0173;
    size_t near = 0;
    for (const auto& [key, block] : collect(*volume.blocks())) {
      for (int i = 0; i < kBlockVoxels; ++i) {
        const Double3 at_m = turn.inverse() * (voxelCentre(key, voxelInBlock(i)) * 0.01);
        if (length(at_m) > 0.04 || std::fabs(at_m.z) > kDiagonalM) continue;
        ++near;
        ASSERT_NE(block.voxels[i], 0U) << trial;
        ASSERT_NEAR(distanceM(block.voxels[i], 0.04), at_m.z, 0.0025) << trial;
      }
    }
    EXPECT_GT(near, 100U);
  }
}

/// The area of the triangles that are off both of two walls at those depths.
double areaBetweenM2(const Mesh& mesh, double near_m, double far_m) {
  Mesh between{mesh.vertices, {}};
  for (const Triangle& triangle : mesh.triangles) {
    const double z_m = mesh.vertices[triangle.vertices[0]].position_m.z;
    if (z_m > near_m + 0.006 && z_m < far_m - 0.006) between.triangles.push_back(triangle);
  }
  return between.triangles.empty() ? 0 : MeshFacts(between).area_m2;
}

TEST_P(SensorSurface, AnOutlineWithFlyingPixelsHasNoLipAndNoVeil) {
  Shot step = wallShot(1203, {}, kKinect);
  paint(step, 0, 0, 140, 240, 1003);
  paint(step, 140, 0, 141, 240, 1094);
  const std::vector<Shot> shots = listOf(std::move(step));
  EXPECT_EQ(areaBetweenM2(fused(GetParam(), kCentimetre, shots).mesh()(), 1.003, 1.203), 0);
  EXPECT_GT(areaBetweenM2(fused(GetParam(), {0.01, 0, Weighting::kConstant}, shots).mesh()(), 1.003,
                          1.203),
            0.01);
}

TEST_P(SensorSurface, ANearReadingOutweighsAFarOneByItsNoise) {
  const Shot near = wallShot(1000, {}, kKinect);
  const Shot far = wallShot(3005, shiftedBy({0, 0, -2}), kKinect);
  const auto depth_with = [&](double noise_m) {
    std::vector frames{near.frame(), far.frame()};
    for (DepthFrame& frame : frames) frame.noise_m = noise_m;
    SparseVolume volume = emptyVolume(GetParam(), kCentimetre);
    volume.integrate(frames);
    const Mesh mesh = volume.mesh()();
    return std::ranges::min(
               mesh.vertices, {},
               [](const Vertex& vertex) { return length(vertex.position_m - Double3{0, 0, 1}); })
        .position_m.z;
  };
  EXPECT_NEAR(depth_with(0.002), 1, 0.0006);
  EXPECT_NEAR(depth_with(1e-5), 1.0025, 0.0006);
}

TEST_P(SensorSurface, AFrameIsRemovedWithItsOwnNoiseOrWithNoneStated) {
  const Shot wall = wallShot();
  std::vector frames{wall.frame(), wall.frame()};
  frames[0].noise_m = 0.001;
  frames[1].noise_m = 0.01;
  SparseVolume volume = emptyVolume(GetParam(), kCentimetre);
  volume.integrate(frames);
  DepthFrame other = wall.frame();
  other.noise_m = 0.005;
  EXPECT_THROW(volume.integrate(std::vector{other}, Pass::kRemove), InputError);
  volume.integrate(std::span(std::as_const(frames)).last(1), Pass::kRemove);
  SparseVolume first = emptyVolume(GetParam(), kCentimetre);
  first.integrate(std::span(std::as_const(frames)).first(1));
  EXPECT_EQ(digestsOf(volume), digestsOf(first));
  volume.integrate(std::vector{wall.frame()}, Pass::kRemove);
  EXPECT_TRUE(collect(*volume.blocks()).empty());

  for (const double bad_m : {-0.001, std::nan("")}) {
    frames[0].noise_m = bad_m;
    EXPECT_THROW(volume.integrate(frames), InputError);
  }
}

/// The share of 20 places along a bar that have a vertex within 4 cm.
double shareCovered(const Mesh& mesh, Double3 from_m, Double3 to_m) {
  int covered = 0;
  for (int i = 0; i < 20; ++i) {
    const Double3 place_m = from_m + (to_m - from_m) * (i / 19.0);
    const auto is_near = [&](const Vertex& vertex) {
      return length(vertex.position_m - place_m) < 0.04;
    };
    covered += std::ranges::any_of(mesh.vertices, is_near) ? 1 : 0;
  }
  return covered / 20.0;
}

/// The share of the triangles in the middle of the chair's back that lie within 15 degrees of it.
double smoothShareOfBack(const Mesh& mesh) {
  std::vector<Double3> normals;
  Double3 sum{};
  for (const Triangle& triangle : mesh.triangles) {
    const Double3 at_m = mesh.vertices[triangle.vertices[0]].position_m;
    if (length(at_m - Double3{0.28, 0.73, 0.24}) < 0.14)
      sum = sum + normals.emplace_back(normalized(facingOf(mesh, triangle)));
  }
  const auto is_flat = [&](Double3 normal) { return dot(normal, normalized(sum)) > 0.966; };
  return static_cast<double>(std::ranges::count_if(normals, is_flat)) /
         static_cast<double>(normals.size());
}

TEST(RealChairs, HaveASmoothBackArmsAndFrontLegs) {
  TSDF_NEEDS_REAL_DATA();
  const Scratch scratch;
  const auto chair_with = [&](const auto&... words) {
    run(realData("3d-scanner-app"), "--no-color", "--region=-0.5,-0.1,-0.1,0.7,1.1,1.1", "-o",
        scratch / "chair.ply", words...);
    return readMeshOrCloud(scratch / "chair.ply");
  };
  const Mesh chair = chair_with();
  EXPECT_GT(smoothShareOfBack(chair), 0.95);
  EXPECT_EQ(shareCovered(chair, {-0.2, 0.6, 0.47}, {-0.05, 0.57, 0.24}), 1);
  EXPECT_EQ(shareCovered(chair, {0.27, 0.59, 0.79}, {0.43, 0.57, 0.5}), 1);
  EXPECT_EQ(shareCovered(chair, {-0.24, 0.02, 0.56}, {-0.23, 0.55, 0.55}), 1);
  EXPECT_EQ(shareCovered(chair, {0.26, 0.08, 0.86}, {0.23, 0.55, 0.87}), 1);

  const Mesh textbook = chair_with("--weighting", "constant");
  EXPECT_LT(smoothShareOfBack(textbook), 0.8);
  EXPECT_LT(shareCovered(textbook, {0.26, 0.08, 0.86}, {0.23, 0.55, 0.87}), 0.6);
}

}  // namespace
}  // namespace tsdf
