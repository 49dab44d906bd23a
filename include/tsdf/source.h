#pragma once

// Frames from a sensor or a reader of your own, through tracking and fusing. Link tsdf::pipeline.

#include <optional>
#include <variant>

#include "tsdf/pipeline.h"

namespace tsdf {

using SourceFrame = std::variant<DepthImage, PointCloud>;

/// Yields frames in the order of their times. It is read once, by one thread at a time.
class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  /// The next frame, or nothing at the end. It may wait for a sensor. The frame's arrays must stay
  /// as they are until the next call. What it throws comes out of fuse().
  virtual std::optional<SourceFrame> next() = 0;
  /// The count of all frames, or 0 if it is not known. It serves only to show progress.
  [[nodiscard]] virtual std::size_t size() const { return 0; }
};

/// Fuses each frame as it comes. `voxel_size_m` must be set.
///
/// With `track`, the first frame that is not lost keeps its pose, and the others get theirs from
/// tracking. Clouds whose points have times are then de-skewed by the motion that was found.
///
/// Frames bring their own cameras and poses, so the only other input options that apply are
/// `min_depth_m`, `max_depth_m`, `no_color`, `drop_edges` and `noise_m`. The rest are refused, as
/// are `carve` and `save_poses`. The result has no photos for a texture.
[[nodiscard]] FusedDatasets fuse(Source& source, FuseOptions options,
                                 const RunObserver& observer = {});

/// Gives any frame at any time, and the same each time, as a reader of files can. Its frames are
/// all images or all clouds, in host memory, and have one range.
class IndexedSource {
 public:
  IndexedSource() = default;
  IndexedSource(const IndexedSource&) = delete;
  IndexedSource& operator=(const IndexedSource&) = delete;
  virtual ~IndexedSource() = default;

  [[nodiscard]] virtual std::size_t size() const = 0;
  /// It is called by one thread at a time, but not always the same. The frame's arrays must stay as
  /// they are until the next call. What it throws comes out of fuse().
  virtual SourceFrame at(std::size_t index) = 0;
};

/// Fuses the frames as those of a dataset. So `voxel_size_m` has a default, and `frames`, `refine`,
/// `carve` and `save_poses` apply too. The result's `frames` read from the source for a texture, so
/// it must outlive that use.
[[nodiscard]] FusedDatasets fuse(IndexedSource& source, FuseOptions options = {},
                                 const RunObserver& observer = {});

}  // namespace tsdf
