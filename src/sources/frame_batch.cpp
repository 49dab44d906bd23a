#include "sources/frame_batch.h"

#include <utility>

#include "base/parallel.h"

namespace tsdf {
namespace {

size_t paddedBytes(const Image& image) { return roundUp(image.bytes(), 256); }

}  // namespace

size_t FrameBatch::bytesPerFrame(const LoadedFrame& sample) {
  return paddedBytes(sample.depth) + paddedBytes(sample.color);
}

FrameBatch::FrameBatch(size_t capacity, const LoadedFrame& sample)
    : depth_bytes_(paddedBytes(sample.depth)),
      color_bytes_(paddedBytes(sample.color)),
      bytes_(capacity * bytesPerFrame(sample)),
      memory_(makePages(bytes_)),
      slots_(capacity) {}

void FrameBatch::resetSlots() {
  std::byte* next = memory_.get();
  const auto take = [&](size_t bytes) {
    return Image({memory_, std::exchange(next, next + bytes)}, bytes);
  };
  for (LoadedFrame& slot : slots_) {
    slot.scan.reset();
    slot.depth = take(depth_bytes_);
  }
  for (LoadedFrame& slot : slots_) slot.color = take(color_bytes_);
}

void FrameBatch::load(std::span<const FrameJob> jobs,
                      const std::function<void(const LoadedFrame&, const FrameJob&)>& inspect) {
  resetSlots();
  jobs_ = jobs.first(std::min(jobs.size(), slots_.size()));
  parallelForWithOrderedErrors(jobs_.size(), [&](size_t i) {
    loadFrame(jobs_[i], slots_[i]);
    inspect(slots_[i], jobs_[i]);
  });
}

void FrameBatch::pinFor(Backend& backend) {
  if (!pin_ && bytes_ > 0) pin_ = backend.pin({memory_.get(), bytes_});
}

void FrameBatch::integrateInto(SparseVolume& volume, Pass pass) {
  pinFor(volume.backend());
  std::vector<DepthFrame> depth_frames;
  std::vector<ScanFrame> scans;
  // In the plan's order, so that a run that stops early holds the first frames.
  const auto flush = [&] {
    volume.integrate(std::exchange(depth_frames, {}), pass);
    volume.integrate(std::exchange(scans, {}), pass);
  };
  for (const LoadedFrame& loaded : frames()) {
    if (!loaded.failure.empty()) continue;
    if (loaded.scan) {
      scans.push_back(loaded.scan->frame);
      continue;
    }
    if (!scans.empty()) flush();
    depth_frames.push_back(loaded.frame);
  }
  flush();
}

}  // namespace tsdf
