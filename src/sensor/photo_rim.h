#pragma once

// Undistorting, registering or padding a photo leaves a black rim, which shows nothing of the
// scene.

#include <optional>
#include <span>
#include <vector>

#include "sensor/image.h"

namespace tsdf {

/// The pixels along the border that are black in every photo of a camera, with a margin.
struct PhotoRim {
  /// Pixels that follow one another, by rows.
  struct Run {
    uint32_t first;
    uint32_t count;
  };

  int width = 0;
  int height = 0;
  std::vector<Run> runs;

  [[nodiscard]] double share() const;
  /// Makes the rim's pixels no colour. A photo of another size stays as it is.
  void removeFrom(Image& photo) const;
};

/// Gives the pixels with no colour the levels of the nearest toward the middle, and leaves their
/// alpha at 0. Filters then find no black edge to blur in, or to take for detail.
void extendColorsOutward(Image& photo);

/// Finds the rim in some photos that show different things.
class RimFinder {
 public:
  /// Returns false once there can be no rim, which the first photo mostly shows.
  bool add(const Image& photo);
  /// `read_pixels` are those that some readings of the depth fall on, with -1 for none. A black
  /// background has no readings, and is no rim.
  [[nodiscard]] std::optional<PhotoRim> rim(std::span<const int> read_pixels) const;

 private:
  int width_ = 0;
  int height_ = 0;
  int photos_ = 0;
  /// For each pixel, the sum of its three channels over all photos.
  std::vector<uint32_t> sums_;
};

}  // namespace tsdf
