#pragma once

// The standard messages that say where and when. Each function reads on from where the reader is.

#include "io/bags/message_reader.h"
#include "volume/frames/pose.h"

namespace tsdf {

struct RosHeader {
  double time_s = 0;
  std::string frame;
};

/// tf2 ignores a slash at the start of a frame's name, and so do these.
RosHeader readRosHeader(MessageReader& in);
std::string readFrameName(MessageReader& in);

/// Reads a Pose or a Transform. Returns nothing unless it is finite, with a quaternion of length 1.
std::optional<Pose> readRosPose(MessageReader& in);

/// A sensor_msgs/CameraInfo.
struct CameraInfo {
  uint32_t width = 0;
  uint32_t height = 0;
  std::string distortion_model;
  std::vector<double> distortion;
  /// The cameras of raw and of rectified images, by rows.
  std::array<double, 9> k{};
  std::array<double, 12> p{};
  /// The rotation from the raw camera's axes to the rectified one's, by rows.
  std::array<double, 9> r{};
  /// How many of the sensor's columns and rows make one pixel. 0 means 1.
  std::array<uint32_t, 2> binning{};
  /// The part of the sensor that the images show: x, y, height and width. All 0 for the whole.
  std::array<uint32_t, 4> region{};

  friend bool operator==(const CameraInfo&, const CameraInfo&) = default;
};

/// Reads what follows the header.
CameraInfo readCameraInfo(MessageReader& in);

}  // namespace tsdf
