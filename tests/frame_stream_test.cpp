// The fusion loop, and what a run reads.

#include <sys/inotify.h>
#include <unistd.h>

#include "io/datasets/dataset_stream.h"
#include "pipeline/fusion/fusion_loop.h"
#include "pipeline/options/plan.h"
#include "support/program.h"
#include "support/scenes.h"

namespace tsdf {
namespace {

TSDF_ON_EACH_BACKEND(FrameStreams);

/// data/room, as its reference of that name was fused.
struct Room {
  explicit Room(const std::string& name = "room")
      : reference(VolumeFile(sourcePath(concat("data/references/", name, ".tsdf"))),
                  {BackendKind::kCpu}) {
    FusionOptions options;
    DatasetOptions& reading =
        options.inputs.emplace_back(DatasetInput{sourcePath("data/room")}).dataset;
    reading.max_depth_m = reference.header().ledger.begin()->first.max_depth_m;
    reading.no_color = !reference.header().hasColor();
    plan = planFusion(options);
  }

  Map reference;
  FusionPlan plan;
};

TEST_P(FrameStreams, SmallBatchesGiveTheReference) {
  Room room;
  DatasetStream stream(room.plan.jobs, {}, 3);
  Map map(room.reference.header().settings, {GetParam()});
  EXPECT_TRUE(FusionLoop(stream, map).run(Pass::kAdd));
  EXPECT_EQ(digestsOf(map), digestsOf(room.reference));
  EXPECT_TRUE(map.header().ledger == room.reference.header().ledger);
  EXPECT_EQ(map.backendKind(), GetParam());
}

TEST(FusionLoops, LoseNoFrameToAPause) {
  const Room room;
  DatasetStream stream(room.plan.jobs, {}, 3);
  Map map(room.reference.header().settings, {BackendKind::kCpu});
  FusionLoop loop(stream, map);
  size_t pauses = 0;
  while (!loop.run(Pass::kAdd, [](auto) { return false; })) ++pauses;
  EXPECT_GT(pauses, 1U);
  EXPECT_TRUE(map.header().ledger == room.reference.header().ledger);
}

TEST(ReadingAhead, KeepsTheOrderAndDropsWhatASeekOutdates) {
  const Room room;
  DatasetStream stream(room.plan.jobs, {}, 2);
  ReadAhead batches(stream);
  EXPECT_EQ(batches.next().frames.front().number, 0U);
  const std::vector<size_t> wanted{5, 1, 4, 0, 3};
  batches.seek(wanted, Pass::kAdd);
  std::vector<size_t> numbers;
  for (int batch = 0; batch < 5; ++batch) {
    for (const LoadedFrame& loaded : batches.next().frames) numbers.push_back(loaded.number);
  }
  EXPECT_EQ(numbers, wanted);
}

TEST(BackgroundLoops, MakeEveryCallAndThrowTheFirstError) {
  std::atomic<int> calls = 0;
  BackgroundLoop loop;
  loop.start(50, [&](size_t i) {
    ++calls;
    if (i % 10 == 7) throw InputError(concat("call ", i));
  });
  EXPECT_EQ(errorOf([&] { loop.finish(); }), "call 7");
  EXPECT_EQ(calls, 50);
}

/// How often each image or cloud in the folder is opened during a plain run.
std::map<std::string, int> openingsDuringARun(const Path& dataset, const Path& folder,
                                              const Path& output) {
  const int watcher = inotify_init1(IN_NONBLOCK);
  // Equal events in a row would count as one, so closing is watched too.
  EXPECT_GE(inotify_add_watch(watcher, folder.c_str(), IN_OPEN | IN_CLOSE), 0);
  const Outcome outcome = run(dataset, "--volume", output);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  std::map<std::string, int> openings;
  alignas(inotify_event) char buffer[4096];
  for (ssize_t size = 0; (size = ::read(watcher, buffer, sizeof buffer)) > 0;) {
    for (const char* at = buffer; at < buffer + size;) {
      const auto* event = reinterpret_cast<const inotify_event*>(at);
      if ((event->mask & IN_OPEN) != 0 && event->len > 0 &&
          !std::string_view(event->name).ends_with(".txt"))
        ++openings[event->name];
      at += sizeof(inotify_event) + event->len;
    }
  }
  close(watcher);
  return openings;
}

/// Gives each file one pixel that holds the count of files decoded so far.
struct CountingFiles final : FrameFiles {
  using FrameFiles::read;
  void read(const Path& /*file*/, ImageRole /*role*/, Image& image) const override {
    image.reshape(1, 1, ChannelType::kUint8, 1);
    image.setValue(0, ++decoded);
  }
  mutable float decoded = 0;
};

TEST(DecodeCaches, HoldImagesUntilTheirLastUseOnlyWithMemoryToSpare) {
  const auto decodings = [](size_t limit_bytes, bool holds, bool stays_ample = true) {
    const CountingFiles files;
    DecodeCache cache(limit_bytes);
    if (holds) cache.holdImages();
    std::vector<float> numbers;
    for (const CacheUse use :
         {CacheUse::kTake, CacheUse::kTake, CacheUse::kLastTake, CacheUse::kTake}) {
      Image image;
      cache.read(files, "a.png", ImageRole::kDepth, use, image);
      numbers.push_back(image.valueAt(0));
      cache.endPass(stays_ample);
    }
    return numbers;
  };
  EXPECT_EQ(decodings(512 * kMegabyte, true), (std::vector<float>{1, 1, 1, 2}));
  EXPECT_EQ(decodings(512 * kMegabyte, false), (std::vector<float>{1, 2, 3, 4}));
  EXPECT_EQ(decodings(512 * kMegabyte, true, false), (std::vector<float>{1, 2, 3, 4}));
  EXPECT_EQ(decodings(16 * kMegabyte, true), (std::vector<float>{1, 2, 3, 4}));
}

TEST(PlainRuns, DecodeNoFrameTwice) {
  const Scratch scratch;
  writeShots(scratch / "sphere", sphereShots());
  ASSERT_EQ(run("demo", scratch.path(), "--scene", "street", "--views", 3, "--width", 100).status,
            0);
  // Floats in no known unit are also looked at for their type, and for a default voxel size.
  const std::vector<float> depths(size_t{64} * 48, 1.5F);
  std::string poses;
  for (int i = 0; i < 12; ++i) {
    const std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (48, 64)}\n";
    ByteWriter out;
    out.bytes() = std::string("\x93NUMPY\1\0", 8);
    out.put(static_cast<uint16_t>(header.size()));
    out.bytes() += header;
    for (const float depth : depths) out.put(depth);
    scratch.write(concat("floats/depth/", i, ".npy"), out.bytes());
    poses += concat(0.01 * i, " 0 0 0 0 0 1\n");
  }
  scratch.write("floats/poses.txt", poses);
  scratch.write("floats/intrinsics.txt", "50 50 31.5 23.5");

  for (const auto& [dataset, folder, files] :
       {std::tuple("sphere", "sphere", 28U), std::tuple("street", "street/scans", 3U),
        std::tuple("floats", "floats/depth", 12U)}) {
    const auto openings =
        openingsDuringARun(scratch / dataset, scratch / folder, scratch / "a.tsdf");
    EXPECT_EQ(openings.size(), files) << dataset;
    // PCL opens a file more than once to read it. Nothing looks ahead at the last scan.
    const int once = openings.contains("2.pcd") ? openings.at("2.pcd") : 1;
    for (const auto& [name, times] : openings) EXPECT_EQ(times, once) << name;
  }
}

}  // namespace
}  // namespace tsdf
