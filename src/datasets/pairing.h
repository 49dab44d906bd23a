#pragma once

#include "datasets/dataset.h"
#include "datasets/trajectory.h"

namespace tsdf {

/// A lost pose makes the frame one to skip.
void setPose(FrameSource& frame, const ListedPose& pose);

/// Gives each frame its pose, and notes how they were paired: by time where both have times, else
/// in order, or where the counts differ by the number in the file's name. Throws InputError where
/// that is ambiguous.
void pairWithPoses(Dataset& dataset, const Trajectory& trajectory, const DatasetOptions& options);

}  // namespace tsdf
