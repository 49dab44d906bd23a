#pragma once

#include "rules/block_search.h"
#include "volume/cpu/block_store.h"

namespace tsdf {

/// A frame with the terms that are the same for every block, laid out for SIMD.
struct PreparedView {
  explicit PreparedView(const DepthView& frame);

  DepthView view;
  /// Holds the centres of the blocks whose voxels all project into the image.
  Frustum wholly_inside;
  alignas(64) float column_offsets[3][kSliceVoxels]{};
  float slice_offsets[3][kBlockSide]{};
};

/// Applies the frames whose bits are set in `block.frames`, by their rule.
void updateBlock(const PreparedView* frames, Pass pass, StoredBlock& block, BlockStore& store);

/// Fills `view.sensor.pixels` on all threads, if the view is `by_sensor`.
void makeSensorPixels(const DepthView& view);

}  // namespace tsdf
