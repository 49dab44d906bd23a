// A ScanNet export: depth/N.png, color/N.jpg, pose/N.txt and intrinsic/.

#include "datasets/layouts/layouts.h"

namespace tsdf {
namespace {

constexpr int kColorWidth = 1296;
constexpr int kColorHeight = 968;

/// Exporters often shrink the colour images, and leave their intrinsics as they were.
Camera readColorCamera(const Path& file) {
  const Camera camera = readCamera(file);
  if (std::fabs(camera.intrinsics.cx / kColorWidth - 0.5) > 0.05) return camera;
  return {camera.intrinsics, kColorWidth, kColorHeight, {}, true};
}

}  // namespace

std::optional<Dataset> readScanNet(const Path& path, const DatasetOptions& options) {
  const Folder root(path);
  const Folder calibration(root.find("intrinsic"));
  const Path intrinsics = calibration.find("intrinsic_depth.txt");
  if (intrinsics.empty()) return std::nullopt;

  Dataset dataset;
  addFrames(dataset, depthImagesIn(Folder(root.find("depth"))),
            chooseCamera(options, intrinsics, std::nullopt, dataset));
  if (options.poses) {
    pairWithPoses(dataset, readTrajectory(*options.poses), options);
  } else {
    const Folder poses(root.find("pose"));
    for (FrameSource& frame : dataset.frames)
      readPoseOf(frame, poses, concat(frame.file.stem(), ".txt"), options);
  }
  attachUsualColors(dataset, root, options);
  if (const Path file = calibration.find("intrinsic_color.txt"); !file.empty())
    dataset.color_camera = readColorCamera(file);
  if (const Path file = calibration.find("extrinsic_depth.txt"); !file.empty())
    dataset.color_from_depth = readPose(file).pose;
  return dataset;
}

}  // namespace tsdf
