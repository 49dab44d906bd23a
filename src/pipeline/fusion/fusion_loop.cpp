#include "pipeline/fusion/fusion_loop.h"

#include "base/parallel.h"

namespace tsdf {

bool FusionLoop::run(Pass pass, const AfterBatch& after_batch) {
  if (!std::exchange(is_paused_, false)) stream_.read(next_);
  while (!is_paused_ && !next_.frames.empty()) {
    std::swap(current_, next_);
    const auto fuse_current = [&] {
      if (!current_.pin && current_.page_bytes > 0)
        current_.pin = map_.pin({current_.pages.get(), current_.page_bytes});
      integrate(current_.frames, pass);
      is_paused_ = !after_batch(current_.frames);
    };
    runTogether(fuse_current, [&] { stream_.read(next_); });
  }
  return !is_paused_;
}

void FusionLoop::seek(const std::vector<size_t>& numbers, Pass pass) {
  stream_.seek(numbers, pass);
  is_paused_ = false;
}

void FusionLoop::integrate(std::span<const LoadedFrame> frames, Pass pass) {
  std::vector<DepthFrame> images;
  std::vector<ScanFrame> scans;
  // The order is kept, so that a run that stops early holds the first frames.
  const auto integrate_waiting = [&] {
    map_.integrate(std::exchange(images, {}), pass);
    map_.integrate(std::exchange(scans, {}), pass);
  };
  for (const LoadedFrame& loaded : frames) {
    if (!loaded.failure.empty()) continue;
    if (loaded.scan) {
      scans.emplace_back(loaded.scan->frame).name = loaded.name;
      scans.back().label = loaded.label;
    } else {
      if (!scans.empty()) integrate_waiting();
      images.emplace_back(loaded.frame).name = loaded.name;
      images.back().label = loaded.label;
    }
  }
  integrate_waiting();
}

}  // namespace tsdf
