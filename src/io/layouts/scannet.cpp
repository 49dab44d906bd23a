// A ScanNet export: depth/N.png, color/N.jpg, pose/N.txt and intrinsic/.

#include "io/layouts/layouts.h"

namespace tsdf {
namespace {

constexpr int kDepthWidth = 640;
constexpr int kDepthHeight = 480;
constexpr int kColorWidth = 1296;
constexpr int kColorHeight = 968;

/// Exporters often shrink the colour images, and leave their intrinsics as they were.
Camera readColorCamera(const Path& file) {
  const Camera camera = readCamera(file);
  if (std::fabs(camera.intrinsics.cx / kColorWidth - 0.5) > 0.05) return camera;
  return {camera.intrinsics, kColorWidth, kColorHeight, {}, true};
}

/// Exporters resize the depth images too. The principal point shows which size the intrinsics are
/// for.
void fitToResizedDepth(Dataset& dataset, const DatasetOptions& options) {
  if (dataset.frames.empty() || options.intrinsics) return;
  const Intrinsics given = dataset.frames[0].camera.intrinsics;
  const auto is_for = [&](int width, int height) {
    return std::fabs(given.cx / width - 0.5) < 0.04 && std::fabs(given.cy / height - 0.5) < 0.04;
  };
  if (!is_for(kDepthWidth, kDepthHeight)) return;
  Image image;
  for (const FrameSource& frame : dataset.frames) {
    try {
      options.cache->read(*dataset.files, frame.file, ImageRole::kDepth, CacheUse::kKeep, image);
    } catch (const InputError&) {
      continue;  // The fault is reported if the frame is fused.
    }
    if (is_for(image.width(), image.height())) return;
    const Camera resized =
        Camera{given, kDepthWidth, kDepthHeight}.resized(image.width(), image.height());
    for (FrameSource& each : dataset.frames) each.camera = resized;
    dataset.notes.push_back(concat("intrinsics scaled from ", kDepthWidth, "x", kDepthHeight,
                                   " to ", image.width(), "x", image.height()));
    return;
  }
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
  fitToResizedDepth(dataset, options);
  if (options.poses) {
    pairWithPoses(dataset, readTrajectory(*options.poses), options);
  } else {
    const Folder poses(root.find("pose"));
    std::vector<Path> used;
    for (FrameSource& frame : dataset.frames) {
      const std::string name = concat(frame.file.stem(), ".txt");
      readPoseOf(frame, poses, name, options);
      used.push_back(poses.find(name));
    }
    noteUnusedFiles(dataset, poses.filesEnding({".txt"}), std::move(used), "pose");
  }
  attachUsualColors(dataset, root, options);
  if (const Path file = calibration.find("intrinsic_color.txt"); !file.empty())
    dataset.color_camera = readColorCamera(file);
  if (const Path file = calibration.find("extrinsic_depth.txt"); !file.empty())
    dataset.color_from_depth = readPose(file).pose;
  return dataset;
}

}  // namespace tsdf
