// 7-Scenes and 3DMatch: frame-N.depth.png, frame-N.color.png and frame-N.pose.txt.

#include "datasets/layouts/layouts.h"

namespace tsdf {
namespace {

constexpr std::string_view kDepthSuffix = ".depth.png";
constexpr std::string_view kPoseSuffix = ".pose.txt";
constexpr Camera kKinect{{585, 585, 320, 240}, 640, 480};

std::string frameName(const Path& file, std::string_view suffix) {
  const std::string name = toText(file.filename());
  return name.substr(0, name.size() - suffix.size());
}

void listSequence(const Folder& folder, const Camera& camera, const DatasetOptions& options,
                  Dataset& dataset) {
  for (const Path& depth : folder.filesEnding({kDepthSuffix})) {
    const std::string name = frameName(depth, kDepthSuffix);
    FrameSource& frame = dataset.frames.emplace_back();
    frame.file = depth;
    frame.color = folder.find({name + ".color.png", name + ".color.jpg", name + ".color.jpeg"});
    const Path own = options.intrinsics ? Path() : folder.find(name + ".intrinsics.txt");
    frame.camera = own.empty() ? camera : readCamera(own);
    if (!options.poses) readPoseOf(frame, folder, concat(name, kPoseSuffix), options);
  }
  for (const Path& pose : folder.filesEnding({kPoseSuffix})) {
    const std::string depth_name = concat(frameName(pose, kPoseSuffix), kDepthSuffix);
    if (!folder.find(depth_name).empty()) continue;
    dataset.warnings.push_back(concat(pose, ": there is no ", depth_name, " for this pose"));
  }
}

}  // namespace

std::optional<Dataset> readSevenScenes(const Path& path, const DatasetOptions& options) {
  const Folder root(path);
  std::vector<Folder> sequences;
  if (!root.filesEnding({kDepthSuffix}).empty()) sequences.push_back(root);
  for (const Path& inner : sequences.empty() ? root.folders() : std::vector<Path>()) {
    if (!lowerCase(toText(inner.filename())).starts_with("seq")) continue;
    if (Folder folder(inner); !folder.filesEnding({kDepthSuffix}).empty()) {
      sequences.push_back(std::move(folder));
    }
  }
  if (sequences.empty()) return std::nullopt;

  Dataset dataset;
  Path intrinsics = findCameraFile(sequences.front());
  if (intrinsics.empty()) intrinsics = sequences.front().parent().find("camera-intrinsics.txt");
  const Camera camera = chooseCamera(options, intrinsics, kKinect, dataset);
  for (const Folder& sequence : sequences) listSequence(sequence, camera, options, dataset);
  if (options.poses) pairWithPoses(dataset, readTrajectory(*options.poses), options);
  return dataset;
}

}  // namespace tsdf
