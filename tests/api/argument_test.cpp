// Bad calls get an error that a programmer can act on, and change nothing.

#include "inputs.h"
#include "rules/backend/cuda.h"

namespace tsdf {
namespace {

TSDF_ON_EACH_BACKEND(LibraryArguments);

/// Passes if the message has the parts, and no option of the program.
template <typename ErrorType = InputError>
testing::AssertionResult refuses(const std::function<void()>& action,
                                 const std::vector<std::string>& parts) {
  const std::string message = errorOf<ErrorType>(action);
  if (mentions(message, {" --"})) return testing::AssertionFailure() << "an option in: " << message;
  return mentions(message, parts);
}

template <typename Input>
struct Fault {
  void (*spoil)(Input&);
  std::vector<std::string> parts;
};

/// Each spoiled frame comes second in a batch.
template <typename Input>
void expectRefusals(BackendKind kind, const Input& good, const std::vector<Fault<Input>>& faults) {
  Volume volume = volumeOf(kind, kWallSettings);
  volume.integrate(good);
  const std::string before = volume.digest();
  for (const Fault<Input>& fault : faults) {
    Input bad = good;
    fault.spoil(bad);
    EXPECT_TRUE(refuses([&] { volume.integrate({good, bad}); }, fault.parts));
  }
  EXPECT_EQ(volume.digest(), before);
  EXPECT_EQ(volume.frameCount(), 1);
}

TEST_P(LibraryArguments, BadImagesAreRefused) {
  using I = DepthImage;
  const Shot wall = wallShot();
  expectRefusals<I>(
      GetParam(), imageOf(wall),
      {{[](I& i) { i.depth = nullptr; }, {"image 1 of the batch", "depth", "null"}},
       {[](I& i) { i.width = 0; }, {"0x48"}},
       {[](I& i) { i.height = -3; }, {"64x-3"}},
       {[](I& i) { i.row_stride_bytes = 64; }, {"depth", "stride is 64", "bytes", "128"}},
       {[](I& i) { i.row_stride_bytes = 129; }, {"multiple of 2"}},
       {[](I& i) { i.row_stride_bytes = size_t{0} - 128; }, {"stride"}},
       {[](I& i) { i.depth = static_cast<const char*>(i.depth) + 1; }, {"address"}},
       {[](I& i) {
          i.colors = static_cast<const uint8_t*>(i.depth);
          i.color_row_stride_bytes = 192;
        },
        {"colors", "stride is 192", "256"}},
       {[](I& i) { i.units_per_m = -1; }, {"depth scale is -1"}},
       {[](I& i) { i.units_per_m = 0.1, i.range.max_m = 20000; }, {"needs about", "one metre"}},
       {[](I& i) { i.intrinsics = {}; }, {"intrinsics", "no camera"}},
       {[](I& i) { i.range = {2, 1}; }, {"range"}},
       {[](I& i) { i.world_from_camera.rows[0][0] = 2; }, {"world_from_camera", "not a rotation"}},
       {[](I& i) { i.world_from_camera.rows[0][3] = NAN; }, {"not finite"}},
       {[](I& i) { i.world_from_camera.rows[3][0] = 5; }, {"last row", "transpose"}},
       {[](I& i) { i.world_from_camera.rows[0][3] = 1e6; }, {"from the first", "voxel size"}},
       {[](I& i) { i.world_from_camera.rows[0][3] = 1e12; }, {"too far", "voxel size"}},
       {[](I& i) { i.memory = Memory::device(); }, {"depth", "memory", "host"}}});
}

TEST_P(LibraryArguments, BadCloudsAreRefused) {
  using C = PointCloud;
  const std::vector<WidePoint> points = planePoints(20);
  static const float far_m[] = {500000, 4000000, 0};
  expectRefusals<C>(
      GetParam(), cloudOf(points.data(), points.size()),
      {{[](C& c) { c.points_m = nullptr; }, {"cloud 1 of the batch", "points_m", "null"}},
       {[](C& c) { c.count = SIZE_MAX; }, {"count", "limit"}},
       {[](C& c) { c.point_stride_bytes = 4; }, {"points_m", "stride is 4", "12"}},
       {[](C& c) { c.normal_stride_bytes = 22; }, {"normals", "multiple of 4"}},
       {[](C& c) { c.color_stride_bytes = 3; }, {"colors", "stride is 3"}},
       {[](C& c) { c.range.min_m = NAN; }, {"range"}},
       {[](C& c) { c.world_from_sensor.rows[2][2] = -1; }, {"world_from_sensor", "mirrored"}},
       {[](C& c) { c = PointCloud(far_m, 1); }, {"1 point more than", "sensor's frame"}},
       {[](C& c) { c.memory = Memory::device(); }, {"points_m", "memory", "host"}}});
}

TEST_P(LibraryArguments, BadReadsAreRefused) {
  const Scratch scratch;
  const Volume volume = volumeOf(GetParam(), kWallSettings, listOf(wallShot()));
  const double point_m[3] = {};
  Sample sample{};
  const Intrinsics camera = kWallCamera.intrinsics;
  EXPECT_TRUE(refuses([&] { volume.query(point_m, 1, nullptr); }, {"samples", "null"}));
  EXPECT_TRUE(refuses([&] { volume.query(point_m, SIZE_MAX, &sample); }, {"points_m", "count"}));
  EXPECT_TRUE(refuses([&] { volume.query(point_m, 1, &sample, Memory::device()); }, {"host"}));
  EXPECT_TRUE(refuses([&] { (void)volume.rayCast(camera, {}, 0, 48); }, {"0x48"}));
  EXPECT_TRUE(refuses([&] { (void)volume.rayCast({}, {}, 64, 48); }, {"intrinsics"}));
  EXPECT_TRUE(refuses([&] { (void)volume.rayCast({1, 1, 1e6, 0}, {}, 64, 48); }, {"focal length"}));
  EXPECT_TRUE(refuses([&] { (void)volume.mesh({-1}); }, {"least weight"}));
  EXPECT_TRUE(refuses([&] { volume.saveMesh(scratch / "a.txt"); }, {"a.txt", ".ply"}));
  EXPECT_TRUE(refuses([&] { volume.saveMesh(scratch / "a.ply", {2}); }, {"a.ply", "min_weight"}));
  EXPECT_TRUE(refuses([&] { volume.save(scratch.write("file", "") / "a.tsdf"); }, {"a.tsdf"}));
  EXPECT_TRUE(refuses([&] { volume.save(scratch / "a.ply"); }, {"a.ply", ".tsdf, or save the"}));
  EXPECT_TRUE(refuses([&] { volume.saveMesh(scratch / "a.vtp"); }, {"a.vtp", ".stl, .glb."}));
  EXPECT_FALSE(std::filesystem::exists(scratch / "a.ply"));
}

TEST_P(LibraryArguments, ABatchIsRemovedWholeOrNotAtAll) {
  const Shot wall = wallShot();
  const std::vector<WidePoint> points = planePoints(20);
  const std::vector<DepthImage> images(2, imageOf(wall));
  const std::vector<PointCloud> clouds(2, cloudOf(points.data(), points.size()));
  Volume volume = volumeOf(GetParam(), kWallSettings);
  volume.integrate(images[0]);
  volume.integrate(clouds[0]);
  const auto before = digestsOf(volume);
  EXPECT_TRUE(refuses([&] { volume.remove(images); }, {"not in the volume"}));
  EXPECT_TRUE(refuses([&] { volume.remove(clouds); }, {"not in the volume"}));
  EXPECT_EQ(digestsOf(volume), before);
  volume.integrate(images);
  volume.integrate(clouds);
  volume.remove(images);
  volume.remove(clouds);
  EXPECT_EQ(digestsOf(volume), before);
  EXPECT_EQ(volume.frameCount(), 2);
}

TEST_P(LibraryArguments, RemovingAsksForNoRoom) {
  const Shot wall = wallShot();
  DepthImage huge = imageOf(wall);
  huge.units_per_m = 0.1;
  huge.range.max_m = 20000;
  Volume volume = volumeOf(GetParam(), kWallSettings);
  EXPECT_TRUE(refuses([&] { volume.remove(huge); }, {"not in the volume"}));
}

TEST_P(LibraryArguments, BadFilesAreRefused) {
  const Scratch scratch;
  const auto load = [&](const Path& file) { return [=] { (void)Volume::load(file, GetParam()); }; };
  EXPECT_TRUE(refuses(load(scratch / "missing.tsdf"), {"missing.tsdf"}));
  EXPECT_TRUE(refuses(load(scratch.write("a.tsdf", std::string(200, 'a'))), {"not a volume"}));
  std::string content = contentOf(sourcePath("data/references/room.tsdf"));
  content[content.size() / 2] ^= 1;
  EXPECT_TRUE(refuses(load(scratch.write("b.tsdf", content)), {"b.tsdf", "damaged"}));

  Volume carved = Volume::load(sourcePath("data/references/room-carved.tsdf"), GetParam());
  EXPECT_TRUE(refuses([&] { carved.remove(imageOf(wallShot())); }, {"carved"}));
}

TEST(LibrarySettings, BadOnesAreRefused) {
  EXPECT_TRUE(refuses([] { Volume(VolumeSettings{0}); }, {"voxel size is 0", "such as 0.01"}));
  EXPECT_TRUE(refuses([] { Volume(VolumeSettings{0.01, 4}); }, {"truncation", "such as 0.04"}));
  const Volume on_cpu({}, BackendKind::kCpu);
  EXPECT_EQ(on_cpu.settings().truncation_m, 0.04);
  EXPECT_TRUE(refuses([&] { (void)on_cpu.deviceView(); }, {"on the CPU"}));
}

TEST(LibrarySettings, CudaWithoutAGpuIsAnError) {
  if (cuda::whyUnusable().empty()) GTEST_SKIP() << "there is a GPU";
  EXPECT_TRUE(refuses<ResourceError>([] { Volume({}, BackendKind::kCuda); }, {"CUDA", "CPU"}));
  EXPECT_EQ(Volume().backend(), BackendKind::kCpu);
}

}  // namespace
}  // namespace tsdf
