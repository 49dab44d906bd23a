// Stray Scanner: depth/N.png, confidence/N.png, rgb.mp4, odometry.csv and camera_matrix.csv.

#include "io/image/video_file.h"
#include "io/layouts/layouts.h"

namespace tsdf {
namespace {

/// The intrinsics are those of the video, which shows the same view as the depth.
Camera ofVideo(const Intrinsics& intrinsics) { return {intrinsics, 1920, 1440, {}, true}; }

/// The columns are read by their places, so a heading must be the app's own.
void requireUsualHeading(const Table& table) {
  for (const Table::Remark& remark : table.remarks()) {
    std::string names = lowerCase(remark.text);
    std::erase_if(names, [](char letter) { return letter < 'a' || letter > 'z'; });
    if (names.find("qw") == std::string::npos || names.starts_with("timestampframexyzqxqyqzqw"))
      continue;
    throw InputError(
        concat(table.name(), ", line ", remark.line, ": the heading '", remark.text.substr(0, 240),
               "' is not Stray Scanner's. Start it with timestamp, frame, x, y, z, qx, "
               "qy, qz, qw, and put the columns in that order."));
  }
}

void readOdometry(const Table& table, const DatasetOptions& options, Dataset& dataset) {
  requireUsualHeading(table);
  std::map<double, const Table::Row*> by_number;
  for (const Table::Row& row : table.rows()) {
    table.requireFields(row, 9, SIZE_MAX, "timestamp, frame, x, y, z, qx, qy, qz, qw");
    if (const double number = table.number(row, 1); number >= 0) by_number[number] = &row;
  }
  std::map<double, const Table::Row*> unused = by_number;
  for (FrameSource& frame : dataset.frames) {
    const auto found =
        by_number.find(static_cast<double>(numberInName(frame.file).value_or(UINT64_MAX)));
    if (found == by_number.end()) {
      frame.why_no_pose = "odometry.csv has no line for it";
      continue;
    }
    unused.erase(found->first);
    const Table::Row& row = *found->second;
    const auto n = [&](size_t field) { return table.number(row, field); };
    frame.time_s = n(0);
    if (!options.poses) {
      setPose(frame,
              applyPoseOptions(poseFromQuaternion({n(2), n(3), n(4)}, {n(8), {n(5), n(6), n(7)}},
                                                  table.where(row)),
                               options));
    }
    // Newer exports list intrinsics for each frame, since they change with the focus.
    if (options.intrinsics || row.fields.size() < 13 || row.fields[9].empty()) continue;
    frame.camera = ofVideo({n(9), n(10), n(11), n(12)});
    requireValid(frame.camera.intrinsics, table.where(row));
  }
  std::vector<std::string> names;
  names.reserve(unused.size());
  for (const auto& [number, row] : unused) names.push_back("frame " + row->fields[1]);
  noteLackOfDepth(dataset, names, "pose");
}

}  // namespace

std::optional<Dataset> readStrayScanner(const Path& path, const DatasetOptions& options) {
  const Folder root(path);
  const Path odometry = root.find("odometry.csv");
  const Path intrinsics = root.find("camera_matrix.csv");
  if (intrinsics.empty() || (odometry.empty() && root.find("rgb.mp4").empty())) return std::nullopt;

  Dataset dataset;
  const Camera camera = chooseCamera(options, intrinsics, std::nullopt, dataset);
  addFrames(dataset, depthImagesIn(Folder(root.find("depth"))),
            options.intrinsics ? camera : ofVideo(camera.intrinsics));
  if (!odometry.empty()) readOdometry(Table(odometry), options, dataset);
  if (options.poses || odometry.empty())
    pairWithPoseFile(dataset, {}, concat(path, ": odometry.csv, with the poses, is missing."),
                     options);
  dataset.has_confidence_levels = true;
  attachOwnConfidence(dataset, root.find("confidence"), options);
  const Path video = root.find("rgb.mp4");
  if (video.empty() || options.color) {
    attachUsualColors(dataset, root, options);
    return dataset;
  }
  dataset.video = std::make_shared<VideoFile>(video);
  for (FrameSource& frame : dataset.frames) {
    frame.video_frame = numberInName(frame.file);
    if (frame.video_frame) frame.color = video;
  }
  return dataset;
}

}  // namespace tsdf
