#include "pipeline/fusion/fusion_loop.h"

namespace tsdf {

bool FusionLoop::run(Pass pass, const AfterBatch& after_batch) {
  while (true) {
    FrameBatch& batch = batches_.next();
    if (batch.frames.empty()) return true;
    if (!batch.pin && batch.page_bytes > 0)
      batch.pin = map_.pin({batch.pages.get(), batch.page_bytes});
    integrate(batch.frames, pass);
    if (!after_batch(batch.frames)) break;
  }
  batches_.pause();
  return false;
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
