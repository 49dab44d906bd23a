#pragma once

// A batch of depth frames, and the steps that fuse it.

#include <algorithm>
#include <span>

#include "cuda/block_table.cuh"
#include "rules/depth_rule.h"

namespace tsdf::cuda {

/// A batch's views, in device memory.
struct BatchViews {
  const DepthView* views;

  __device__ const DepthView& operator[](unsigned frame) const { return views[frame]; }

  /// The view of a thread block that takes one frame. All its threads must call this.
  [[nodiscard]] __device__ const DepthView& shared(unsigned frame) const {
    __shared__ DepthView view;
    if (threadIdx.x < sizeof view / sizeof(uint64_t)) {
      reinterpret_cast<uint64_t*>(&view)[threadIdx.x] =
          reinterpret_cast<const uint64_t*>(views + frame)[threadIdx.x];
    }
    __syncthreads();
    return view;
  }
};

/// A single view is a kernel's argument, which needs neither a copy nor loads.
struct LoneView {
  DepthView view;

  __device__ const DepthView& operator[](unsigned /*frame*/) const { return view; }
  [[nodiscard]] __device__ const DepthView& shared(unsigned /*frame*/) const { return view; }
};

struct DepthBatch {
  std::span<const DepthView> views;
  /// A copy of `views`, unless there is only one.
  const DepthView* device_views;
  Pass pass;
  BlockTable table;
  const Stream& stream;

  /// Calls `launch` with the BatchViews or the LoneView.
  template <typename Launch>
  void withViews(const Launch& launch) const {
    views.size() == 1 ? launch(LoneView{views[0]}) : launch(BatchViews{device_views});
  }

  /// A grid with a thread block for each tile of that size in each frame.
  [[nodiscard]] dim3 tiles(int columns, int rows) const {
    const int width = std::ranges::max(views, {}, &DepthView::width).width;
    const int height = std::ranges::max(views, {}, &DepthView::height).height;
    return {static_cast<unsigned>(divideRoundingUp(width, columns)),
            static_cast<unsigned>(divideRoundingUp(height, rows)),
            static_cast<unsigned>(views.size())};
  }
};

/// Makes any SensorPixels, and marks the blocks near the frames' surfaces.
void markNearSurfaces(const DepthBatch& batch);

/// These two make the SensorPixels for the other ways of marking.
void makeSensorPixels(const DepthBatch& batch);
void widenThinThings(const DepthBatch& batch);

void markFreeSpace(const DepthBatch& batch);
void markStoredInView(const DepthBatch& batch, uint32_t stored_blocks);

void updateMarked(const DepthBatch& batch);

}  // namespace tsdf::cuda
