#pragma once

#include <span>

#include "cuda/cell_table.cuh"
#include "cuda/scratch.cuh"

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
  /// Each cell's sums, by its slot. Normals and colours are null if no scan of the batch has any.
  struct Cells {
    CellTable table;
    Sums* positions;
    Sums* normals;
    Sums* colors;
    uint32_t* slots_of_surfels;
  };

  SurfelMaker(std::span<const ScanView> views, const ScanView* device_views, Scratch& scratch);

  [[nodiscard]] const Surfels& surfels() const { return surfels_; }
  void run(const Stream& stream) const;

 private:
  std::span<const ScanView> views_;
  Surfels surfels_{};
  Cells cells_{};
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
