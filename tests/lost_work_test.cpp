// Signals, failing writes, other runs and careless output paths must not cost a user any data.

#ifdef __linux__
#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <unistd.h>
#endif

#include <csignal>
#include <fstream>
#include <sstream>

#include "apps/cli/command.h"
#include "base/platform.h"
#include "support/interrupting.h"
#include "support/recordings.h"
#include "support/scenes.h"

namespace tsdf {
namespace {

namespace fs = std::filesystem;

class LostWork : public testing::Test {
 protected:
  void SetUp() override {
    writeShots(walls, listOf(wallShot(), wallShot(1000, shiftedBy({0.1, 0, 0})),
                             wallShot(1000, shiftedBy({0.2, 0, 0}))));
    ASSERT_EQ(fuse("--volume", whole).status, 0);
  }

  template <typename... Words>
  std::vector<std::string> command(const Words&... words) const {
    return {toText(walls), "--voxel", "0.02", "--backend", "cpu", toText(words)...};
  }

  template <typename... Words>
  Outcome fuse(const Words&... words) const {
    return runWords(command(words...));
  }

  /// Calls `action` once the last batch is in the volume, and before anything is saved.
  template <typename... Words>
  Outcome fuseAndInLastBatch(const std::function<void()>& action, const Words&... words) const {
    return runUntil("3 of 3", action, command(words...));
  }

  Scratch scratch;
  Path walls = scratch / "walls";
  Path whole = scratch / "whole.tsdf";
  Path volume = scratch / "out/walls.tsdf";
  Path mesh = scratch / "mesh.ply";
};

TEST_F(LostWork, ASignalInTheLastBatchSavesTheVolumeAndEndsTheRun) {
  const Outcome outcome = fuseAndInLastBatch(sendSignal, "--volume", volume, "-o", mesh);
  EXPECT_EQ(outcome.status, kInterrupted);
  EXPECT_TRUE(
      mentions(outcome.err, {"after the last frame", "the whole volume", "tsdf_fuse mesh"}));
  EXPECT_TRUE(contentOf(volume) == contentOf(whole));
  EXPECT_FALSE(fs::exists(mesh));
  followAdvice(fuseAndInLastBatch(sendSignal, "-o", mesh));
  EXPECT_TRUE(contentOf(scratch / "mesh.kept.tsdf") == contentOf(whole));
  EXPECT_TRUE(fs::exists(mesh));
}

TEST_F(LostWork, ASignalThatALauncherSendsTwiceIsOneRequest) {
  const auto twice = [] {
    sendSignal();
    sendSignal();
  };
  EXPECT_EQ(fuseAndInLastBatch(twice, "--volume", volume).status, kInterrupted);
  EXPECT_TRUE(contentOf(volume) == contentOf(whole));
}

TEST_F(LostWork, ASignalInTheLastBatchStartsNoCarving) {
  const Outcome outcome = fuseAndInLastBatch(sendSignal, "--volume", volume, "--carve");
  EXPECT_EQ(outcome.status, kInterrupted);
  EXPECT_TRUE(mentions(outcome.err, {"not fully carved"}));
  EXPECT_TRUE(contentOf(scratch / "out/walls.part.tsdf") == contentOf(whole));
  EXPECT_FALSE(fs::exists(volume));
}

TEST_F(LostWork, ASignalInTheLastBatchKeepsTheCheckpoint) {
  const Outcome stopped = fuseAndInLastBatch(sendSignal, "--volume", volume, "--checkpoint", "999");
  EXPECT_EQ(stopped.status, kInterrupted);
  EXPECT_TRUE(mentions(stopped.err, {"the same command"}));
  const Outcome again = fuse("--volume", volume, "--checkpoint", "999", "--json");
  EXPECT_EQ(again.number("frames_from_checkpoint"), 3);
  EXPECT_TRUE(contentOf(volume) == contentOf(whole));
}

TEST_F(LostWork, OnlyOneRunAtATimeChangesAVolume) {
  fs::copy_file(whole, volume);
  const auto other_runs = [&] {
    EXPECT_TRUE(refused(fuse("--resume", volume, "--volume", volume), {"another run", "Wait"}));
    EXPECT_TRUE(refused(run("merge", whole, volume, "-o", volume), {"another run"}));
    EXPECT_EQ(run("merge", volume, volume, "-o", scratch / "twice.tsdf").status, 0);
  };
  EXPECT_EQ(fuseAndInLastBatch(other_runs, "--resume", volume, "--volume", volume).status, 0);
  EXPECT_TRUE(contentOf(volume) == contentOf(scratch / "twice.tsdf"));
  EXPECT_EQ(run("merge", whole, volume, "-o", volume, "--json").number("frames"), 9);
}

TEST_F(LostWork, AWriteProtectedOutputIsRefused) {
  for (const auto& [option, path] : {std::pair("-o", mesh), std::pair("--volume", volume)}) {
    std::ofstream(path) << "precious";
    fs::permissions(path, fs::perms::owner_read);
    EXPECT_TRUE(refused(fuse(option, path), {toText(path), "write-protected"}));
    EXPECT_EQ(contentOf(path), "precious");
  }
}

TEST_F(LostWork, NoFileOfADatasetIsOverwritten) {
  const Path mask = scratch / "mask.png";
  fs::copy_file(walls / "frame-000000.depth.png", mask);
  const Path config = scratch.write("settings.yaml", "frames: '0'");
  for (const auto& [option, path] :
       {std::pair("--preview", mask), std::pair("--preview", walls / "frame-000002.depth.png"),
        std::pair("--volume", config)}) {
    const std::string before = contentOf(path);
    EXPECT_TRUE(refused(fuse("--masks", mask, "--config", config, "-o", mesh, option, path),
                        {toText(path), path == config ? "another purpose" : "not replaced"}));
    EXPECT_TRUE(contentOf(path) == before);
  }
  EXPECT_TRUE(refused(fuse("--volume", walls / "frame-000001.pose.txt"), {"not a volume"}));
  for (int repeat = 0; repeat < 2; ++repeat) EXPECT_EQ(fuse("--volume", walls / "map").status, 0);
}

TEST_F(LostWork, AScanThatTheRunLeavesOutIsNotOverwritten) {
  const Path scans = scratch / "scans";
  const std::string cloud =
      "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\n"
      "property float z\nend_header\n0 0 2\n0.1 0 2\n0 0.1 2\n";
  for (const char* name : {"scans/0.ply", "scans/1.ply"}) scratch.write(name, cloud);
  const std::string pose = "1 0 0 0 0 1 0 0 0 0 1 0\n";
  const Path poses = scratch.write("poses.txt", pose + pose);
  EXPECT_TRUE(refused(run(scans, "--poses", poses, "--frames", "0", "-o", scans / "1.ply"),
                      {"1.ply", "another purpose"}));
  EXPECT_EQ(contentOf(scans / "1.ply"), cloud);
}

#ifdef __linux__
TEST_F(LostWork, ASignalWhileTheVolumeIsWrittenLetsItFinish) {
  // The kernel sends the signal at the first write into the volume's folder.
  const int watch = inotify_init();
  ASSERT_GE(inotify_add_watch(watch, volume.parent_path().c_str(), IN_MODIFY | IN_ONESHOT), 0);
  ASSERT_EQ(fcntl(watch, F_SETFL, O_ASYNC), 0);
  ASSERT_EQ(fcntl(watch, F_SETOWN, getpid()), 0);
  ASSERT_EQ(fcntl(watch, F_SETSIG, SIGTERM), 0);
  const Outcome outcome = fuse("--volume", volume, "-o", mesh);
  close(watch);
  EXPECT_EQ(outcome.status, kInterrupted);
  EXPECT_TRUE(contentOf(volume) == contentOf(whole));
  EXPECT_FALSE(fs::exists(mesh));
}

TEST_F(LostWork, AWarningIntoAClosedPipeDoesNotEndTheRun) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  std::ofstream err(concat("/proc/self/fd/", ends[1]));
  ASSERT_TRUE(err.is_open());
  err << std::unitbuf;
  for (const int end : ends) close(end);
  std::ostringstream out;
  Console console(out, err, false);
  std::signal(SIGPIPE, SIG_DFL);
  // With no mesh to write, --decimate draws a warning before the first frame.
  EXPECT_EQ(runProgram(command("--volume", volume, "--decimate", "0.5"), console), kOutOfResources);
  EXPECT_TRUE(contentOf(volume) == contentOf(whole));
}

TEST_F(LostWork, ALimitOnFileSizesIsAnErrorThatLeavesTheVolume) {
  rlimit earlier{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &earlier), 0);
  const rlimit limit{fs::file_size(whole), earlier.rlim_max};
  std::signal(SIGXFSZ, SIG_DFL);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
  const Outcome outcome = fuse("--volume", volume, "-o", mesh);
  setrlimit(RLIMIT_FSIZE, &earlier);
  EXPECT_EQ(outcome.status, kOutOfResources);
  EXPECT_TRUE(mentions(outcome.err, {"mesh.ply", "ulimit -f"}));
  EXPECT_TRUE(contentOf(volume) == contentOf(whole));
  EXPECT_FALSE(fs::exists(mesh));
}

TEST_F(LostWork, AModelThatDoesNotFitLeavesTheEarlierOneWithItsTexture) {
  writeShots(scratch / "room", walkInRoom(3));
  const auto texture = [&](const char* frames) {
    return run(scratch / "room", "--frames", frames, "--voxel", 0.03, "--texture", "--texel", 0.1,
               "-o", scratch / "model/a.obj");
  };
  ASSERT_EQ(texture("0").status, 0);
  const auto model = [&] {
    return std::array{contentOf(scratch / "model/a.obj"), contentOf(scratch / "model/a.mtl"),
                      contentOf(scratch / "model/a-texture-1.jpg")};
  };
  const auto before = model();
  rlimit earlier{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &earlier), 0);
  const rlimit limit{before[0].size() / 2, earlier.rlim_max};
  ASSERT_GT(limit.rlim_cur, 4 * before[2].size());
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
  const Outcome outcome = texture(":");
  setrlimit(RLIMIT_FSIZE, &earlier);
  EXPECT_TRUE(mentions(outcome.err, {"a.obj: cannot be written"}));
  EXPECT_TRUE(model() == before);
}

TEST_F(LostWork, ThePosesAreKeptWhereTheVolumeDoesNotFit) {
  writeShots(scratch / "room", walkInRoom(34));
  rlimit earlier{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &earlier), 0);
  const rlimit limit{20000, earlier.rlim_max};
  const std::vector<std::string> words = {
      toText(scratch / "room"), "--track", "--voxel", "0.05", "-o", toText(mesh)};
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
  const Outcome stopped = runUntil("fusing", sendSignal, words);
  const Outcome failed = runWords(words);
  setrlimit(RLIMIT_FSIZE, &earlier);
  EXPECT_TRUE(mentions(stopped.err, {"mesh.kept.poses holds", "could not be kept"}));
  EXPECT_TRUE(mentions(failed.err, {"mesh.kept-2.poses holds", "mesh.ply: cannot be written"}));
}

TEST_F(LostWork, AnOutputKeepsItsModeAndItsChainOfLinks) {
  const Path first = scratch / "links/first.tsdf";
  const Path second = scratch / "second.tsdf";
  fs::create_symlink("../second.tsdf", first);
  fs::create_symlink("out/walls.tsdf", second);
  ASSERT_EQ(fuse("--volume", first, "--frames", "0").status, 0);
  for (const int mode : {0600, 0664}) {
    fs::permissions(volume, static_cast<fs::perms>(mode));
    ASSERT_EQ(fuse("--volume", first).status, 0);
    EXPECT_EQ(static_cast<int>(fs::status(volume).permissions()), mode);
  }
  EXPECT_TRUE(fs::is_symlink(first) && fs::is_symlink(second));
  EXPECT_TRUE(contentOf(volume) == contentOf(whole));

  fs::remove(volume);
  fs::create_symlink(mesh, volume);
  EXPECT_TRUE(refused(fuse("--volume", first, "-o", mesh), {"another purpose"}));
  fs::create_symlink(first, mesh);
  EXPECT_TRUE(refused(fuse("--volume", first), {"first.tsdf", "loop"}));
}
#endif

TEST(ControlGroups, Version1CountsChildrenAndTmpfsAgainstEveryLimitAbove) {
  const Scratch root;
  root.write("proc/self/cgroup",
             "5:cpuset:/other\n4:memory:/job/step\n3:cpu,cpuacct:/job/step\n0::/job/step\n");
  root.write("sys/fs/cgroup/memory/job/step/memory.limit_in_bytes", "9223372036854771712\n");
  root.write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "1000\n");
  root.write("sys/fs/cgroup/memory/job/memory.stat",
             "rss 0\nshmem 0\ntotal_cache 500\ntotal_rss 300\ntotal_shmem 200\n");
  EXPECT_EQ(platform::freeBytesInControlGroups(root.path()), 500U);

  for (const char* group : {"job", "job/step", "other"})
    root.write(concat("sys/fs/cgroup/cpu/", group, "/cpu.cfs_period_us"), "100000\n");
  root.write("sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "100000\n");
  root.write("sys/fs/cgroup/cpu/job/step/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(platform::coresInControlGroups(root.path()), SIZE_MAX);
  root.write("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "250000\n");
  EXPECT_EQ(platform::coresInControlGroups(root.path()), 3U);
}

TEST(ControlGroups, Version2StopsAtTheLowerOfMaxAndHigh) {
  const Scratch root;
  EXPECT_EQ(platform::freeBytesInControlGroups(root.path()), SIZE_MAX);
  root.write("proc/self/cgroup", "0::/pod:1\n");
  // In a container, the group at the top of the mount is the container's own.
  root.write("sys/fs/cgroup/memory.stat", "anon 300\nfile 500\nshmem 200\nanon_thp 0\n");
  for (const auto& [max, high, free_bytes] :
       std::vector<std::tuple<std::string, std::string, size_t>>{{"max", "max", SIZE_MAX},
                                                                 {"1000", "max", 500},
                                                                 {"max", "800", 300},
                                                                 {"700", "800", 200},
                                                                 {"1000", "400", 0}}) {
    root.write("sys/fs/cgroup/memory.max", max + "\n");
    root.write("sys/fs/cgroup/memory.high", high + "\n");
    EXPECT_EQ(platform::freeBytesInControlGroups(root.path()), free_bytes) << max << " " << high;
  }
  for (const auto& [quota, cores] : std::vector<std::pair<std::string, size_t>>{
           {"max 100000\n", SIZE_MAX}, {"50000 100000\n", 1}, {"200000 50000\n", 4}}) {
    root.write("sys/fs/cgroup/cpu.max", quota);
    EXPECT_EQ(platform::coresInControlGroups(root.path()), cores) << quota;
  }
}

}  // namespace
}  // namespace tsdf
