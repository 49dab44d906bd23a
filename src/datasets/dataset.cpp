#include "datasets/dataset.h"

#include "datasets/folder.h"
#include "datasets/layouts.h"
#include "datasets/pose_file.h"
#include "io/file.h"
#include "io/text_file.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

struct Layout {
  const char* name;
  const char* needs;
  std::optional<Dataset> (*read)(const Path&, const DatasetOptions&);
};

constexpr Layout kLayouts[] = {
    {"7-Scenes", "frame-*.depth.png, or seq-* folders of them", readSevenScenes},
    {"TUM RGB-D", "depth.txt", readTum},
    {"KITTI", "velodyne/*.bin, calib.txt and poses", readKitti},
    {"Stanford range scans", "a .conf file beside *.ply", readStanford},
    {"folder of clouds", "*.pcd, *.ply or *.bin, there or in scans/, and poses", readCloudFolder},
    {"single cloud", "a .pcd, .ply or .bin file", readSingleCloud},
};

void applyExtrinsic(const std::string& text, Dataset& dataset) {
  const Trajectory given = isNumberList(text) ? parseTrajectory(Table(text, "--extrinsic"))
                                              : readTrajectory(pathOf(text));
  if (given.poses.size() != 1 || !given.poses[0].valid) {
    throw InputError(
        given.name +
        ": an extrinsic is one finite pose. Give a 4x4 matrix, or tx,ty,tz,qx,qy,qz,qw.");
  }
  dataset.body_from_sensor = given.poses[0].pose;
  for (FrameSource& frame : dataset.frames)
    frame.world_from_sensor = frame.world_from_sensor * dataset.body_from_sensor;
}

[[noreturn]] void refuse(const Path& path) {
  std::string message =
      concat(path, ": no known layout. ", describeContent(path), "\nA layout needs:");
  for (const Layout& layout : kLayouts) message += concat("\n  ", layout.name, ": ", layout.needs);
  throw InputError(message);
}

}  // namespace

Dataset openDataset(const Path& path, const DatasetOptions& options) {
  if (std::error_code error; !std::filesystem::exists(path, error)) {
    throw InputError(concat(path, ": no such dataset or command. Check the path, or see --help."));
  }
  for (const Layout& layout : kLayouts) {
    std::optional<Dataset> dataset = layout.read(path, options);
    if (!dataset) continue;
    if (dataset->frames.empty()) {
      throw InputError(concat(path, ": this ", layout.name,
                              " dataset lists no frames. Copy or download it again."));
    }
    dataset->path = path;
    dataset->layout = layout.name;
    dataset->units_per_m = options.depth_scale.value_or(dataset->units_per_m);
    if (options.extrinsic) applyExtrinsic(*options.extrinsic, *dataset);
    return *std::move(dataset);
  }
  refuse(path);
}

}  // namespace tsdf
