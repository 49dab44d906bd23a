#pragma once

#include "io/recordings/recording.h"

namespace tsdf {

/// What a CameraInfo means for one topic. The same message serves raw and rectified images.
struct RecordedCamera {
  /// `camera_info` and `where`, with which errors start, must outlive this.
  RecordedCamera(const CameraInfo& camera_info, const RecordedTopic& images,
                 const std::string& where);

  /// Throws InputError if the camera is not calibrated, or its lens is not known.
  [[nodiscard]] Camera camera() const;
  /// Which matrices camera() takes, and why.
  [[nodiscard]] std::string reading() const;
  /// Whether P describes the images.
  [[nodiscard]] bool isRectified() const { return why_rectified_ != nullptr; }
  /// The rotation from the rectified axes to those of these images.
  [[nodiscard]] Pose turnFromRectified() const;

 private:
  const CameraInfo& info_;
  const std::string& where_;
  const char* why_rectified_ = nullptr;
};

/// Where P puts the camera, in the rectified axes of its stereo pair's first camera.
Double3 baselineOf(const CameraInfo& info);

}  // namespace tsdf
