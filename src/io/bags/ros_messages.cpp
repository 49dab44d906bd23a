#include "io/bags/ros_messages.h"

namespace tsdf {

std::string readFrameName(MessageReader& in) {
  const std::string name = in.getText();
  return name.starts_with('/') ? name.substr(1) : name;
}

RosHeader readRosHeader(MessageReader& in) {
  // Only ROS 1 has a sequence number.
  if (!in.isCdr()) in.get<uint32_t>();
  const auto seconds = in.get<uint32_t>();
  const auto nanoseconds = in.get<uint32_t>();
  return {seconds + nanoseconds / 1e9, readFrameName(in)};
}

std::optional<Pose> readRosPose(MessageReader& in) {
  const auto [x, y, z, qx, qy, qz, qw] = in.getDoubles<7>();
  const Quaternion rotation{qw, {qx, qy, qz}};
  if (!std::isfinite(x + y + z) || !(std::fabs(rotation.norm() - 1) <= 0.05)) return std::nullopt;
  return Pose{rotation.rotation(), {x, y, z}};
}

CameraInfo readCameraInfo(MessageReader& in) {
  CameraInfo info;
  info.height = in.get<uint32_t>();
  info.width = in.get<uint32_t>();
  info.distortion_model = in.getText();
  for (auto left = in.get<uint32_t>(); left > 0; --left)
    info.distortion.push_back(in.get<double>());
  info.k = in.getDoubles<9>();
  info.r = in.getDoubles<9>();
  info.p = in.getDoubles<12>();
  for (uint32_t& number : info.binning) number = in.get<uint32_t>();
  for (uint32_t& number : info.region) number = in.get<uint32_t>();
  return info;
}

}  // namespace tsdf
