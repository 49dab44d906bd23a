#include "pipeline/frame_feed.h"

#include "base/parallel.h"

namespace tsdf {
namespace {

constexpr size_t kBatchFrames = 32;
constexpr size_t kMaxBatchBytes = 64 * kMegabyte;

}  // namespace

FrameFeed::FrameFeed(std::span<const FrameJob> jobs, const MemoryBudget& budget) {
  LoadedFrame sample;
  for (const FrameJob& job : jobs) {
    loadFrame(job, sample);
    if (sample.failure.empty()) break;
  }
  // A point also needs room as a surfel while it is fused.
  const size_t frame_bytes =
      FrameBatch::bytesPerFrame(sample) + (sample.scan ? 64 * sample.scan->points_m.size() : 0) + 1;
  const size_t fitting = std::min(kMaxBatchBytes, budget.limitBytes() / 24) / frame_bytes;
  const size_t capacity = std::max<size_t>(std::min({fitting, kBatchFrames, jobs.size()}), 1);
  for (auto& batch : batches_) batch = std::make_unique<FrameBatch>(capacity, sample);
  working_bytes_ = (2 * capacity + 3 * std::min<size_t>(threadCount(), capacity)) * frame_bytes;
}

bool FrameFeed::run(std::span<const FrameJob> jobs, const Inspector& inspect,
                    const std::function<bool(FrameBatch&)>& use) {
  const auto decode = [&] {
    batches_[1]->load(jobs, inspect);
    jobs = jobs.subspan(batches_[1]->jobs().size());
  };
  decode();
  bool going = true;
  while (going && !batches_[1]->jobs().empty()) {
    std::swap(batches_[0], batches_[1]);
    runTogether([&] { going = use(*batches_[0]); }, decode);
  }
  return going;
}

}  // namespace tsdf
