#pragma once

#include "cuda/runtime.cuh"
#include "rules/sensor_pixel.h"

namespace tsdf::cuda {

constexpr int kRunPixels = 8;

/// Reads kRunPixels of a row as depthInSamples(), from a column that is a multiple of that.
__device__ inline void fetchRun(const DepthView& view, int left, int row, float* depths) {
  const int first = row * view.width + left;
  const bool is_whole =
      row >= 0 && row < view.height && left >= 0 && left + kRunPixels <= view.width;
  const uint16_t* start = static_cast<const uint16_t*>(view.depth) + first;
  if (view.type == DepthType::kUint16 && is_whole &&
      reinterpret_cast<uintptr_t>(start) % sizeof(uint4) == 0) {
    const uint4 packed = __ldg(reinterpret_cast<const uint4*>(start));
    const uint32_t pairs[] = {packed.x, packed.y, packed.z, packed.w};
    for (int i = 0; i < kRunPixels; ++i) {
      const uint32_t raw = __byte_perm(pairs[i / 2], 0, i % 2 == 0 ? 0x4410 : 0x4432);
      depths[i] = depthInSamples(view, static_cast<float>(raw));
    }
  } else {
    for (int i = 0; i < kRunPixels; ++i) depths[i] = depthInSamplesAt(view, left + i, row);
  }
}

constexpr int kPatchColumns = 32;
constexpr int kPatchThreads = 256;

/// A rectangle of a depth image as depthInSamples(), in shared memory, with the border that its
/// SensorPixels need. The border's corners are never read.
template <int kRows>
class DepthPatch {
 public:
  /// Thread block (x, y) takes the patch that has that place in the image.
  __device__ static int left() { return static_cast<int>(blockIdx.x) * kPatchColumns; }
  __device__ static int top() { return static_cast<int>(blockIdx.y) * kRows; }

  /// All threads call this, and each reads one run at most.
  __device__ void fetch(const DepthView& view) {
    constexpr int kWideRuns = kStride / kRunPixels;
    constexpr int kNarrowRuns = kPatchColumns / kRunPixels;
    constexpr int kRuns = kRows * kWideRuns + 2 * kBorder * kNarrowRuns;
    static_assert(kRuns <= kPatchThreads);
    const auto run = static_cast<int>(threadIdx.x);
    int x = run % kWideRuns * kRunPixels - kBorder;
    int y = run / kWideRuns;
    if (y >= kRows) {
      const int border_row = (run - kRows * kWideRuns) / kNarrowRuns - kBorder;
      x = run % kNarrowRuns * kRunPixels;
      y = border_row < 0 ? border_row : kRows + border_row;
    }
    if (run < kRuns) {
      float depths[kRunPixels];
      fetchRun(view, left() + x, top() + y, depths);
      auto* const quads = reinterpret_cast<float4*>(depths_ + indexOf(x, y));
      quads[0] = {depths[0], depths[1], depths[2], depths[3]};
      quads[1] = {depths[4], depths[5], depths[6], depths[7]};
    }
    __syncthreads();
  }

  [[nodiscard]] __device__ float at(int x, int y) const { return depths_[indexOf(x, y)]; }

  /// Makes the SensorPixels of a column's rows `first_y`, `first_y + kStep` and so on, and stores
  /// those that lie in the image.
  template <int kCount, int kStep>
  __device__ void pack(const DepthView& view, int x, int first_y, SensorPixel* pixels) const {
    const SensorTerms sensor = view.sensor;
    const int column = left() + x;
    const int rows = column < view.width ? view.height : 0;
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      const int row = top() + first_y + i * kStep;
      const float* centre = depths_ + indexOf(x, first_y + i * kStep);
      const int pixel = row * view.width + column;
      // Holes are passed over, since a root or a quotient of 0 takes a GPU's slow path.
      pixels[i] = *centre == 0 ? 0
                               : planeAround(sensor, column, row, rootConfidenceAt(view, pixel),
                                             [centre](int right, int down) {
                                               return centre[down * kStride + right];
                                             })
                                     .packed(*centre);
      if (row < rows) sensor.pixels[pixel] = pixels[i];
    }
  }

 private:
  static constexpr int kBorder = kMostSlopePixels;
  static constexpr int kStride = kPatchColumns + 2 * kBorder;

  __device__ static int indexOf(int x, int y) { return (y + kBorder) * kStride + x + kBorder; }

  alignas(float4) float depths_[kStride * (kRows + 2 * kBorder)];
};

}  // namespace tsdf::cuda
