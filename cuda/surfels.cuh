#pragma once

#include <span>

#include "cuda/runtime.cuh"
#include "rules/scans/scan_rule.h"

namespace tsdf::cuda {

struct ScanSurfel {
  Surfel surfel;
  uint32_t scan;
};

/// Both arrays have an entry for each pixel of each scan's range image, or are empty.
struct DeviceBridges {
  DeviceArray<uint32_t> nearest;
  /// A bit for each half of the pixel's square that is a bridge.
  DeviceArray<uint8_t> halves;
};

/// The surfels of a batch of scans, in any order. Only the device knows how many there are.
struct DeviceSurfels {
  DeviceArray<ScanSurfel> items;
  DeviceArray<uint32_t> count;
  DeviceBridges bridges{};
};

DeviceSurfels makeSurfels(std::span<const ScanView> views, const ScanView* device_views,
                          bool carving, const Stream& stream);

template <typename Body>
struct PerSurfel {
  const ScanView* views;
  ScanSurfel* items;
  const uint32_t* count;
  Body body;

  __device__ void operator()(size_t i) const {
    if (i < *count) body(views[items[i].scan], items[i].scan, items[i].surfel);
  }
};

/// Calls `body(view, scan, surfel)` on the device.
template <typename Body>
void forEachSurfel(const DeviceSurfels& surfels, const ScanView* device_views, const Stream& stream,
                   const Body& body) {
  stream.forEach(surfels.items.size(),
                 PerSurfel<Body>{device_views, surfels.items.data(), surfels.count.data(), body});
}

}  // namespace tsdf::cuda
