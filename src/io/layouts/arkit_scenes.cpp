// ARKitScenes: lowres_depth/, lowres_wide/, confidence/ and lowres_wide_intrinsics/, whose files
// are named VIDEO_TIME, and lowres_wide.traj with fewer poses than frames.

#include "io/layouts/layouts.h"

namespace tsdf {
namespace {

/// The sine and cosine come from series, since libm's last bits differ between machines.
Quaternion fromAxisAngle(Double3 turn_rad) {
  const double half_squared = dot(turn_rad, turn_rad) / 4;
  double cosine = 1;
  double sine_by_angle = 1;
  for (int even = 40; even > 0; even -= 2) {
    cosine = 1 - cosine * half_squared / (even * (even - 1));
    sine_by_angle = 1 - sine_by_angle * half_squared / (even * (even + 1));
  }
  return {cosine, turn_rad * (sine_by_angle / 2)};
}

PoseList readTraj(const Table& table) {
  PoseList trajectory{table.name(), {}};
  for (const Table::Row& row : table.rows()) {
    table.requireFields(row, 7, 7, "a time, a rotation as rx ry rz, and tx ty tz");
    const std::vector<double> n = table.numbers(row);

    ListedPose& listed = trajectory.poses.emplace_back(poseFromQuaternion(
        {n[4], n[5], n[6]}, fromAxisAngle({n[1], n[2], n[3]}), table.where(row)));
    listed.pose = listed.pose.inverse();
    listed.time_s = table.time(row, 0);
  }
  return trajectory;
}

}  // namespace

std::optional<Dataset> readArkitScenes(const Path& path, const DatasetOptions& options) {
  Folder root(path);
  // The detection subset keeps everything in VIDEO_frames.
  for (const Path& inner : root.folders()) {
    if (lowerCase(toText(inner)).ends_with("_frames") && root.find("lowres_depth").empty())
      root = Folder(inner);
  }
  const std::vector<Path> images = Folder(root.find("lowres_depth")).filesEnding({".png"});
  if (images.empty()) return std::nullopt;

  const Path cameras = root.find("lowres_wide_intrinsics");
  const Path poses = root.find("lowres_wide.traj");

  Dataset dataset;
  dataset.path = path;
  const bool per_frame = !options.intrinsics && !cameras.empty();
  addFrames(dataset, images, per_frame ? Camera{} : chooseCamera(options, {}, {}, dataset));
  if (options.poses || poses.empty()) {
    pairWithPoseFile(dataset, {},
                     concat(root.path(), ": lowres_wide.traj, with the poses, is missing."),
                     options);
  } else {
    pairWithPoses(dataset, readTraj(Table(poses)), options);
  }
  if (per_frame) attachCameras(dataset, cameras, options, CameraGaps::kSkipFrame);
  dataset.has_confidence_levels = true;
  attachOwnConfidence(dataset, root.find("confidence"), options);
  if (!options.color) attachColors(dataset, imagesIn(Folder(root.find("lowres_wide"))));
  return dataset;
}

}  // namespace tsdf
