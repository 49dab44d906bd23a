#pragma once

#include "slam/downsampled_frame.h"
#include "volume/map/map.h"

namespace tsdf {

/// The size of the downsampled frames of images that refining needs.
constexpr double kRefiningPixels = 160 * 120;

/// Gives the downsampled frames of `count` frames from `first` on, which are the same each time.
using DownsampledSource =
    std::function<std::vector<std::shared_ptr<const DownsampledFrame>>(size_t first, size_t count)>;

struct Refinement {
  std::vector<Pose> poses;
  /// The mean Fit::score of all frames in the finest map, with the given poses and with these.
  double score_before = 0;
  double score_after = 0;
  int passes_kept = 0;
  int passes_undone = 0;
};

/// Improves poses by taking a part of the frames out of a map, aligning them to the rest and
/// putting them back. A pass that makes the views agree no better is undone. The world stays that
/// of `given`. `progress` is told the passes done and their greatest number; it may throw.
Refinement refinePoses(std::span<const Pose> given, const DownsampledSource& downsampled_frames,
                       const MapOptions& options,
                       const std::function<void(size_t, size_t)>& progress);

}  // namespace tsdf
