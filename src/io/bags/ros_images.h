#pragma once

// sensor_msgs/Image and CompressedImage. Each function reads what follows the message's header.

#include "io/bags/message_reader.h"
#include "sensor/image.h"

namespace tsdf {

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

}  // namespace tsdf
