#pragma once

// The messages that are understood. Each function reads on from where the reader is.

#include "io/bags/message_reader.h"
#include "io/geometry/cloud_file.h"
#include "sensor/image.h"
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

/// Reads what follows the header of a sensor_msgs/PointCloud2. Its fields mean what a PCD file's
/// do.
void readRosCloud(MessageReader& in, Cloud& cloud);

/// Whether the type is the CustomMsg of one of Livox's drivers, which all lay it out alike.
bool isLivoxCloud(std::string_view type);
/// Reads what follows its header. The points' times are seconds from the first one's.
void readLivoxCloud(MessageReader& in, Cloud& cloud);

// sensor_msgs/Image and CompressedImage. Each function reads what follows the message's header.

/// What an image's encoding allows it to be.
enum class PixelKind : uint8_t { kOther, kIntegerDepth, kFloatDepth, kColor };

struct ImageForm {
  /// An Image's encoding, such as "16UC1", or a CompressedImage's format.
  std::string encoding;
  PixelKind pixels = PixelKind::kOther;
};

/// A CompressedImage's format is free text, so its content decides wherever that can.
ImageForm readImageForm(MessageReader& in, bool is_compressed);

/// Gives what readImageFile() gives for the role, which is depth or colour.
void readRosImage(MessageReader& in, bool is_compressed, ImageRole role, Image& image);

// The RealSense SDK's .db3 files describe the device in std_msgs/String messages, most of them as
// "name=value;name=value". Each function reads one message.

/// The length of one step of depth, from the option's topic.
double readRealSenseDepthUnitM(MessageReader& in);
/// The same from a frame's metadata, if that has it.
std::optional<double> readRealSenseFrameUnitM(MessageReader& in);
CameraInfo readRealSenseCamera(MessageReader& in);
/// The transform from the device's reference to one of its streams.
Pose readRealSenseExtrinsic(MessageReader& in);

}  // namespace tsdf
