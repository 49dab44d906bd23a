#pragma once

// The RealSense SDK's .db3 files describe the device in std_msgs/String messages, most of them as
// "name=value;name=value". Each function reads one message.

#include "io/bags/ros_messages.h"

namespace tsdf {

/// The length of one step of depth, from the option's topic.
double readRealSenseDepthUnitM(MessageReader& in);
/// The same from a frame's metadata, if that has it.
std::optional<double> readRealSenseFrameUnitM(MessageReader& in);
CameraInfo readRealSenseCamera(MessageReader& in);
/// The transform from the device's reference to one of its streams.
Pose readRealSenseExtrinsic(MessageReader& in);

}  // namespace tsdf
