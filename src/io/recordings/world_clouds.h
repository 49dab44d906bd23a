#pragma once

// Odometry and SLAM programs publish clouds that are in a world frame already. A surface's front
// is the side that the sensor saw, so something else must say where that was.

#include "io/recordings/recorded_sensor.h"

namespace tsdf {

/// Whether the name or the place of the sensor's frame shows that it rides on a robot.
bool ridesOnRobot(const RecordedSensor& sensor);

/// The frame in tf that carries the sensor through the frame of its clouds, if that is a world.
std::optional<std::string> carrierInTf(const RecordedSensor& sensor);

/// A frame that travels further within the clouds' frame than that does itself. Its name does not
/// tell whether it carries the sensor or is only seen by it.
std::optional<std::string> doubtfulCarrierInTf(const RecordedSensor& sensor);

/// The frame of the one LiDAR that tf mounts on `body`, or else `body`.
std::string lidarOn(const RecordedSensor& sensor, const std::string& body);

/// Reads as `files` does, and moves the clouds that have a transform here.
std::shared_ptr<const FrameFiles> withCloudsMoved(std::shared_ptr<const FrameFiles> files,
                                                  std::map<Path, Pose> world_from_clouds);

}  // namespace tsdf
