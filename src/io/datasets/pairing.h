#pragma once

#include "io/datasets/dataset.h"
#include "io/datasets/folder.h"
#include "sensor/trajectory.h"

namespace tsdf {

/// Returns the pose with --quaternion-order and --invert-poses applied.
ListedPose applyPoseOptions(ListedPose listed, const DatasetOptions& options);

/// Gives a frame the pose in its own file, `name` in `folder`.
void readPoseOf(FrameSource& frame, const Folder& folder, const std::string& name,
                const DatasetOptions& options);

/// For a dataset with no poses. Unless they are to be tracked, it throws InputError that starts
/// with the sentence `lack`.
void goWithoutPoses(Dataset& dataset, const Message& lack, const DatasetOptions& options);
/// Pairs with the poses of the option, or else of `file`, or if that is empty goes without.
void pairWithPoseFile(Dataset& dataset, const Path& file, const Message& lack,
                      const DatasetOptions& options);

/// Gives a frame its pose. If tracking was lost there, the frame is marked to be skipped.
void setPose(FrameSource& frame, const ListedPose& pose);

/// Gives each frame its pose as meant, and notes how they were paired: by time where both have
/// times, else in order, or where the counts differ by the number in the file's name. Throws
/// InputError where that is ambiguous.
void pairWithPoses(Dataset& dataset, PoseList trajectory, const DatasetOptions& options);

}  // namespace tsdf
