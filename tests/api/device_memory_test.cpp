// Frames and queries in GPU memory.

#include <cuda_runtime_api.h>

#include <thread>

#include "inputs.h"
#include "rules/backend/cuda.h"
#include "support/recordings.h"

namespace tsdf {
namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw Error(cudaGetErrorString(status));
}

class DeviceMemory : public OnEachBackend {
 protected:
  /// The copy starts `offset` bytes after an aligned address.
  template <typename T>
  T* onDevice(const T* values, size_t count, size_t offset = 0) {
    std::vector<std::byte> bytes(offset + count * sizeof(T));
    std::ranges::copy(std::as_bytes(std::span(values, count)), bytes.data() + offset);
    copies_.push_back(cuda::copyToDevice(bytes.data(), bytes.size()));
    return reinterpret_cast<T*>(static_cast<std::byte*>(copies_.back().get()) + offset);
  }

  DepthImage onDevice(DepthImage image, size_t offset = 0) {
    const size_t pixels = static_cast<size_t>(image.width) * image.height;
    image.depth = onDevice(static_cast<const uint16_t*>(image.depth), pixels, offset);
    if (image.colors != nullptr) image.colors = onDevice(image.colors, 4 * pixels, offset);
    image.memory = Memory::device();
    return image;
  }

  /// Fuses one on the GPU and the other on the CPU, and then takes the second out of the first.
  template <typename Input>
  static void expectSameFrames(const std::vector<Input>& on_device,
                               const std::vector<Input>& on_host) {
    Volume volume = volumeOf(BackendKind::kCuda, kWallSettings);
    Volume expected = volumeOf(BackendKind::kCpu, kWallSettings);
    volume.integrate(on_device);
    expected.integrate(on_host);
    EXPECT_EQ(digestsOf(volume), digestsOf(expected));
    EXPECT_FALSE(volume.mesh().triangles.empty());
    for (const Input& input : on_host) volume.remove(input);
    volume.integrate(on_host);
    for (const Input& input : on_device) volume.remove(input);
    expected.clear();
    EXPECT_EQ(digestsOf(volume), digestsOf(expected));
  }

 private:
  std::vector<std::shared_ptr<void>> copies_;
};
INSTANTIATE_TEST_SUITE_P(, DeviceMemory, testing::Values(BackendKind::kCuda), backendName);

TEST_P(DeviceMemory, ImagesAreTheSameFramesAsOnTheHost) {
  const std::vector<Shot> shots = sphereShots();
  std::vector<DepthImage> on_host;
  std::vector<DepthImage> on_device;
  // More than one launch hashes; whole and cropped; aligned and not; RGBA and BGR.
  for (int i = 0; i < 70; ++i) {
    const DepthImage whole = imageOf(shots[i % shots.size()]);
    for (DepthImage* image :
         {&on_host.emplace_back(whole), &on_device.emplace_back(onDevice(whole, 2 * (i % 4)))}) {
      if (i % 3 == 0) continue;
      image->row_stride_bytes = 2 * whole.width;
      image->color_row_stride_bytes = 4 * whole.width;
      image->color_format = ColorFormat::kBgr;
      image->width -= 2 * i;
      image->height -= i + i / 2 + 10;
    }
  }
  on_device[5] = on_host[5];
  expectSameFrames(on_device, on_host);
}

TEST_P(DeviceMemory, ImagesOfAnySizeGetTheHostsHash) {
  Random random(1);
  std::vector<float> depth_m(640 * 480);
  for (float& value : depth_m) value = static_cast<float>(random.uniform(1, 1.01));
  const float* device_m = onDevice(depth_m.data(), depth_m.size());
  std::vector<DepthImage> on_host;
  std::vector<DepthImage> on_device;
  for (const auto& [width, height] :
       {std::pair{1, 1}, {60, 1}, {61, 1}, {256, 1}, {257, 1}, {256, 129}, {333, 99}, {640, 480}}) {
    DepthImage& image = on_host.emplace_back(depth_m.data(), width, height);
    image.intrinsics = {500, 500, width / 2.0, height / 2.0};
    on_device.push_back(image);
    on_device.back().depth = device_m;
    on_device.back().memory = Memory::device();
  }
  expectSameFrames(on_device, on_host);
}

TEST_P(DeviceMemory, LensesAndSweepsAreAsOnTheHost) {
  const std::vector<Shot> shots = sphereShots();
  std::vector<DepthImage> on_host = {imageOf(shots[0]), imageOf(shots[1])};
  on_host[0].distortion.terms = {-0.2, 0.05};
  expectSameFrames(std::vector{onDevice(on_host[0]), onDevice(on_host[1])}, on_host);

  const std::vector<WidePoint> points = planePoints();
  std::vector<double> times_s(points.size(), 0.05);
  times_s[1] = 0;
  const std::vector<TimedPose> path = {{0.0}, {0.1, transformOf(shiftedBy({0.1, 0, 0}))}};
  std::vector clouds = {cloudOf(onDevice(points.data(), points.size()), points.size()),
                        cloudOf(points.data(), points.size())};
  clouds[0].memory = Memory::device();
  for (PointCloud& cloud : clouds) {
    cloud.point_times = times_s.data();
    cloud.path = path.data();
    cloud.path_count = path.size();
  }
  expectSameFrames(std::vector{clouds[0]}, std::vector{clouds[1]});
}

TEST_P(DeviceMemory, EdgesAreDroppedAsOnTheHost) {
  Random random(2);
  std::vector<float> depth_m(64 * 48);
  for (float& value : depth_m)
    value = random.uniform(0, 1) < 0.02 ? NAN : static_cast<float>(random.uniform(1, 1.07));
  Shot shot = wallShot(2000);
  paint(shot, 20, 10, 40, 30, 1000);
  std::vector<DepthImage> on_host{imageOf(shot), {depth_m.data(), 64, 48}};
  for (DepthImage& image : on_host) {
    image.intrinsics = kWallCamera.intrinsics;
    image.drop_edges = true;
  }
  std::vector<DepthImage> on_device{onDevice(on_host[0]), on_host[1]};
  on_device[1].depth = onDevice(depth_m.data(), depth_m.size());
  on_device[1].memory = Memory::device();
  expectSameFrames(on_device, on_host);
}

TEST_P(DeviceMemory, ImagesAreTrackedAsOnTheHost) {
  Tracker on_gpu(BackendKind::kCuda);
  Tracker on_cpu(BackendKind::kCpu);
  for (const Shot& shot : walkInRoom(4)) {
    const Alignment found = on_gpu.track(onDevice(imageOf(shot)));
    EXPECT_FALSE(found.is_lost);
    EXPECT_EQ(found.world_from_sensor.rows[0][3],
              on_cpu.track(imageOf(shot)).world_from_sensor.rows[0][3]);
  }
}

TEST_P(DeviceMemory, ConfidenceIsTheSameAsOnTheHost) {
  Random random(3);
  std::vector<uint8_t> confidence(size_t{70} * 48);
  for (uint8_t& share : confidence) share = static_cast<uint8_t>(random.integer(0, 15) * 17);
  const Shot shot = wallShot();
  DepthImage on_host = imageOf(shot);
  on_host.confidence = confidence.data();
  on_host.confidence_row_stride_bytes = 70;
  DepthImage on_device = onDevice(on_host);
  on_device.confidence = onDevice(confidence.data(), confidence.size(), 1);
  expectSameFrames(std::vector{on_device}, std::vector{on_host});
}

TEST_P(DeviceMemory, CloudsAreTheSameFramesAsOnTheHost) {
  const std::vector<WidePoint> points = planePoints();
  const WidePoint* device_points = onDevice(points.data(), points.size());
  std::vector<PointCloud> on_host;
  std::vector<PointCloud> on_device;
  for (const size_t count : {size_t{0}, size_t{5}, size_t{1024}, size_t{1025}, points.size()}) {
    on_host.push_back(cloudOf(points.data(), count));
    on_device.push_back(cloudOf(device_points, count));
    on_device.back().memory = Memory::device();
  }
  on_host[3].normals = on_device[3].normals = nullptr;
  expectSameFrames(on_device, on_host);
}

TEST_P(DeviceMemory, AFrameThatDiffersInOnePixelCannotBeRemoved) {
  Shot wall = wallShot();
  Volume volume = volumeOf(GetParam(), kWallSettings);
  volume.integrate(onDevice(imageOf(wall)));
  paint(wall, 20, 20, 21, 21, 1001);
  EXPECT_TRUE(mentions(errorOf([&] { volume.remove(onDevice(imageOf(wall))); }), {"not in the"}));
}

TEST_P(DeviceMemory, CallsWaitForTheCallersStream) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  const std::shared_ptr<CUstream_st> owner(stream, cudaStreamDestroy);
  const auto copy_late = [&](const void* to, const void* from, size_t bytes) {
    const auto dawdle = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(100)); };
    check(cudaLaunchHostFunc(stream, dawdle, nullptr));
    check(cudaMemcpyAsync(const_cast<void*>(to), from, bytes, cudaMemcpyDeviceToDevice, stream));
  };
  const std::vector<Shot> wall = listOf(wallShot());
  const Volume expected = volumeOf(BackendKind::kCpu, kWallSettings, wall);
  Volume volume = volumeOf(GetParam(), kWallSettings);
  DepthImage image = onDevice(imageOf(wallShot(3000)));
  // Loading a kernel for the first time would wait for the stream too.
  volume.integrate(image);
  (void)volume.query({{0, 0, 0}});
  volume.clear();

  image.memory = Memory::device(stream);
  copy_late(image.depth, onDevice(imageOf(wall[0])).depth, 2 * 64 * 48);
  volume.integrate(image);
  EXPECT_EQ(volume.digest(), expected.digest());

  const Points points_m = pointsAround({0, 0, 1}, 0.1, 1000);
  const size_t count = points_m.size();
  std::vector<Sample> samples(count);
  Sample* device_samples = onDevice(samples.data(), count);
  const double* device_m = onDevice(Points(count)[0].data(), 3 * count);
  copy_late(device_m, onDevice(points_m[0].data(), 3 * count), 24 * count);
  volume.query(device_m, count, device_samples, Memory::device(stream));
  check(cudaMemcpy(samples.data(), device_samples, count * sizeof(Sample), cudaMemcpyDefault));
  EXPECT_TRUE(sameBits(samples, expected.query(points_m)));
}

TEST_P(DeviceMemory, ArraysInTheOtherMemoryAreRefused) {
  Volume volume = volumeOf(GetParam(), kWallSettings);
  DepthImage image = onDevice(imageOf(wallShot()));
  const auto error = [&] { return errorOf([&] { volume.integrate(image); }); };
  const std::vector<uint8_t> colors(4 * 64 * 48);
  image.colors = colors.data();
  EXPECT_TRUE(mentions(error(), {"colors", "passed as device memory"}));
  image.colors = nullptr;
  image.row_stride_bytes = size_t{1} << 30;
  EXPECT_TRUE(mentions(error(), {"depth", "not all of it"}));
  image.row_stride_bytes = 0;
  image.memory = {};
  EXPECT_TRUE(mentions(error(), {"depth", "passed as host memory"}));
  EXPECT_EQ(volume.frameCount(), 0);
}

TEST_P(DeviceMemory, AVolumeThatRanOutOfMemoryIsRefusedUntilItIsCleared) {
  const std::vector<Shot> wall = listOf(wallShot());
  Volume volume = volumeOf(GetParam(), {0.01}, wall);
  const std::string digest = volume.digest();
  // 400 m away, it would take some hundred gigabytes.
  DepthImage huge = onDevice(imageOf(wallShot(400, {}, {{500, 500, 319.5, 239.5}, 640, 480})));
  huge.units_per_m = 1;
  huge.range.max_m = 400;
  const std::string message = errorOf<ResourceError>([&] { volume.integrate(huge); });
  EXPECT_TRUE(mentions(message, {"memory", "larger voxels"}));
  EXPECT_TRUE(mentions(errorOf<ResourceError>([&] { (void)volume.digest(); }), {"Clear it"}));
  volume.clear();
  volume.integrate(imagesOf(wall));
  EXPECT_EQ(volume.digest(), digest);
}

TEST_P(DeviceMemory, AVolumeSpillsWhenOthersTakeTheGpuAndComesBackAfterwards) {
  std::vector<Shot> walls;
  walls.reserve(400);
  for (int i = 0; i < 400; ++i) walls.push_back(wallShot(1000, shiftedBy({1.5 * i, 0, 0})));
  const Volume expected = volumeOf(BackendKind::kCpu, {0.005}, walls);
  Volume volume = volumeOf(GetParam(), {0.005});
  volume.integrate(imageOf(walls[0]));
  size_t free = 0;
  size_t total = 0;
  void* taken = nullptr;
  ASSERT_EQ(cudaMemGetInfo(&free, &total), cudaSuccess);
  ASSERT_EQ(cudaMalloc(&taken, free - 400 * kMegabyte), cudaSuccess);
  for (size_t i = 1; i < walls.size(); ++i) volume.integrate(imageOf(walls[i]));
  EXPECT_EQ(volume.digest(), expected.digest());
  EXPECT_TRUE(
      mentions(errorOf<ResourceError>([&] { (void)volume.deviceView(); }), {"fit on the GPU"}));
  ASSERT_EQ(cudaFree(taken), cudaSuccess);
  (void)volume.deviceView();
  EXPECT_EQ(volume.digest(), expected.digest());
}

TEST_P(DeviceMemory, AnotherGpusArraysAreRefusedAndItStaysCurrent) {
  int devices = 0;
  check(cudaGetDeviceCount(&devices));
  if (devices < 2) GTEST_SKIP() << "there is only one GPU";
  Volume volume = volumeOf(GetParam(), kWallSettings);
  check(cudaSetDevice(1));
  EXPECT_TRUE(
      mentions(errorOf([&] { volume.integrate(onDevice(imageOf(wallShot()))); }), {"another GPU"}));
  int current = 0;
  check(cudaGetDevice(&current));
  EXPECT_EQ(current, 1);
  check(cudaSetDevice(0));
}

}  // namespace
}  // namespace tsdf
