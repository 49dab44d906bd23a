#pragma once

#include "io/text/table.h"
#include "sensor/trajectory.h"

namespace tsdf {

/// Reads any of the forms that docs/datasets.md lists, or a folder with one file for each pose.
PoseList readTrajectory(const Path& path);
PoseList parseTrajectory(const Table& table);

/// Reads a file that holds one pose.
ListedPose readPose(const Path& file);

}  // namespace tsdf
