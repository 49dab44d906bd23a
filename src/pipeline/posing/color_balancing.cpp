#include "pipeline/posing/color_balancing.h"

#include "base/parallel.h"
#include "base/platform.h"
#include "base/stopping.h"
#include "io/datasets/dataset_stream.h"
#include "io/datasets/frame_survey.h"
#include "pipeline/fusion/fusion.h"
#include "sensor/color_balance.h"

namespace tsdf {
namespace {

/// A job for each frame that has a photo and a pose. `chosen` are the dataset's jobs in the plan.
std::vector<FrameJob> jobsWithPhotos(std::span<const FrameJob> chosen) {
  std::vector<FrameJob> jobs(chosen[0].dataset->frames.size(), chosen[0]);
  for (size_t i = 0; i < jobs.size(); ++i) {
    jobs[i].source = &chosen[0].dataset->frames[i];
    jobs[i].depth_scale = 1;
  }
  for (const FrameJob& job : chosen) jobs[frameIndexOf(job)] = job;
  std::erase_if(jobs, [](const FrameJob& job) {
    return job.source->color.empty() || !job.source->skip_reason.empty() ||
           !job.poseOfFrame(frameIndexOf(job));
  });
  return jobs;
}

std::vector<CellColor> readCellColors(const FrameJob& job, double typical_depth_m,
                                      LoadedFrame& loaded) {
  try {
    loadFrame(job, loaded);
    if (!loaded.failure.empty() || loaded.frame.colors == nullptr) return {};
    requireValid(loaded.frame);
  } catch (const InputError&) {
    // The run reports a bad file, if it is one of those that it fuses.
    return {};
  }
  return cellColorsOf(loaded.frame, typical_depth_m);
}

void balanceDataset(std::span<FrameJob> chosen, const MemoryBudget& memory,
                    const Observer& observer) {
  const std::vector<FrameJob> jobs = jobsWithPhotos(chosen);
  const double typical_depth_m = jobs.size() > 1 ? typicalDepthM(jobs) : 0;
  if (typical_depth_m == 0) return;
  const size_t frame_bytes = DatasetStream(chosen, memory).frameBytes();
  const size_t kept_bytes = jobs.size() * kBalancingBytesPerFrame;
  memory.require(frame_bytes + kept_bytes, "balancing the colours",
                 Message("turn off {balance-colors}"));
  // Frames are read in order, a few at a time, which suits videos and bags.
  std::vector<LoadedFrame> batch(std::clamp<size_t>(
      memory.freeBytes(kept_bytes) / 2 / (frame_bytes + 1), 1, std::max(2 * threadCount(), 8)));
  std::vector<std::vector<CellColor>> cells(jobs.size());
  for (size_t first = 0; first < jobs.size(); first += batch.size()) {
    observer.progress("balancing colours", first, jobs.size());
    throwIfStopped();
    parallelFor(std::min(batch.size(), jobs.size() - first), [&](size_t i) {
      cells[first + i] = readCellColors(jobs[first + i], typical_depth_m, batch[i]);
    });
  }
  std::vector<ColorCorrection> corrections = correctionsFor(std::move(cells));
  for (FrameJob& job : chosen) {
    const auto own = std::ranges::lower_bound(jobs, job.source, {}, &FrameJob::source);
    if (own == jobs.end() || own->source != job.source) continue;
    job.color_correction =
        std::make_shared<ColorCorrection>(std::move(corrections[own - jobs.begin()]));
  }
}

}  // namespace

bool balanceColors(FusionPlan& plan, const FusionOptions& options, const Observer& observer) {
  for (const auto& dataset : plan.datasets) {
    if (!dataset->options.balance_colors || dataset->scans) continue;
    const auto is_its_own = [&](const FrameJob& job) { return job.dataset == dataset.get(); };
    const auto first = std::ranges::find_if(plan.jobs, is_its_own);
    const std::span chosen(first, std::find_if_not(first, plan.jobs.end(), is_its_own));
    if (!chosen.empty()) balanceDataset(chosen, budgetBeforeFusing(plan, options), observer);
    platform::trimHeap();
  }
  return std::ranges::any_of(plan.jobs,
                             [](const FrameJob& job) { return job.color_correction != nullptr; });
}

}  // namespace tsdf
