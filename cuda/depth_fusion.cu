#include "cuda/depth_fusion.cuh"

#include "cuda/depth_batch.cuh"
#include "rules/thin_things.h"

namespace tsdf::cuda {
namespace {

size_t depthBytes(const DepthView& view) {
  return size_t{view.type == DepthType::kUint16 ? 2U : 4U} * pixelCount(view);
}

}  // namespace

size_t stagedBytes(const DepthView& view) {
  const size_t word_image = Staging::padded(sizeof(uint32_t) * pixelCount(view));
  const size_t uploads = Staging::padded(depthBytes(view)) +
                         (view.colors != nullptr ? word_image : 0) +
                         (view.confidence != nullptr ? Staging::padded(pixelCount(view)) : 0);
  return (view.on_device ? 0 : uploads) + (view.by_sensor ? word_image : 0);
}

DepthView stage(DepthView view, Staging& staging) {
  if (view.by_sensor) view.sensor.pixels = staging.room<SensorPixel>(pixelCount(view));
  if (view.on_device) return view;
  view.depth = staging.stage(view.depth, depthBytes(view));
  view.confidence = static_cast<const uint8_t*>(staging.stage(view.confidence, pixelCount(view)));
  view.colors = static_cast<const Rgba*>(
      staging.stage(view.colors, sizeof(Rgba) * pixelCount(view), Staging::Part::kColor));
  return view;
}

void launchBatch(std::span<const DepthView> views, const DepthView* device_views, Pass pass,
                 const DeviceBlocks& blocks, const Stream& stream) {
  const DepthBatch batch{views, device_views, pass, blocks.table(pass), stream};
  const DepthView& first = views.front();
  if (pass != Pass::kCarve && !seesFreeSpace(first)) {
    markNearSurfaces(batch);
  } else {
    if (first.by_sensor) makeSensorPixels(batch);
    if (widensThinThings(first)) widenThinThings(batch);
    pass == Pass::kCarve ? markStoredInView(batch, blocks.size()) : markFreeSpace(batch);
  }
  updateMarked(batch);
}

}  // namespace tsdf::cuda
