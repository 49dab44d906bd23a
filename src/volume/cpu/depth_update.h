#pragma once

#include "rules/block_search.h"
#include "volume/cpu/block_store.h"

namespace tsdf {

/// A frame with the terms that are the same for every block, laid out for SIMD.
struct PreparedView {
  /// `colored` says whether any frame of the batch adds colours. `room` has wordsFor() them.
  PreparedView(const DepthView& frame, uint32_t* room, bool colored);

  static size_t wordsFor(const DepthView& frame, bool colored) {
    return (colored ? 2 : size_t{frame.by_sensor}) * pixelCount(frame);
  }

  /// Fills any `pairs`. That overwrites the SensorPixels, so they must have been searched.
  void pairWithColors() const;

  DepthView view;
  /// What the voxels read: the pairs, or else the SensorPixels, or else the stored depths.
  const void* image;
  /// In a batch with colours, each pixel's reading and then its colour, so that one load has both.
  uint32_t* pairs;
  /// Holds the centres of the blocks whose voxels all project into the image.
  Frustum wholly_inside;
  alignas(64) float column_offsets[3][kSliceVoxels]{};
  float slice_offsets[3][kBlockSide]{};
};

/// Applies the frames whose bits are set in each block's `frames`, and clears those. It stops after
/// the block that fills the store. The frames must agree on their type of depth.
void updateBlocks(const PreparedView* frames, Pass pass, std::span<StoredBlock* const> blocks,
                  BlockStore& store);

/// Fills `view.sensor.pixels` on all threads, if the view is `by_sensor`.
void makeSensorPixels(const DepthView& view);

}  // namespace tsdf
