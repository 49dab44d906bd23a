#pragma once

#include "cuda/surfels.cuh"
#include "rules/scans/surroundings.h"

namespace tsdf::cuda {

constexpr int kImagePixels = kImageColumns * kImageRows;
/// What a BridgeFinder takes for each scan, whatever its size.
constexpr size_t kRangeImageBytes = kImagePixels * (4 * sizeof(uint32_t) + sizeof(PixelWay));

/// The range images of a batch, one after the other. Surfels are numbered through the whole batch.
struct RangeImages {
  const ScanView* views;
  Bearing* bearings;
  Int3* bridge_normals;
  TriangleSizes* sizes;
  uint32_t* nearest;
  uint8_t* foliage;
  /// Each bridge is named by twice the number of its pixel, plus its half of the pixel's square.
  uint32_t* bridges;
  /// Null if no scan has bridges.
  uint32_t* bridge_count;

  [[nodiscard]] __device__ RangeImage imageOf(size_t scan) const {
    return {
        bearings, {nearest + scan * kImagePixels, 0, kImageRows}, rangeToleranceOf(views[scan])};
  }
  [[nodiscard]] __device__ Spacing spacingOf(size_t scan) const { return Spacing::of(sizes[scan]); }
  [[nodiscard]] __device__ Surroundings surroundingsOf(size_t scan) const {
    return {imageOf(scan), bridge_normals, foliage + scan * kTiles};
  }
  [[nodiscard]] __device__ SurfelTriangle bridgeAt(uint32_t number) const {
    const auto name = static_cast<int>(bridges[number]);
    const int pixel = name / 2 % kImagePixels;
    return imageOf(name / 2 / kImagePixels)
        .triangleAt(pixel % kImageColumns, pixel / kImageColumns, name % 2);
  }
};

/// Makes the scans' range images, lists their bridges, and marks their foliage.
class BridgeFinder {
 public:
  struct RowSpan;

  /// With no `scans` it takes no memory, and finds nothing.
  BridgeFinder(const Surfels& surfels, size_t scans, Zeroing& zeroing, const Stream& stream);

  /// The result lives as long as this object.
  [[nodiscard]] RangeImages images() const;
  void run(const Stream& stream) const;

 private:
  Surfels surfels_;
  DeviceArray<Bearing> bearings_;
  DeviceArray<Int3> bridge_normals_;
  DeviceArray<RowSpan> spans_;
  DeviceArray<TriangleSizes> sizes_;
  DeviceArray<uint32_t> shown_;
  DeviceArray<PixelWay> ways_in_column_;
  DeviceArray<uint32_t> nearest_;
  DeviceArray<uint8_t> foliage_;
  DeviceArray<uint32_t> bridges_;
  DeviceArray<uint32_t> bridge_count_;
};

}  // namespace tsdf::cuda
