#pragma once

#include "cuda/surfels.cuh"
#include "rules/scans/surroundings.h"

namespace tsdf::cuda {

constexpr int kImagePixels = kImageColumns * kImageRows;
/// What a BridgeFinder takes for each scan, whatever its size.
constexpr size_t kRangeImageBytes = kImagePixels * 4 * sizeof(uint32_t);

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
  /// What only the finder needs of the images.
  struct Images : RangeImages {
    /// Nonzero for each row that shows a surfel.
    uint8_t* shown_in_row;
    /// One more than the number of the surfel in each pixel, so that 0 is kNoSurfel.
    uint32_t* shown_plus_1;

    [[nodiscard]] __device__ SurfelImage shownPlus1Of(size_t scan) const {
      return {shown_plus_1 + scan * kImagePixels, 0, kImageRows};
    }
  };

  /// If no scan has bridges, it takes no memory and finds nothing.
  BridgeFinder(std::span<const ScanView> views, const Surfels& surfels, Scratch& scratch);

  [[nodiscard]] const RangeImages& images() const { return images_; }
  void run(const Stream& stream) const;

 private:
  Surfels surfels_;
  unsigned scans_;
  Images images_{};
};

}  // namespace tsdf::cuda
