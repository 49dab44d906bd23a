#pragma once

#include <array>
#include <optional>

#include "tsdf/options.h"
#include "volume/frames/pose.h"

namespace tsdf {

constexpr std::array<std::string_view, 8> namesOf(CameraAxes /*tag*/) {
  return {"opencv", "opengl", "ros", "ned", "pytorch3d", "llff", "unity", "unreal"};
}

/// Takes points from OpenCV's camera axes to those given.
constexpr Pose axesFromOpenCv(CameraAxes axes) {
  constexpr Double3 kRight{1, 0, 0};
  constexpr Double3 kLeft{-1, 0, 0};
  constexpr Double3 kDown{0, 1, 0};
  constexpr Double3 kUp{0, -1, 0};
  constexpr Double3 kForward{0, 0, 1};
  constexpr Double3 kBackward{0, 0, -1};
  constexpr Mat3<double> kRows[] = {
      {kRight, kDown, kForward},   // OpenCV
      {kRight, kUp, kBackward},    // OpenGL
      {kForward, kLeft, kUp},      // ROS
      {kForward, kRight, kDown},   // NED
      {kLeft, kUp, kForward},      // PyTorch3D
      {kDown, kRight, kBackward},  // LLFF
      {kRight, kUp, kForward},     // Unity
      {kForward, kRight, kUp},     // Unreal
  };
  return {kRows[static_cast<size_t>(axes)], {}};
}

constexpr Pose kOpenGlFromOpenCv = axesFromOpenCv(CameraAxes::kOpenGl);

/// A left-handed world is mirrored in one level axis, or the model would be a mirror image.
constexpr Pose mirroredIfLeftHanded(CameraAxes axes, const Pose& pose) {
  const auto& [rows, at_m] = pose;
  if (axes == CameraAxes::kUnity) return {{rows.x, rows.y, -rows.z}, {at_m.x, at_m.y, -at_m.z}};
  if (axes == CameraAxes::kUnreal) return {{rows.x, -rows.y, rows.z}, {at_m.x, -at_m.y, at_m.z}};
  return pose;
}

/// How the poses in a file become those of the sensor.
struct Mounting {
  /// The length of the poses' unit.
  double metres_per_unit = 1;
  /// The sensor's pose on the body, in the axes below.
  Pose extrinsic;
  CameraAxes axes = CameraAxes::kOpenCv;
  /// KITTI's poses are those of a camera, which this takes the scanner's points to.
  std::optional<Pose> camera_from_scanner{};

  [[nodiscard]] Pose worldFromSensor(Pose world_from_body) const {
    world_from_body.translation_m = world_from_body.translation_m * metres_per_unit;
    return mirroredIfLeftHanded(axes, world_from_body * bodyFromSensor());
  }

  /// The inverse of worldFromSensor().
  [[nodiscard]] Pose asListed(const Pose& world_from_sensor) const {
    Pose listed = mirroredIfLeftHanded(axes, world_from_sensor) * bodyFromSensor().inverse();
    listed.translation_m = listed.translation_m / metres_per_unit;
    return listed;
  }

  [[nodiscard]] Pose bodyFromSensor() const {
    return axes == CameraAxes::kOpenCv ? extrinsic : extrinsic * axesFromOpenCv(axes);
  }
};

}  // namespace tsdf
