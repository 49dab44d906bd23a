#include "sources/frame_feed.h"

#include "base/parallel.h"

namespace tsdf {

FrameFeed::FrameFeed(const FusionPlan& plan, const MemoryBudget& memory, size_t batch_frames)
    : batch_frames_(std::min(batch_frames, plan.jobs.size())),
      batch_bytes_(std::min(64 * kMegabyte, memory.limitBytes() / 24)) {
  FrameSizes sizes(plan, memory);
  held_bytes_ = std::move(sizes.held_bytes);
  const size_t slot_bytes = FrameBatch::bytesPerFrame(sizes.sample);
  batch_frames_ = std::clamp<size_t>(batch_bytes_ / (slot_bytes + 1), 1, batch_frames_);
  for (auto& batch : batches_) batch = std::make_unique<FrameBatch>(batch_frames_, sizes.sample);

  frame_bytes_ = sizes.frameBytes();
  const size_t most_batch_bytes = std::max(
      sizes.most_held_bytes, std::min(batch_bytes_, batch_frames_ * sizes.most_held_bytes));
  const size_t jobs = plan.jobs.size();
  // Each thread keeps its buffers.
  working_bytes_ = std::min<size_t>(jobs, 2) * most_batch_bytes +
                   std::min<size_t>(jobs, threadCount()) * sizes.most_working_bytes;
}

size_t FrameFeed::batchLength(std::span<const FrameJob> jobs) const {
  size_t count = 0;
  for (size_t bytes = 0; count < std::min(jobs.size(), batch_frames_); ++count) {
    bytes += held_bytes_[jobs[count].number];
    if (count > 0 && bytes > batch_bytes_) break;
  }
  return count;
}

bool FrameFeed::run(std::span<const FrameJob> jobs, const Inspector& inspect,
                    const std::function<bool(FrameBatch&)>& use) {
  const auto decode = [&] {
    batches_[1]->load(jobs.first(batchLength(jobs)), inspect);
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
