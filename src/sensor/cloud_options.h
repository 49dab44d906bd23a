#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "rules/vec3.h"
#include "tsdf/options.h"

namespace tsdf {

constexpr std::array<std::string_view, 3> namesOf(CloudFrame /*tag*/) {
  return {"sensor", "world", "viewpoint"};
}

/// How a dataset's clouds are to be understood.
struct CloudOptions {
  /// The default is kSensor, unless a file makes that doubtful.
  std::optional<CloudFrame> frame;
  /// Both are in the cloud's own coordinates.
  std::optional<Double3> sensor_position_m;
  std::optional<Double3> view_direction;
  bool deskew = false;
  bool has_poses = false;

  /// Whether the points are as the sensor gave them, so that the poses alone place them.
  [[nodiscard]] bool areInSensorFrame() const {
    return frame.value_or(CloudFrame::kSensor) == CloudFrame::kSensor && !sensor_position_m;
  }
};

}  // namespace tsdf
