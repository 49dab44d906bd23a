// A volume in a program that runs long, and on many threads.

#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <thread>

#ifdef TSDF_HAVE_CUDA
#include <cuda_runtime_api.h>
#endif

#include "api/volume_state.h"
#include "inputs.h"

namespace tsdf {
namespace {

TSDF_ON_EACH_BACKEND(LibraryLifetime);

double hostBytesInUse() { return static_cast<double>(platform::residentMemoryBytes()); }

double deviceBytesInUse([[maybe_unused]] BackendKind kind) {
  size_t free = 0;
  size_t total = 0;
#ifdef TSDF_HAVE_CUDA
  if (kind == BackendKind::kCuda && cudaMemGetInfo(&free, &total) != cudaSuccess) {
    throw Error("the GPU does not say how much memory is free");
  }
#endif
  return static_cast<double>(total - free);
}

TEST_P(LibraryLifetime, MemoryStaysFlatOver500RoundsOfFuseMeshAndClear) {
  const std::vector<Shot> shots = sphereShots();
  const std::vector<WidePoint> points = planePoints(30);
  Volume volume = volumeOf(GetParam(), kWallSettings);
  double host_bytes = 0;
  double device_bytes = 0;
  for (int round = 1; round <= 500; ++round) {
    // Each round is somewhere new, so that what is kept of old blocks would add up.
    DepthImage image = imageOf(shots[round % shots.size()]);
    image.world_from_camera.rows[0][3] += 1000.0 * round;
    PointCloud cloud = cloudOf(points.data(), points.size());
    cloud.world_from_sensor.rows[0][3] = 990.0 * round;
    volume.integrate(image);
    volume.integrate(cloud);
    ASSERT_GT(volume.mesh().triangles.size(), 2000);
    ASSERT_GT(volume.rayCast({9, 9, 0, 0}, image.world_from_camera, 1, 1).depth_m[0], 0.6);
    volume.clear();
    if (round != 100) continue;
    host_bytes = hostBytesInUse();
    device_bytes = deviceBytesInUse(GetParam());
  }
  const double host_growth = hostBytesInUse() - host_bytes;
  const double device_growth = deviceBytesInUse(GetParam()) - device_bytes;
  RecordProperty("host_growth_bytes", exactText(host_growth));
  RecordProperty("device_growth_bytes", exactText(device_growth));
  EXPECT_LE(device_growth, 0);
#ifndef __SANITIZE_ADDRESS__  // It holds freed memory back, and finds leaks itself.
  // A round's blocks take about 2 MB.
  EXPECT_LT(host_growth, 4e6);
#endif
  EXPECT_EQ(volume.frameCount(), 0);
  volume.integrate(imagesOf(shots));
  EXPECT_EQ(digestsOf(volume), digestsOf(volumeOf(GetParam(), kWallSettings, shots)));
}

TEST_P(LibraryLifetime, ReadersSeeWholeChangesWhileOtherThreadsMakeThem) {
  const Shot wall = wallShot();
  const std::vector<DepthImage> pair(2, imageOf(wall));
  Volume volume = volumeOf(GetParam(), kConstantWallSettings);
  volume.integrate(pair);
  const size_t triangles = volume.mesh().triangles.size();
  const Points points_m = pointsAround({0, 0, 1}, 0.05, 10000);
  const auto read = [&] {
    const std::vector<Sample> samples = volume.query(points_m);
    const float weight = samples[0].weight;
    EXPECT_TRUE(weight >= 2 && std::fmod(weight, 2) == 0) << weight;
    EXPECT_TRUE(std::ranges::all_of(samples, [&](Sample s) { return s.weight == weight; }));
    EXPECT_EQ(volume.mesh().triangles.size(), triangles);
    EXPECT_NEAR(volume.rayCast({9, 9, 0, 0}, {}, 1, 1).depth_m[0], 1, 0.001);
  };
  std::vector<std::thread> threads;
  threads.reserve(6);
  for (int i = 0; i < 6; ++i) {
    threads.emplace_back([&, writes = i < 2] {
      for (int round = 0; round < 20; ++round) writes ? volume.integrate(pair) : read();
    });
  }
  for (std::thread& thread : threads) thread.join();

  Volume expected = volumeOf(BackendKind::kCpu, kConstantWallSettings);
  expected.integrate(std::vector<DepthImage>(82, pair[0]));
  EXPECT_EQ(volume.digest(), expected.digest());
}

TEST_P(LibraryLifetime, TheCallersOwnTbbTasksMayShareAVolume) {
  const std::vector<Shot> shots = sphereShots();
  Volume volume = volumeOf(GetParam(), kSphereSettings);
  const Points points_m = pointsAround(kSphereCentreM, 0.35, 20000);
  const tbb::global_control allowed(tbb::global_control::max_allowed_parallelism, 8);
  tbb::task_arena(8).execute([&] {
    tbb::parallel_for(size_t{0}, 10 * shots.size(), [&](size_t i) {
      if (i % 10 == 0) volume.integrate(imageOf(shots[i / 10]));
      EXPECT_EQ(volume.query(points_m).size(), points_m.size());
    });
  });
  EXPECT_EQ(digestsOf(volume), digestsOf(volumeOf(BackendKind::kCpu, kSphereSettings, shots)));
}

TEST_P(LibraryLifetime, CancellingTheCallersTbbTasksCutsNoCallShort) {
  const Scratch scratch;
  const std::vector<Shot> shots = sphereShots();
  Volume volume = volumeOf(GetParam(), kSphereSettings);
  const Points points_m = pointsAround(kSphereCentreM, 0.35, 20000);
  TriangleMesh mesh;
  std::vector<Sample> samples;
  tbb::task_group group;
  group.run_and_wait([&] {
    group.cancel();
    volume.integrate(imagesOf(shots));
    volume.save(scratch / "map.tsdf");
    mesh = volume.mesh();
    samples = volume.query(points_m);
  });
  const Volume expected = volumeOf(BackendKind::kCpu, kSphereSettings, shots);
  EXPECT_EQ(digestsOf(volume), digestsOf(expected));
  EXPECT_EQ(digestsOf(Volume::load(scratch / "map.tsdf", GetParam())), digestsOf(expected));
  EXPECT_TRUE(sameBits(samples, expected.query(points_m)));
  // Fewer would be copied without oneTBB.
  EXPECT_GT(mesh.vertices_m.size(), 1 << 14);
  EXPECT_TRUE(mesh.vertices_m == expected.mesh().vertices_m);
}

TEST(LibraryCalls, RunOnTheCallingThread) {
  for (int i = 0; i < 1000; ++i) {
    std::thread::id runner;
    runForCaller([&] { runner = std::this_thread::get_id(); });
    ASSERT_EQ(runner, std::this_thread::get_id());
  }
}

TEST_P(LibraryLifetime, WithItsLastFrameRemovedAVolumeMayGoAnywhere) {
  const std::vector<Shot> here = listOf(wallShot());
  const std::vector<Shot> far = listOf(wallShot(1000, shiftedBy({1e6, 0, 0})));
  Volume volume = volumeOf(GetParam(), kWallSettings, here);
  EXPECT_THROW(volume.integrate(imagesOf(far)), InputError);
  volume.remove(imagesOf(here));
  volume.integrate(imagesOf(far));
  EXPECT_EQ(digestsOf(volume), digestsOf(volumeOf(BackendKind::kCpu, kWallSettings, far)));
}

TEST_P(LibraryLifetime, AVolumeMoves) {
  std::vector<Volume> volumes;
  volumes.push_back(volumeOf(GetParam(), kWallSettings, listOf(wallShot())));
  const std::string digest = volumes[0].digest();
  Volume moved = std::move(volumes[0]);
  EXPECT_EQ(moved.digest(), digest);
  EXPECT_TRUE(mentions(errorOf([&] { volumes[0].clear(); }), {"moved from"}));
  volumes[0] = std::move(moved);
  EXPECT_EQ(volumes[0].digest(), digest);
}

}  // namespace
}  // namespace tsdf
