// A volume that does not fit in memory.

#include <sys/resource.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "base/parallel.h"
#include "inputs.h"

namespace tsdf {
namespace {

TSDF_ON_EACH_BACKEND(LibraryBudget);

constexpr VolumeSettings kFineWalls{0.005};

/// Each wall adds some 6 MB of blocks, and overlaps the one before.
std::vector<Shot> wallsInARow(int count) {
  std::vector<Shot> walls;
  for (int i = 0; i < count; ++i) {
    Shot& wall = walls.emplace_back(wallShot(1000 + i % 3, shiftedBy({0.5 * i, 0, 0})));
    wall.color = Image(kWallCamera.width, kWallCamera.height, ChannelType::kUint8, 4);
    std::fill_n(wall.color.data<Rgba>(), wall.color.pixels(), makeRgba(i, 255 - i, 9));
  }
  return walls;
}

VolumeBudget leastBudget(const Scratch& scratch) {
  return {kLeastMemoryBytes, kLeastGpuMemoryBytes, scratch.path()};
}

Points pointsAlongTheWalls() {
  Points points_m = pointsAround({0, 0, 1}, 0.03, 20000);
  for (size_t i = 0; i < points_m.size(); ++i) {
    points_m[i][0] += static_cast<double>(i * 7919 % 1000) * 0.02;
    points_m[i][1] *= 15;
  }
  points_m.push_back({NAN, 1e30, 0});
  return points_m;
}

/// Lowers one of the process's limits for as long as it lives.
class ProcessLimit {
 public:
  ProcessLimit(int resource, size_t bytes) : resource_(resource) {
    getrlimit(resource, &earlier_);
    const rlimit lower{bytes, earlier_.rlim_max};
    EXPECT_EQ(setrlimit(resource, &lower), 0);
  }
  ProcessLimit(const ProcessLimit&) = delete;
  ProcessLimit& operator=(const ProcessLimit&) = delete;
  ~ProcessLimit() { setrlimit(resource_, &earlier_); }

 private:
  int resource_;
  rlimit earlier_{};
};

TEST_P(LibraryBudget, EveryCallGivesTheUnboundedAnswerOrRefuses) {
  const Scratch scratch;
  const std::vector<Shot> walls = wallsInARow(40);
  const Volume whole = volumeOf(BackendKind::kCpu, kFineWalls, walls);
  Volume volume(kFineWalls, GetParam(), leastBudget(scratch));
  for (const Shot& wall : walls) volume.integrate(imageOf(wall));
  ASSERT_GT(volume.spilledBytes(), 0);
  ASSERT_EQ(whole.spilledBytes(), 0);

  const Points points_m = pointsAlongTheWalls();
  const std::vector<Sample> samples = whole.query(points_m);
  EXPECT_GT(std::ranges::count_if(samples, [](Sample s) { return s.weight > 0; }), 5000);
  EXPECT_TRUE(sameBits(volume.query(points_m), samples));
  EXPECT_EQ(digestsOf(volume), digestsOf(whole));

  EXPECT_TRUE(mentions(errorOf<ResourceError>([&] { volume.saveMesh(scratch / "a.obj"); }),
                       {"a.obj", "memory_bytes", ".ply"}));
  EXPECT_EQ(volume.rayCast({90, 90, 2, 2}, {}, 5, 5).depth_m,
            whole.rayCast({90, 90, 2, 2}, {}, 5, 5).depth_m);
  Transform far_back;
  far_back.rows[2][3] = -1000;
  EXPECT_TRUE(
      mentions(errorOf<ResourceError>([&] { (void)volume.rayCast({1, 1, 0, 0}, far_back, 1, 1); }),
               {"surface in view", "memory_bytes"}));
  EXPECT_TRUE(mentions(errorOf<ResourceError>([&] { (void)volume.clearance({{0, 0, 0}}, {0.1}); }),
                       {"all blocks in memory", "memory_bytes"}));
  if (GetParam() == BackendKind::kCuda) {
    EXPECT_TRUE(mentions(errorOf<ResourceError>([&] { (void)volume.deviceView(); }),
                         {"fit on the GPU", "gpu_memory_bytes"}));
  }

  const TriangleMesh mesh = volume.mesh();
  const TriangleMesh expected = whole.mesh();
  EXPECT_TRUE(std::tie(mesh.vertices_m, mesh.normals, mesh.colors, mesh.triangles) ==
              std::tie(expected.vertices_m, expected.normals, expected.colors, expected.triangles));
  volume.saveMesh(scratch / "a.ply");
  whole.saveMesh(scratch / "b.ply");
  EXPECT_TRUE(contentOf(scratch / "a.ply") == contentOf(scratch / "b.ply"));
  volume.save(scratch / "a.tsdf");
  whole.save(scratch / "b.tsdf");
  EXPECT_TRUE(contentOf(scratch / "a.tsdf") == contentOf(scratch / "b.tsdf"));

  const Volume loaded = Volume::load(scratch / "a.tsdf", GetParam(), leastBudget(scratch));
  std::filesystem::remove(scratch / "a.tsdf");
  EXPECT_GT(loaded.spilledBytes(), 0);
  EXPECT_TRUE(sameBits(loaded.query(points_m), samples));
}

TEST_P(LibraryBudget, FramesAreRemovedAfterASpillAndTheRestComesBack) {
  const Scratch scratch;
  const std::vector<Shot> walls = wallsInARow(40);
  std::vector<DepthImage> images = imagesOf(walls);
  Volume volume(kFineWalls, GetParam(), leastBudget(scratch));
  volume.integrate(images);
  Volume whole = volumeOf(BackendKind::kCpu, kFineWalls, walls);
  volume.remove(images[7]);
  whole.remove(images[7]);
  ASSERT_GT(volume.spilledBytes(), 0);
  EXPECT_EQ(digestsOf(volume), digestsOf(whole));
  EXPECT_THROW(volume.remove(images[7]), InputError);

  images.erase(images.begin() + 7);
  volume.remove(std::vector(images.begin() + 1, images.end()));
  EXPECT_EQ(volume.spilledBytes(), 0);
  EXPECT_EQ(digestsOf(volume), digestsOf(volumeOf(BackendKind::kCpu, kFineWalls, wallsInARow(1))));
  EXPECT_NEAR(volume.rayCast({9, 9, 0, 0}, {}, 1, 1).depth_m[0], 1, 0.001);
  if (GetParam() == BackendKind::kCuda) (void)volume.deviceView();

  // The budget outlasts clearing.
  volume.clear();
  volume.integrate(images);
  EXPECT_GT(volume.spilledBytes(), 0);
  EXPECT_EQ(digestsOf(volume), digestsOf(whole));
}

TEST_P(LibraryBudget, ThreadsMayQueryWhileOthersMoveTheBlocks) {
  const Scratch scratch;
  const std::vector<Shot> walls = wallsInARow(3);
  const Points points_m = pointsAlongTheWalls();
  const std::vector<Sample> samples =
      volumeOf(BackendKind::kCpu, kFineWalls, walls).query(points_m);
  Volume volume(kFineWalls, GetParam(), leastBudget(scratch));
  volume.integrate(imagesOf(walls));
  const std::jthread mesher([&] { EXPECT_FALSE(volume.mesh().triangles.empty()); });
  for (int round = 0; round < 20; ++round) EXPECT_TRUE(sameBits(volume.query(points_m), samples));
}

TEST_P(LibraryBudget, AFullDiskLosesNothingInAReadAndIsNeverHiddenInAChange) {
  const Scratch scratch;
  std::vector<Shot> walls;
  Volume volume(kFineWalls, GetParam(), leastBudget(scratch));
  // Several walls follow the last spill, so that a read must move blocks out of its way.
  size_t since_spill = 0;
  for (Shot& wall : wallsInARow(60)) {
    const uint64_t spilled = volume.spilledBytes();
    volume.integrate(imageOf(walls.emplace_back(std::move(wall))));
    since_spill = volume.spilledBytes() == spilled ? since_spill + 1 : 0;
    if (walls.size() >= 40 && since_spill >= 2) break;
  }
  std::signal(SIGXFSZ, SIG_IGN);
  const ProcessLimit full_disk(RLIMIT_FSIZE, volume.spilledBytes() + 1000);
  // Blocks on a GPU are not in the way of meshing, so there the read has nothing to write.
  const std::string error = errorOf<ResourceError>([&] { (void)volume.mesh(); });
  EXPECT_TRUE(mentions(error, {GetParam() == BackendKind::kCpu ? "Make room" : "(no error)"}));
  EXPECT_EQ(digestsOf(volume), digestsOf(volumeOf(BackendKind::kCpu, kFineWalls, walls)));

  EXPECT_TRUE(
      mentions(errorOf<ResourceError>([&] { volume.integrate(imagesOf(walls)); }), {"Make room"}));
  EXPECT_TRUE(mentions(errorOf<ResourceError>([&] { (void)volume.digest(); }), {"Clear it"}));
  EXPECT_TRUE(
      mentions(errorOf<ResourceError>([&] { (void)volume.query({{0, 0, 1}}); }), {"Clear it"}));
  volume.clear();
  volume.integrate(imageOf(walls[0]));
  EXPECT_EQ(volume.frameCount(), 1);
}

TEST_P(LibraryBudget, ARemovalThatCannotWriteLeavesASpilledVolumeAsItWas) {
  const Scratch scratch;
  const std::vector<Shot> walls = wallsInARow(40);
  Volume volume(kFineWalls, GetParam(), leastBudget(scratch));
  volume.integrate(imagesOf(walls));
  const auto before = digestsOf(volume);
  std::filesystem::remove(scratch.path());
  EXPECT_THROW(volume.remove(imageOf(walls.back())), ResourceError);
  EXPECT_EQ(digestsOf(volume), before);
  EXPECT_EQ(volume.frameCount(), 40);

  std::filesystem::create_directory(scratch.path());
  volume.remove(imageOf(walls.back()));
  EXPECT_EQ(digestsOf(volume), digestsOf(volumeOf(BackendKind::kCpu, kFineWalls, wallsInARow(39))));
}

TEST_P(LibraryBudget, AFailureMidwayIsNeverAnInputError) {
  const Scratch scratch;
  Volume volume(kFineWalls, GetParam(), leastBudget(scratch));
  std::filesystem::remove(scratch.path());
  EXPECT_THROW(volume.integrate(imagesOf(wallsInARow(40))), ResourceError);
}

// The sanitizer maps terabytes, and holds freed memory back.
#ifndef __SANITIZE_ADDRESS__
TEST(LibraryBudgets, WithNoneAVolumeSpillsWhenTheMachineRunsShort) {
  const std::vector<Shot> walls = wallsInARow(120);
  // This also starts the threads, whose stacks and heaps take address space.
  const auto expected = digestsOf(volumeOf(BackendKind::kCpu, kFineWalls, walls));
  Volume volume(kFineWalls, BackendKind::kCpu);
  size_t mapped_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages;
  const ProcessLimit little(RLIMIT_AS,
                            mapped_pages * 4096 + 200 * kMegabyte + 16 * kMegabyte * threadCount());
  for (const Shot& wall : walls) volume.integrate(imageOf(wall));
  EXPECT_GT(volume.spilledBytes(), 0);
  EXPECT_EQ(digestsOf(volume), expected);
}

TEST(LibraryBudgets, FramesCanBeRemovedWhenTheMachineRunsShort) {
  const std::vector<Shot> walls = wallsInARow(40);
  Volume volume = volumeOf(BackendKind::kCpu, kFineWalls, walls);
  size_t mapped_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages;
  {
    const ProcessLimit little(RLIMIT_AS, mapped_pages * 4096 + 40 * kMegabyte);
    for (const Shot& wall : std::span(walls).subspan(1)) volume.remove(imageOf(wall));
  }
  EXPECT_EQ(digestsOf(volume), digestsOf(volumeOf(BackendKind::kCpu, kFineWalls, wallsInARow(1))));
}

TEST(LibraryBudgets, CountOnlyTheVolumesOwnMemoryAndAreKept) {
  const Scratch scratch;
  const std::vector<char> callers_own(2 * kLeastMemoryBytes, 1);
  const size_t before_bytes = platform::residentMemoryBytes();
  Volume volume(kFineWalls, BackendKind::kCpu, leastBudget(scratch));
  for (const Shot& wall : wallsInARow(40)) {
    volume.integrate(imageOf(wall));
    EXPECT_TRUE(volume.frameCount() > 3 || volume.spilledBytes() == 0);
    ASSERT_LT(platform::residentMemoryBytes(), before_bytes + kLeastMemoryBytes);
  }
  EXPECT_GT(volume.spilledBytes(), 0);
  EXPECT_EQ(callers_own.back(), 1);
}
#endif

TEST(LibraryBudgets, BadOnesAreRefused) {
  const Scratch scratch;
  const auto error = [](const VolumeBudget& budget) {
    return errorOf([&] { Volume({}, BackendKind::kCpu, budget); });
  };
  EXPECT_TRUE(mentions(error({512}), {"memory_bytes is 512", "in bytes"}));
  EXPECT_TRUE(mentions(error({0, 512}), {"gpu_memory_bytes is 512"}));
  EXPECT_TRUE(mentions(error({0, 0, scratch / "none"}), {"scratch", "none", "Make it first"}));
}

}  // namespace
}  // namespace tsdf
