// ICL-NUIM as PNG: depth/N.png, rgb/N.png and a .gt.freiburg file whose times are the numbers N.

#include "io/layouts/layouts.h"

namespace tsdf {
namespace {

/// The poses are for a camera whose y is up, hence the negative fy.
constexpr Camera kIclNuimCamera{{481.2, -480, 319.5, 239.5}, 640, 480};

}  // namespace

std::optional<Dataset> readIclNuim(const Path& path, const DatasetOptions& options) {
  const Folder root(path);
  const std::vector<Path> found = root.filesEnding({".freiburg"});
  if (found.empty() && extensionOf(options.poses.value_or(Path())) != ".freiburg")
    return std::nullopt;

  Dataset dataset;
  dataset.units_per_m = 5000;
  addFrames(dataset, Folder(root.find("depth")).filesEnding({".png"}),
            chooseCamera(options, findCameraFile(root), kIclNuimCamera, dataset));
  for (FrameSource& frame : dataset.frames) frame.time_s = numberInName(frame.file);
  const Path poses = options.poses ? *options.poses : theOnly(found, "pose files", "poses");
  pairWithPoses(dataset, readTrajectory(poses), options);
  for (FrameSource& frame : dataset.frames) {
    if (!frame.why_no_pose.empty())
      frame.why_no_pose = concat(poses.filename(), " has none with its number");
  }
  attachUsualColors(dataset, root, options);
  return dataset;
}

}  // namespace tsdf
