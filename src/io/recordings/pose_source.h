#pragma once

#include "io/recordings/recorded_sensor.h"

namespace tsdf {

/// The chain of poses from one sensor to the world, and where it came from.
struct PoseSource {
  explicit PoseSource(double max_gap_s) : chain(max_gap_s) {}

  PoseChain chain;
  std::string world;
  std::string note;
  /// Null unless a part of the chain is from a topic of poses.
  const RecordedTopic* pose_topic = nullptr;
  /// Whether the clouds' own frame is a world, so that the chain only says where the sensor was.
  bool points_are_in_world = false;
  /// The part of the chain that ends in that frame, if the points go on to another world.
  std::optional<PoseChain> chain_in_cloud_frame;
};

/// Looks in a file, tf and the topics. Returns nothing if none moves the sensor, and throws
/// InputError if the choice is in doubt.
std::optional<PoseSource> findPoseSource(const RecordedSensor& sensor,
                                         const DatasetOptions& options);
/// A sentence on why findPoseSource() found nothing.
Message lackOfPoses(const RecordedSensor& sensor, const DatasetOptions& options);

}  // namespace tsdf
