// TUM RGB-D: depth.txt, rgb.txt and groundtruth.txt, three streams with times of their own.

#include <algorithm>

#include "io/layouts/layouts.h"

namespace tsdf {
namespace {

/// The benchmark recommends these intrinsics for all its cameras, as depth is registered to colour.
constexpr Camera kRecommended{{525, 525, 319.5, 239.5}, 640, 480};
/// Colour pairs with depth within this time, which is a little over one frame at 30 Hz.
constexpr double kMaxColorDelayS = 0.04;

TimedFiles readList(const Path& list) {
  const Table table(list);
  TimedFiles files;
  for (const Table::Row& row : table.rows()) {
    table.requireFields(row, 2, SIZE_MAX, "a time and a file name");

    files.emplace(inSeconds(table.time(row, 0)), listedFile(list.parent_path(), row.rest(1)));
  }
  return files;
}

}  // namespace

std::optional<Dataset> readTum(const Path& path, const DatasetOptions& options) {
  const Folder root(path);
  const Path depth_list = root.find("depth.txt");
  if (depth_list.empty()) return std::nullopt;

  Dataset dataset;
  dataset.units_per_m = 5000;
  const Camera camera = chooseCamera(options, findCameraFile(root), kRecommended, dataset);
  const Path color_list = root.find("rgb.txt");
  const TimedFiles colors = color_list.empty() ? TimedFiles() : readList(color_list);
  for (const auto& [time_s, depth] : readList(depth_list)) {
    FrameSource& frame = dataset.frames.emplace_back();
    frame.file = depth;
    const DelayedFile photo = nearestInTime(colors, time_s, kMaxColorDelayS);
    frame.color = photo.path;
    frame.color_delay_s = photo.delay_s;
    frame.time_s = time_s;
    frame.camera = camera;
  }
  std::vector<Path> photos;
  for (const auto& [time_s, photo] : colors) photos.push_back(photo);
  if (!options.color && !options.no_color) noteUnusedFiles(dataset, photos, &FrameSource::color);
  pairWithPoseFile(dataset, root.find("groundtruth.txt"),
                   concat(path, ": groundtruth.txt, with the poses, is missing."), options);
  return dataset;
}

}  // namespace tsdf
