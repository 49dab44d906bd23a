// 7-Scenes, 3DMatch and BundleFusion: frame-N.depth.png, frame-N.color.png and frame-N.pose.txt.

#include "io/layouts/layouts.h"
#include "io/text/text_file.h"

namespace tsdf {
namespace {

constexpr std::string_view kDepthSuffix = ".depth.png";
constexpr std::string_view kPoseSuffix = ".pose.txt";
constexpr Camera kKinect{{585, 585, 320, 240}, 640, 480};

/// The original photos are not registered to the depth. The figures are those of nianticlabs/ace.
constexpr Camera kKinectColor{{525, 525, 320, 240}, 640, 480};
constexpr Double3 kKinectDepthInColorM{-0.0256, 0, 0.002};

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
  noteUnusedFiles(dataset, folder.filesEnding({".color.png", ".color.jpg", ".color.jpeg"}),
                  &FrameSource::color);
  for (const Path& pose : folder.filesEnding({kPoseSuffix})) {
    const std::string depth_name = concat(frameName(pose, kPoseSuffix), kDepthSuffix);
    if (!folder.find(depth_name).empty()) continue;
    dataset.warnings.push_back(concat(pose, ": there is no ", depth_name, " for this pose"));
  }
}

/// The numbers on the line "key = ..." of BundleFusion's info.txt, if it has that line.
std::optional<Table> valueOf(const Table& info, std::string_view key) {
  for (const Table::Row& row : info.rows()) {
    const std::string_view line = row.text;
    const size_t equals = line.find('=');
    if (equals != std::string_view::npos && trimmed(line.substr(0, equals)) == key)
      return Table(line.substr(equals + 1), concat(info.name(), ": ", key), Table::Content::kWords);
  }
  return std::nullopt;
}

/// Takes the depth scale and the colour camera from the folder's info.txt, and returns the depth
/// camera. Returns nothing if there is no such file of BundleFusion's.
std::optional<Camera> readSensorInfo(const Folder& folder, Dataset& dataset) {
  const Path file = folder.find({"info.txt", "_info.txt"});
  if (file.empty() || InputFile(file).size() == 0) return std::nullopt;
  const Table info(file, Table::Content::kWords);
  const auto depth_matrix = valueOf(info, "m_calibrationDepthIntrinsic");
  if (!depth_matrix) return std::nullopt;
  const Camera camera = cameraOf(*depth_matrix);
  if (const auto shift = valueOf(info, "m_depthShift"); shift && !shift->rows().empty())
    dataset.units_per_m = shift->number(shift->rows()[0], 0);
  if (const auto matrix = valueOf(info, "m_calibrationDepthExtrinsic"))
    dataset.color_from_depth = poseFromMatrix(matrix->allNumbers(), matrix->name()).pose;
  if (const auto matrix = valueOf(info, "m_calibrationColorIntrinsic");
      matrix && cameraOf(*matrix).intrinsics != camera.intrinsics) {
    dataset.color_camera = cameraOf(*matrix);
  }
  dataset.notes.push_back(concat("calibration from ", file));
  return camera;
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
  const std::optional<Camera> listed = readSensorInfo(sequences.front(), dataset);
  const Camera camera = listed && intrinsics.empty() && !options.intrinsics
                            ? *listed
                            : chooseCamera(options, intrinsics, kKinect, dataset);
  for (const Folder& sequence : sequences) listSequence(sequence, camera, options, dataset);
  const auto has_photo = [](const FrameSource& frame) { return !frame.color.empty(); };
  const bool has_photos =
      !options.no_color && !options.color && std::ranges::any_of(dataset.frames, has_photo);
  if (has_photos && !listed && !options.color_intrinsics &&
      dataset.frames.front().camera.intrinsics == kKinect.intrinsics) {
    dataset.color_camera = kKinectColor;
    dataset.color_camera->resizable = true;
    dataset.color_from_depth.translation_m = kKinectDepthInColorM;
    dataset.notes.push_back(concat("7-Scenes' colour camera is assumed: focal length 525",
                                   options.color_extrinsic ? "" : ", 2.6 cm aside",
                                   " (see --color-intrinsics)"));
  }
  if (options.poses) pairWithPoses(dataset, readTrajectory(*options.poses), options);
  return dataset;
}

}  // namespace tsdf
