#pragma once

// Poses that were tracked or refined. They take the form of a pose file of the dataset, with its
// axes, unit and extrinsic, so that fusing with that file gives the same bits.

#include "base/outputs.h"
#include "io/datasets/dataset.h"
#include "sensor/trajectory.h"

namespace tsdf {

/// Poses that were found are rounded, so that quaternions hold them exactly. Given ones stay as
/// they are.
enum class PoseOrigin : uint8_t { kGiven, kFound };

/// One line for each of the dataset's frames, from the sensor's pose or from none.
PoseList asPoseFile(const Dataset& dataset, std::span<const std::optional<Pose>> world_from_sensors,
                    PoseOrigin origin);

/// The path that reading these poses from a file would give.
SensorPath pathOfPoses(PoseList pose_file, const Dataset& dataset);

/// Throws InputError for a name that promises another format.
Output poseOutput(const Path& path);

/// Writes TUM lines for .tum, 12 numbers a line for .kitti, and otherwise 16. A frame with no pose
/// gets NaN, or in TUM's form no line.
void writePoseFile(const Path& path, const PoseList& pose_file, const Dataset& dataset);

}  // namespace tsdf
