// Queries, rays and meshes of shapes whose answers are known.

#include "inputs.h"
#include "support/program.h"

namespace tsdf {
namespace {

TSDF_ON_EACH_BACKEND(LibraryReading);

template <typename Numbers>
Double3 vectorOf(const Numbers& xyz) {
  return {xyz[0], xyz[1], xyz[2]};
}

bool isMarkedUnobserved(const Sample& sample) {
  return sample.weight == 0 && std::isnan(sample.distance_m) &&
         vectorOf(sample.gradient) == Double3{};
}

TEST_P(LibraryReading, AWallsDistanceIsExactEvenInUtmCoordinates) {
  for (const Double3 camera_m : {Double3{}, Double3{-500000.123, 9000000.456, -4000000.789}}) {
    const Pose pose = shiftedBy(camera_m);
    const Volume volume = volumeOf(GetParam(), kConstantWallSettings,
                                   listOf(wallShot(1000, pose), wallShot(1000, pose)));
    const Points points_m = pointsAround(camera_m + Double3{0, 0, 1}, 0.055, 2000);
    const std::vector<Sample> samples = volume.query(points_m);
    for (size_t i = 0; i < samples.size(); ++i) {
      // Samples are 0.08 mm apart.
      ASSERT_NEAR(samples[i].distance_m, camera_m.z + 1 - points_m[i][2], 0.00005);
      ASSERT_LT(length(vectorOf(samples[i].gradient) - Double3{0, 0, -1}), 0.005);
      ASSERT_EQ(samples[i].weight, 2);
    }
  }
}

TEST_P(LibraryReading, TheGradientIsTheSlopeOfTheDistanceAndLeadsOutOfASphere) {
  const Volume volume = volumeOf(GetParam(), kSphereSettings, sphereShots());
  constexpr double kStepM = 0.002;
  double mean_error_m = 0;
  double mean_cosine = 0;
  const Points directions = pointsAround({}, 1, 500);
  for (const auto& direction : directions) {
    const Double3 near_m =
        kSphereCentreM + normalized(vectorOf(direction)) * (kSphereRadiusM + 0.015);
    // Inside a cell, so that the steps do not leave it.
    const auto [x, y, z] = floorToInt(near_m.as<float>() * 100).as<double>() / 100;
    const std::vector<Sample> at =
        volume.query({{x, y, z}, {x + kStepM, y, z}, {x, y + kStepM, z}, {x, y, z + kStepM}});
    for (int axis = 0; axis < 3; ++axis) {
      ASSERT_NEAR(at[0].gradient[axis], (at[axis + 1].distance_m - at[0].distance_m) / kStepM,
                  1e-4);
    }
    const Double3 outward_m = Double3{x, y, z} - kSphereCentreM;
    mean_error_m += std::fabs(at[0].distance_m - (length(outward_m) - kSphereRadiusM)) / 500;
    mean_cosine += dot(normalized(vectorOf(at[0].gradient)), normalized(outward_m)) / 500;
  }
  EXPECT_LT(mean_error_m, 0.005);
  EXPECT_GT(mean_cosine, 0.95);
}

TEST_P(LibraryReading, PointsThatNoFrameSawAreMarked) {
  Volume volume = volumeOf(GetParam(), kConstantWallSettings);
  EXPECT_TRUE(isMarkedUnobserved(volume.query({{0, 0, 1}})[0]));
  EXPECT_TRUE(volume.query({}).empty());
  const Shot wall = wallShot();
  volume.integrate(imageOf(wall));
  // The last would land on the wall if keys wrapped around.
  const double wrap_m = 2.0 * kKeyReach * kBlockSide * kConstantWallSettings.voxel_size_m;
  for (const Sample& sample : volume.query({{0, 0, 0.3},
                                            {0, 0, 1.09},
                                            {5, 0, 1},
                                            {NAN, 0, 1},
                                            {0, -INFINITY, 1},
                                            {0, 0, 1e300},
                                            {2 * wrap_m, 0, 1}})) {
    EXPECT_TRUE(isMarkedUnobserved(sample));
  }
  EXPECT_EQ(volume.query({{0, 0, 1}})[0].weight, 1);
  volume.remove(imageOf(wall));
  EXPECT_TRUE(isMarkedUnobserved(volume.query({{0, 0, 1}})[0]));
}

TEST_P(LibraryReading, SamplesHaveTheCpusBitsFromFloatsAndDoubles) {
  const std::vector<Shot> shots = sphereShots();
  // More than the GPU takes from the host at a time.
  Points points_m = pointsAround(kSphereCentreM, 0.35, 1100000);
  std::vector<float> floats_m;
  for (auto& point_m : points_m) {
    for (double& value : point_m) value = floats_m.emplace_back(static_cast<float>(value));
  }
  const std::vector<Sample> expected =
      volumeOf(BackendKind::kCpu, kSphereSettings, shots).query(points_m);
  const Volume volume = volumeOf(GetParam(), kSphereSettings, shots);
  std::vector<Sample> from_floats(points_m.size());
  volume.query(floats_m.data(), points_m.size(), from_floats.data());
  std::vector<Sample> from_doubles(points_m.size());
  volume.query(points_m[0].data(), points_m.size(), from_doubles.data());
  EXPECT_TRUE(sameBits(from_floats, expected));
  EXPECT_TRUE(sameBits(from_doubles, expected));
  EXPECT_GT(std::ranges::count_if(expected, [](Sample s) { return s.weight > 0; }), 300000);
}

TEST_P(LibraryReading, RaysSeeEveryChangeAndTheLeastWeight) {
  Volume volume = volumeOf(GetParam(), kConstantWallSettings);
  const auto middle_m = [&](double min_weight = 0) {
    const RayImage image = volume.rayCast(kWallCamera.intrinsics, {}, 64, 48, {min_weight});
    EXPECT_TRUE(image.colors.empty());
    return image.depth_m.at(24 * 64 + 32);
  };
  const Shot far = wallShot(2000);
  const Shot near = wallShot(1000);
  EXPECT_EQ(middle_m(), 0);
  volume.integrate({imageOf(far), imageOf(far)});
  EXPECT_NEAR(middle_m(), 2, 0.001);
  volume.integrate(imageOf(near));
  EXPECT_NEAR(middle_m(), 1, 0.001);
  EXPECT_NEAR(middle_m(2), 2, 0.001);
  EXPECT_NEAR(middle_m(), 1, 0.001);
  volume.remove(imageOf(near));
  EXPECT_NEAR(middle_m(), 2, 0.001);
  volume.clear();
  EXPECT_EQ(middle_m(), 0);
}

TEST_P(LibraryReading, ASphereHasItsShapeAndColourInMeshAndRays) {
  const Volume volume = volumeOf(GetParam(), kSphereSettings, sphereShots());
  const TriangleMesh mesh = volume.mesh();
  ASSERT_EQ(2 * mesh.vertices_m.size(), mesh.triangles.size() + 4);
  double volume_m3 = 0;
  for (const auto& [a, b, c] : mesh.triangles) {
    const auto corner = [&](uint32_t i) { return vectorOf(mesh.vertices_m.at(i)); };
    volume_m3 += dot(corner(a), cross(corner(b), corner(c))) / 6;
  }
  EXPECT_NEAR(volume_m3, 0.1131, 0.003);
  const Double3 outward = normalized(vectorOf(mesh.vertices_m[0]) - kSphereCentreM);
  EXPECT_GT(dot(vectorOf(mesh.normals.at(0)), outward), 0.8);
  const auto is_orange = [](std::array<uint8_t, 3> rgb) {
    return rgb[0] > rgb[1] && rgb[1] > rgb[2];
  };
  EXPECT_EQ(std::ranges::count_if(mesh.colors, is_orange), mesh.vertices_m.size());
  EXPECT_TRUE(volume.mesh({100}).triangles.empty());

  const Pose pose = lookAt(kSphereCentreM + Double3{0.6, 0, 0.8}, kSphereCentreM, {0, 0, 1});
  const RayImage image = volume.rayCast({30, 30, 20, 15}, transformOf(pose), 41, 31);
  EXPECT_NEAR(image.depth_m.at(15 * 41 + 20), 0.7, 0.005);
  EXPECT_TRUE(is_orange(image.colors.at(15 * 41 + 20)));
  EXPECT_EQ(image.depth_m.at(0), 0);
}

TEST_P(LibraryReading, ASavedMeshIsTheProgramsAndRoundingIsReported) {
  const Scratch scratch;
  const Volume volume = volumeOf(GetParam(), kSphereSettings, sphereShots({500000, 0, 0}));
  volume.save(scratch / "map.tsdf");
  ASSERT_EQ(run("mesh", scratch / "map.tsdf", "-o", scratch / "program.ply").status, 0);
  EXPECT_EQ(volume.saveMesh(scratch / "library.ply").rounding_m, 0);
  EXPECT_TRUE(contentOf(scratch / "library.ply") == contentOf(scratch / "program.ply"));
  // Floats are 1/32 m apart there.
  EXPECT_NEAR(volume.saveMesh(scratch / "library.stl").rounding_m, 1.0 / 64, 0.001);
}

}  // namespace
}  // namespace tsdf
