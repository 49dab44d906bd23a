#pragma once

#include "io/datasets/dataset.h"

namespace tsdf {

/// Reads one sensor of a ROS recording. Returns nothing if the path is no recording.
std::optional<Dataset> readRosRecording(const Path& path, const DatasetOptions& options);

}  // namespace tsdf
