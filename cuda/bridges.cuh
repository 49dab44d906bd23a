#pragma once

#include "cuda/surfels.cuh"
#include "rules/scans/bridge_samples.h"

namespace tsdf::cuda {

constexpr int kImagePixels = kImageColumns * kImageRows;
/// What findBridges() takes for each scan, whatever its size.
constexpr size_t kRangeImageBytes = kImagePixels * (2 * sizeof(uint32_t) + sizeof(PixelWay) + 1);

/// Also judges the surfels that have no normal yet by their surroundings.
DeviceBridges findBridges(const DeviceSurfels& surfels, size_t scans, const ScanView* device_views,
                          const Stream& stream);

template <typename Body>
struct PerBridge {
  const ScanView* views;
  const ScanSurfel* surfels;
  uint32_t* nearest;
  const uint8_t* halves;
  Body body;

  __device__ void operator()(size_t pixel) const {
    const size_t scan = pixel / kImagePixels;
    const auto in_image = static_cast<int>(pixel % kImagePixels);
    const RangeImage image{nullptr, {nearest + scan * kImagePixels, 0, kImageRows}, 0};
    for (uint64_t left = halves[pixel]; left != 0; left &= left - 1) {
      const SurfelTriangle triangle =
          image.triangleAt(in_image % kImageColumns, in_image / kImageColumns, lowestBit(left));
      body(views[scan],
           Bridge(views[scan], surfels[triangle.corners[0]].surfel,
                  surfels[triangle.corners[1]].surfel, surfels[triangle.corners[2]].surfel));
    }
  }
};

/// Calls `body(view, bridge)` on the device.
template <typename Body>
void forEachBridge(const DeviceSurfels& surfels, const ScanView* device_views, const Stream& stream,
                   const Body& body) {
  const DeviceBridges& bridges = surfels.bridges;
  stream.forEach(bridges.halves.size(),
                 PerBridge<Body>{device_views, surfels.items.data(), bridges.nearest.data(),
                                 bridges.halves.data(), body});
}

}  // namespace tsdf::cuda
