// Times fusing and meshing apart from files. docs/performance.md says what each figure covers.

#include <algorithm>
#include <iostream>

#include "apps/cli/command.h"
#include "apps/cli/process.h"
#include "io/datasets/dataset_stream.h"
#include "live_loop.h"
#include "pipeline/call.h"
#include "pipeline/reporting.h"
#include "rules/backend/cuda.h"
#include "slam/live_tracker.h"
#include "timings.h"
#include "volume/cpu/cpu_backend.h"
#include "volume/cpu/instruction_sets.h"

namespace tsdf {
namespace {

/// The frames of a plan, decoded, and the ways to time them.
class Benchmark {
 public:
  Benchmark(const FusionPlan& plan, const FusionOptions& options)
      : plan_(plan), options_(options), first_map_(plan.settings, options) {
    DatasetStream(plan.jobs, {}, SIZE_MAX, SIZE_MAX).read(batch_);
    if (batch_.page_bytes > 0) batch_.pin = first_map_.pin({batch_.pages.get(), batch_.page_bytes});
    for (const LoadedFrame& loaded : batch_.frames) {
      if (!loaded.failure.empty())
        throw InputError(Message(loaded.failure, " A benchmark skips no frames."));
      if (loaded.scan) {
        on_host_.scans.push_back(loaded.scan->frame);
      } else {
        on_host_.images.push_back(loaded.frame);
      }
    }
    resident_ = on_host_;
    if (first_map_.backendKind() != BackendKind::kCuda) return;
    for (DepthFrame& frame : resident_.images) {
      frame.on_device = true;
      upload(frame.depth, frame.depthBytes());
      upload(frame.colors, frame.pixels() * sizeof(Rgba));
    }
    for (ScanFrame& scan : resident_.scans) {
      scan.on_device = true;
      upload(scan.points_m, scan.count * sizeof(Float3));
      upload(scan.normals, scan.count * sizeof(Float3));
      upload(scan.colors, scan.count * sizeof(Rgba));
    }
  }

  void repeat(Timings& timings) {
    if (options_.track) return timeTracking(timings);
    const auto frames = static_cast<double>(plan_.jobs.size());
    {
      SparseVolume volume = freshVolume();
      timings.add("integrate_ms_per_frame", secondsToFuse(on_host_, volume) / frames);
      Stopwatch watch;
      const PendingMesh mesh = volume.mesh();
      timings.add("mesh_ms", watch.lap());
      const Mesh on_host = mesh();
      timings.add("mesh_download_ms", watch.lap());
      triangles_ = on_host.triangles.size();
      summary_ = summarize(*volume.blocks(), plan_.settings);
    }
    {
      SparseVolume volume = freshVolume();
      timings.add("resident_ms_per_frame", secondsToFuse(resident_, volume) / frames);
      requireSameDigest(volume);
    }
    timings.add("latency_ms", medianLatencyS(on_host_));
    if (uploaded_bytes_ > 0) timings.add("resident_latency_ms", medianLatencyS(resident_));
    if (uploaded_bytes_ > 0)
      timings.add("upload_ms_per_frame", cuda::uploadSeconds(uploaded_bytes_) / frames);
  }

  void repeatLive(Timings& timings) {
    if (summary_.blocks == 0) {
      SparseVolume whole = freshVolume();
      secondsToFuse(on_host_, whole);
      summary_ = summarize(*whole.blocks(), plan_.settings);
    }
    Map map(plan_.settings, options_);
    timeLiveLoop<DepthFrame>(map, on_host_.images, summary_.bounds, timings);
    timeLiveLoop<ScanFrame>(map, on_host_.scans, summary_.bounds, timings);
  }

  void report(Report& report) const {
    report.line("back end",
                concat(nameOf(first_map_.backendKind()), " (", first_map_.hardware(), ")"));
    report.set("backend", nameOf(first_map_.backendKind()));
    report.set("hardware", first_map_.hardware());
    report.set("frames", plan_.jobs.size());
    report.set("triangles", triangles_);
    size_t points = 0;
    for (const ScanFrame& scan : on_host_.scans) points += scan.count;
    report.set("points", points);
    reportContent(summary_, report);
  }

 private:
  struct Frames {
    std::vector<DepthFrame> images;
    std::vector<ScanFrame> scans;
  };

  /// Makes the pointer one to a copy on the device.
  template <typename T>
  void upload(const T*& data, size_t bytes) {
    if (data == nullptr) return;
    uploaded_bytes_ += bytes;
    data =
        static_cast<const T*>(device_copies_.emplace_back(cuda::copyToDevice(data, bytes)).get());
  }

  [[nodiscard]] SparseVolume freshVolume() const {
    return {plan_.settings, makeBackend(first_map_.backendKind(), options_.tuning)};
  }

  double secondsToFuse(const Frames& frames, SparseVolume& volume) const {
    const Stopwatch watch;
    for (const Pass pass : {Pass::kAdd, Pass::kCarve}) {
      if (pass == Pass::kCarve && !options_.carve) break;
      volume.integrate(frames.images, pass);
      volume.integrate(frames.scans, pass);
    }
    volume.finish();
    return watch.seconds();
  }

  /// Tracks one frame at a time from host memory, and fuses it as a live program would.
  void timeTracking(Timings& timings) {
    LiveTracker tracker;
    SparseVolume volume = freshVolume();
    double track_s = 0;
    double fuse_s = 0;

    for (LoadedFrame& loaded : batch_.frames) {
      const Stopwatch watch;
      const FoundPose step =
          tracker.track(loaded.scan ? slamFrameOf(loaded.scan->frame, {})
                                    : slamFrameOf(loaded.frame, photoIn(loaded.frame)),
                        loaded.worldFromSensor());
      track_s += watch.seconds();
      if (step.is_lost) continue;
      Frames frames;
      if (loaded.scan)
        frames.scans.emplace_back(loaded.scan->frame).world_from_sensor = step.world_from_sensor;
      if (!loaded.scan)
        frames.images.emplace_back(loaded.frame).world_from_camera = step.world_from_sensor;
      fuse_s += secondsToFuse(frames, volume);
    }
    const auto count = static_cast<double>(batch_.frames.size());
    timings.add("track_ms_per_frame", track_s / count);
    timings.add("track_and_fuse_ms_per_frame", (track_s + fuse_s) / count);

    summary_ = summarize(*volume.blocks(), plan_.settings);
  }

  [[nodiscard]] double medianLatencyS(const Frames& frames) const {
    SparseVolume volume = freshVolume();
    std::vector<double> seconds;
    seconds.reserve(plan_.jobs.size());
    for (const DepthFrame& frame : frames.images)
      seconds.push_back(secondsToFuse({{frame}, {}}, volume));
    for (const ScanFrame& scan : frames.scans)
      seconds.push_back(secondsToFuse({{}, {scan}}, volume));
    if (!options_.carve) requireSameDigest(volume);
    std::ranges::sort(seconds);
    return seconds[seconds.size() / 2];
  }

  void requireSameDigest(const SparseVolume& volume) const {
    const VolumeSummary summary = summarize(*volume.blocks(), plan_.settings);
    if (summary.digest == summary_.digest && summary.color_digest == summary_.color_digest) return;
    throw Error("two ways of fusing gave different digests. Please report this.");
  }

  const FusionPlan& plan_;
  const FusionOptions& options_;
  /// While it lives, the GPU's memory pool stays warm from one repeat to the next.
  Map first_map_;
  FrameBatch batch_;
  Frames on_host_;
  Frames resident_;
  std::vector<std::shared_ptr<void>> device_copies_;
  size_t uploaded_bytes_ = 0;
  VolumeSummary summary_;
  size_t triangles_ = 0;
};

struct BenchOptions : FuseOptions {
  int repeats = 7;
  bool live = false;
  std::string instruction_set;
  int batch_frames = 0;
};

Summary run(const Paths& datasets, const BenchOptions& asked, Call& call) {
  useInstructionSet(asked.instruction_set);
  FusionOptions options = resolveFusion(datasets, asked);
  options.tuning.batch_frames = asked.batch_frames;
  const int repeats = asked.repeats;
  FusionPlan plan = planFusion(options, call.observer);
  settleNoise(plan);

  Benchmark benchmark(plan, options);
  Timings warm_up;
  const auto repeat = asked.live ? &Benchmark::repeatLive : &Benchmark::repeat;
  (benchmark.*repeat)(warm_up);
  Timings timings;
  for (int done = 0; done < repeats; ++done) {
    call.observer.progress("timing", done, repeats);
    (benchmark.*repeat)(timings);
  }

  Report& report = call.report;
  benchmark.report(report);
  timings.report(report);
  const double peak_mb = static_cast<double>(platform::peakMemoryBytes()) / 1e6;
  report.line("peak_memory_mb", fixedText(peak_mb, 0) + ", with every frame decoded");
  report.set("peak_memory_mb", peak_mb);
  report.set("repeats", repeats);
  return call.summary();
}

Invocation prepare() {
  Invocation invocation = invocationOf<BenchOptions>(
      [](const Paths& datasets, BenchOptions& options, const RunObserver& observer) {
        return perform(options, observer, [&](Call& call) { return run(datasets, options, call); });
      });
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-static-cast-downcast): they were made as that.
  auto& options = static_cast<BenchOptions&>(invocation.options);
  for (const Option& option :
       {row("repeats", TSDF_FIELD(options.repeats), "N", {1, 10000},
            "timed runs, after one to warm up (default: 7)"),
        row("live", TSDF_FIELD(options.live), "time a robot's loop, one frame at a time"),
        row("instruction-set", TSDF_FIELD(options.instruction_set), "NAME",
            "such as AVX2 or AVX3 (default: the best)"),
        row("batch", TSDF_FIELD(options.batch_frames), "N", {1, kMaxBatchFrames},
            "frames in a batch, up to 64 (default: by back end)")})
    invocation.table.add("Benchmark", option);
  return invocation;
}

Command benchCommand() {
  return {"",
          "DATASET... [options]",
          "Decode the frames, then time fusing and meshing on a fresh volume each time.",
          "  tsdf_bench kitchen --voxel 0.01 --max-depth 4 --no-color --json\n",
          1,
          SIZE_MAX,
          prepare};
}

}  // namespace
}  // namespace tsdf

int main(int argc, char** argv) {
  tsdf::Console console(std::cout, std::cerr, tsdf::errorStreamIsTerminal());
  return tsdf::runCommand("tsdf_bench", tsdf::benchCommand(), {argv + 1, argv + argc}, console);
}
