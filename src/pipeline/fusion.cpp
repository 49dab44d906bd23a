#include "pipeline/fusion.h"

#include <future>
#include <set>

#include "base/parallel.h"
#include "core/backends.h"
#include "pipeline/diagnosis.h"
#include "pipeline/frame_batch.h"
#include "pipeline/frame_survey.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

constexpr size_t kBatchFrames = 32;
constexpr size_t kMaxBatchBytes = size_t{64} << 20;

/// Roughly, on one core.
double cpuSeconds(const FrameJob& job, double voxel_size_m) {
  if (job.dataset->scans) {
    constexpr double kBytesPerPoint = 16;
    std::error_code error;
    const auto bytes = static_cast<double>(std::filesystem::file_size(job.source->file, error));
    return error ? 0 : 0.02 * bytes / kBytesPerPoint / 40000;
  }
  // The default voxel is to a scene what 1 cm is to a room.
  const double usual_m =
      job.dataset->default_voxel_m > 0 ? job.dataset->default_voxel_m : 2 * voxel_size_m;
  const double fineness = std::max(usual_m / voxel_size_m, 0.4);
  return (job.color && !job.source->color.empty() ? 0.005 : 0.003) * fineness * fineness;
}

class FusionRun {
 public:
  FusionRun(const FusionPlan& plan, const FusionOptions& options, const Observer& observer)
      : plan_(plan), observer_(observer), budget_bytes_(platform::availableMemoryBytes()) {
    // A GPU takes some tenths of a second to start, in which the first frames are decoded.
    backend_ =
        std::async(std::launch::async, makeBackend, chooseBackend(plan, options), options.tuning);
    result_.frames_skipped = plan.frames_skipped;
    checkConventions(plan, observer);

    LoadedFrame sample;
    for (const FrameJob& job : plan.jobs) {
      loadFrame(job, sample);
      if (sample.failure.empty()) break;
    }
    // A point also needs room as a surfel while it is fused.
    const size_t scan_bytes = sample.scan ? 64 * sample.scan->points_m.size() : 0;
    const size_t fitting = kMaxBatchBytes / (FrameBatch::bytesPerFrame(sample) + scan_bytes + 1);
    const size_t capacity =
        std::clamp<size_t>(fitting, 1, std::min(kBatchFrames, plan.jobs.size()));
    for (auto& batch : batches_) batch = std::make_unique<FrameBatch>(capacity, sample);
  }

  void runPass(Pass pass) {
    if (!result_.stop_reason.empty()) return;
    std::span<const FrameJob> left = plan_.jobs;
    const auto decode = [&] {
      batches_[1]->load(left, [this](const LoadedFrame& loaded, const FrameJob& job) {
        requireFrameFits(loaded, job, plan_.settings, budget_bytes_);
      });
      left = left.subspan(batches_[1]->jobs().size());
    };
    decode();
    for (size_t done = 0; done < plan_.jobs.size() && result_.stop_reason.empty();) {
      std::swap(batches_[0], batches_[1]);
      runTogether([&] { integrate(*batches_[0], pass); }, decode);
      done += batches_[0]->jobs().size();
      observer_.progress(pass == Pass::kCarve ? "carving" : "fusing", done, plan_.jobs.size());
      if (pass == Pass::kAdd) result_.jobs_done = done;
      if (done < plan_.jobs.size() && result_.stop_reason.empty() && observer_.should_stop()) {
        result_.stop_reason = "interrupted";
        result_.interrupted = true;
      }
    }
  }

  Fusion finish() {
    result_.volume->backend().finish();
    result_.frames_fused = result_.volume->header().frameCount();
    return std::move(result_);
  }

 private:
  void integrate(FrameBatch& batch, Pass pass) {
    if (!result_.volume)
      result_.volume = std::make_unique<SparseVolume>(plan_.settings, backend_.get());
    if (pass == Pass::kAdd) {
      reportWarnings(batch);
      countPoints(batch);
    }
    batch.pinFor(result_.volume->backend());
    try {
      batch.integrateInto(*result_.volume, pass);
    } catch (const WeightOverflow& overflow) {
      result_.stop_reason = overflow.what();
    }
  }

  void countPoints(const FrameBatch& batch) {
    for (const LoadedFrame& loaded : batch.frames()) {
      if (!loaded.scan) continue;
      result_.points.read += loaded.scan->counts.read;
      result_.points.invalid += loaded.scan->counts.invalid;
      result_.points.out_of_range += loaded.scan->counts.out_of_range;
      if (!loaded.scan->reading.empty()) result_.readings.insert(loaded.scan->reading);
    }
  }

  void reportWarnings(const FrameBatch& batch) {
    for (size_t i = 0; i < batch.jobs().size(); ++i) {
      const LoadedFrame& loaded = batch.frames()[i];
      if (!loaded.failure.empty()) {
        ++result_.frames_skipped;
        observer_.warn("skipped: " + loaded.failure);
      } else if (!loaded.warning.empty() &&
                 (loaded.is_empty || warned_.insert(loaded.warning).second)) {
        observer_.warn(concat(batch.jobs()[i].source->file, ": ", loaded.warning));
      }
    }
  }

  const FusionPlan& plan_;
  const Observer& observer_;
  size_t budget_bytes_;
  std::future<std::unique_ptr<Backend>> backend_;
  Fusion result_;
  /// The first is being fused while the second is being decoded.
  std::array<std::unique_ptr<FrameBatch>, 2> batches_;
  /// What holds for one frame often holds for all, and is said once.
  std::set<std::string> warned_;
};

}  // namespace

BackendKind chooseBackend(const FusionPlan& plan, const FusionOptions& options) {
  if (options.backend != BackendKind::kAuto) return options.backend;
  constexpr double kGpuStartS = 0.3;
  double left_s = kGpuStartS * threadCount() / (options.carve ? 2 : 1);
  for (const FrameJob& job : plan.jobs) {
    left_s -= cpuSeconds(job, plan.settings.voxel_size_m);
    if (left_s < 0) return BackendKind::kAuto;
  }
  return BackendKind::kCpu;
}

Fusion fuse(const FusionPlan& plan, const FusionOptions& options, const Observer& observer) {
  FusionRun run(plan, options, observer);
  run.runPass(Pass::kAdd);
  if (options.carve) run.runPass(Pass::kCarve);
  return run.finish();
}

}  // namespace tsdf
