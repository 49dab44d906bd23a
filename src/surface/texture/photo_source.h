#pragma once

#include <optional>

#include "base/interface.h"
#include "sensor/image.h"
#include "volume/frames/depth_frame.h"

namespace tsdf {

/// A colour image from a pinhole camera.
struct PosedPhoto {
  /// Four 8-bit channels. Alpha is 0 where the lens saw nothing.
  Image colors;
  Intrinsics intrinsics;
  Pose world_from_camera;

  /// What a depth camera measured at that moment, if there was one. It points into `depth_pixels`.
  std::optional<DepthFrame> depth;
  Image depth_pixels;
  /// Whether a mask took readings away. What has none must then colour nothing.
  bool is_masked = false;
};

/// The photos of a scene, in the order in which they were taken. Each may be read many times, and
/// from any thread.
class PhotoSource : public Interface {
 public:
  /// Where each photo was taken.
  [[nodiscard]] virtual std::vector<Pose> poses() const = 0;
  /// Whether reading is quick only in order, as from a video.
  [[nodiscard]] virtual bool isSequential() const { return false; }
  /// Returns false for a photo that is to be skipped. `photo` keeps its memory between calls.
  virtual bool read(size_t number, PosedPhoto& photo) const = 0;
};

}  // namespace tsdf
