#pragma once

#include <span>

#include "cuda/zeroing.cuh"
#include "rules/scans/scan_rule.h"

namespace tsdf::cuda {

struct ScanSurfel {
  Surfel surfel;
  uint32_t scan;
};

/// The surfels of a batch of scans, in any order. Only the device knows how many there are.
struct Surfels {
  const ScanView* views;
  ScanSurfel* items;
  uint32_t* count;
  /// The number of the batch's points.
  size_t capacity;
};

/// Merges the points of each cell into a surfel.
class SurfelMaker {
 public:
  SurfelMaker(std::span<const ScanView> views, const ScanView* device_views, Zeroing& zeroing,
              const Stream& stream);

  /// The result lives as long as this object.
  [[nodiscard]] Surfels surfels() const {
    return {device_views_, items_.data(), count_.data(), items_.size()};
  }
  void run(const Stream& stream) const;

 private:
  std::span<const ScanView> views_;
  const ScanView* device_views_;
  DeviceArray<ScanSurfel> items_;
  DeviceArray<uint32_t> count_;
  DeviceArray<CellKey> keys_;
  DeviceArray<Sums> positions_;
  DeviceArray<Sums> normals_;
  DeviceArray<Sums> colors_;
  DeviceArray<uint32_t> slots_of_surfels_;
};

template <typename Body>
struct PerSurfel {
  Surfels surfels;
  Body body;

  __device__ void operator()(size_t i) const {
    if (i >= *surfels.count) return;
    const ScanSurfel& item = surfels.items[i];
    body(surfels.views[item.scan], item, static_cast<uint32_t>(i));
  }
};

/// Calls `body(view, item, number)` on the device.
template <typename Body>
void forEachSurfel(const Surfels& surfels, const Stream& stream, const Body& body) {
  stream.forEach(surfels.capacity, PerSurfel<Body>{surfels, body});
}

}  // namespace tsdf::cuda
