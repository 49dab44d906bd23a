#include "io/datasets/dataset.h"

#include "io/geometry/cloud_file.h"
#include "io/layouts/capture.h"
#include "io/layouts/layouts.h"
#include "io/text/text_file.h"
#include "volume/frames/settings.h"
#include "volume/store/volume_container.h"

namespace tsdf {
namespace {

struct Layout {
  const char* name;
  const char* needs;
  std::optional<Dataset> (*read)(const Path&, const DatasetOptions&);
};

constexpr Layout kLayouts[] = {
    {"7-Scenes", "frame-*.depth.png, or seq-* folders of them", readSevenScenes},
    {"ICL-NUIM", "depth/ and a .gt.freiburg file", readIclNuim},
    {"TUM RGB-D", "depth.txt", readTum},
    {"ScanNet", "depth/, pose/ and intrinsic/intrinsic_depth.txt", readScanNet},
    {"Replica", "results/depth*.png and traj.txt", readReplica},
    {"nerfstudio", "transforms.json", readNerfstudio},
    {"COLMAP", "sparse/ and stereo/depth_maps/", readColmap},
    {"Stray Scanner", "depth/, odometry.csv and camera_matrix.csv", readStrayScanner},
    {"ARKitScenes", "lowres_depth/ and lowres_wide.traj", readArkitScenes},
    {"3D Scanner App", "depth_N.png and frame_N.json, or their zip file", readScannerApp},
    {"Polycam", "keyframes/, or its zip file", readPolycam},
    {"Record3D", "a .r3d file, or metadata.json and depth/*.exr", readRecord3d},
    {"MVSNet", "cams/*_cam.txt and depth_est/*.pfm", readMvsNet},
    {"stacked arrays", "a .npz file, or depth.npy with intrinsics.npy and poses.npy",
     readArrayStacks},
    {"Redwood", "depth/ and a .log of poses", readRedwood},
    {"KITTI", "velodyne/*.bin, calib.txt and poses", readKitti},
    {"Stanford range scans", "a .conf file beside *.ply", readStanford},
    {"folder of depth images", "images, there or in depth/, with poses and intrinsics",
     readDepthFolder},
    {"folder of clouds", "*.pcd, *.ply, *.bin, *.las or *.xyz, there or in scans/, and poses",
     readCloudFolder},
    {"single cloud", "a .pcd, .ply, .bin, .las, .laz, .xyz or .pts file", readSingleCloud},
    {"ROS recording", "a .bag, .mcap or .db3 file, or their folder", readRosRecording},
};

Pose readExtrinsic(const FileOrNumbers& given, const char* option) {
  const std::vector<double>& n = given.numbers;
  return withErrorsStarting(given.file.empty() ? Message(Setting{option}) : Message(), [&] {
    std::vector<ListedPose> poses;
    if (!given.file.empty()) poses = readTrajectory(given.file).poses;
    if (n.size() == 7)
      poses = {poseFromQuaternion({n[0], n[1], n[2]}, {n[6], {n[3], n[4], n[5]}}, "")};
    if (n.size() == 12 || n.size() == 16) poses = {poseFromMatrix(n, "")};
    if (poses.size() == 1 && poses[0].valid) return poses[0].pose;
    throw InputError(
        concat(given.file,
               ": an extrinsic is one finite pose. Give a 4x4 matrix, or tx,ty,tz,qx,qy,qz,qw."));
  });
}

Lens lensOf(const std::vector<double>& terms, const std::string& option) {
  return withErrorsStarting(Setting{option},
                            [&] { return Lens::of(terms, option == "fisheye", ""); });
}

void placeSensor(const DatasetOptions& options, Dataset& dataset) {
  Mounting& mounting = dataset.mounting;
  mounting.axes = options.camera_axes.value_or(mounting.axes);
  mounting.metres_per_unit = options.metres_per_pose_unit;
  if (options.extrinsic) mounting.extrinsic = readExtrinsic(*options.extrinsic, "extrinsic");
  if (options.cloud_frame == CloudFrame::kWorld && dataset.scans &&
      determinant(axesFromOpenCv(mounting.axes).rotation) < 0) {
    throw InputError(Message(dataset.path, ": ", Setting{"camera-axes", nameOf(mounting.axes)},
                             " mirrors the world, which points with {cloud-frame world} would not "
                             "follow. Leave it out: only the sensors' positions count here."));
  }
  if (options.invert_poses) dataset.notes.emplace_back("poses inverted");
  if (mounting.axes != CameraAxes::kOpenCv)
    dataset.notes.push_back(concat("poses have ", nameOf(mounting.axes), " camera axes"));
  if (mounting.metres_per_unit != 1)
    dataset.notes.push_back(concat("poses are in units of ", mounting.metres_per_unit, " m"));
  // Multiplying by the identity would turn -0 into 0, and so change a frame's record in the ledger.
  if (!options.extrinsic && mounting.axes == CameraAxes::kOpenCv && mounting.metres_per_unit == 1)
    return;
  for (FrameSource& frame : dataset.frames)
    frame.world_from_sensor = mounting.worldFromSensor(frame.world_from_sensor);
}

void applyImageOptions(const DatasetOptions& options, Dataset& dataset) {
  dataset.units_per_m = options.depth_scale.value_or(dataset.units_per_m);
  if (!(dataset.units_per_m >= 1e-9 && dataset.units_per_m <= 1e12)) {
    throw InputError(Message(dataset.path, ": the depth scale is ", dataset.units_per_m,
                             ". Pass the stored value of one metre, such as {depth-scale 1000}."));
  }
  if (const Path folder = intrinsicsFolder(options); !folder.empty())
    attachCameras(dataset, folder, options);
  scaleNormalizedCameras(dataset, options);
  if (!options.distortion.empty() || !options.fisheye.empty()) {
    const Lens lens = options.fisheye.empty() ? lensOf(options.distortion, "distortion")
                                              : lensOf(options.fisheye, "fisheye");
    for (FrameSource& frame : dataset.frames) frame.camera.lens = lens;
  }
  attachToEach(dataset, options.masks.value_or(Path()), &FrameSource::mask);
  attachToEach(dataset, options.confidence.value_or(Path()), &FrameSource::confidence);
  if (options.color) {
    const std::vector<Path> files = imagesIn(Folder(*options.color));
    if (files.empty())
      throw InputError(Message(*options.color, ": this is no folder of images. Check {color}."));
    attachColors(dataset, files);
  }
  applyColorCamera(options, dataset);
}

void skipFramesWithoutPoses(Dataset& dataset) {
  for (FrameSource& frame : dataset.frames) {
    if (frame.skip_reason.empty() && !frame.why_no_pose.empty())
      frame.skip_reason = Message("no pose: ", frame.why_no_pose);
  }
}

/// The layout that reads the path without a fault, or null.
const Layout* layoutThatReads(const Path& path, const DatasetOptions& options) {
  try {
    for (const Layout& layout : kLayouts) {
      if (layout.read(path, options)) return &layout;
    }
  } catch (const InputError&) {
    return nullptr;
  }
  return nullptr;
}

/// Archives often unpack into a folder of their own, so the dataset may be one level down.
std::vector<std::string> datasetsIn(const Path& path, const DatasetOptions& options) {
  constexpr size_t kMostTried = 30;
  constexpr size_t kMostShown = 3;
  const std::vector<Path> folders = Folder(path).folders();
  std::vector<std::string> found;
  for (size_t i = 0; i < std::min(folders.size(), kMostTried) && found.size() < kMostShown; ++i) {
    if (const Layout* layout = layoutThatReads(folders[i], options)) {
      found.push_back(concat(folders[i], " (", layout->name, ")"));
    } else if (!Folder(folders[i]).find("tsdf_fuse.yaml").empty()) {
      found.push_back(toText(folders[i]));
    }
  }
  return found;
}

[[noreturn]] void refuse(const Path& path, const DatasetOptions& options) {
  if (isVolumeFile(path)) {
    throw InputError(Message(path,
                             ": this is a volume, not a dataset. Use `tsdf_fuse mesh`, or {resume} "
                             "to add frames to it."));
  }
  const std::vector<std::string> inner = datasetsIn(path, options);
  if (const std::string format = describeOtherFormat(path); inner.empty() && !format.empty())
    throw InputError(concat(path, ": no known layout. ", format));
  const std::string finding =
      inner.empty() ? describeContent(path)
                    : concat("A folder in it is a dataset: pass ", join(inner, " or "), ".");
  std::string message = concat(path, ": no known layout. ", finding, "\nA layout needs:");
  for (const Layout& layout : kLayouts) message += concat("\n  ", layout.name, ": ", layout.needs);
  throw InputError(message);
}

}  // namespace

CloudOptions DatasetOptions::cloudOptions() const {
  const auto vector_of = [](const std::optional<std::array<double, 3>>& given) {
    return given ? std::optional(vectorOf(*given)) : std::nullopt;
  };
  return {cloud_frame, vector_of(sensor_position_m), vector_of(view_direction), deskew};
}

void applyColorCamera(const InputOptions& options, Dataset& dataset) {
  if (options.color_intrinsics)
    dataset.color_camera = cameraOfOption(*options.color_intrinsics, "color-intrinsics");
  if (dataset.color_camera && isNormalized(dataset.color_camera->intrinsics))
    throw InputError(Message("{color-intrinsics}: they are normalised. Give them in pixels."));
  if (!options.color_distortion.empty()) {
    if (!dataset.color_camera)
      throw InputError(Message("{color-distortion} needs {color-intrinsics} too."));
    dataset.color_camera->lens = lensOf(options.color_distortion, "color-distortion");
  }
  if (options.color_extrinsic)
    dataset.color_from_depth = readExtrinsic(*options.color_extrinsic, "color-extrinsic").inverse();
}

Dataset openDataset(const Path& path, const DatasetOptions& options) {
  if (options.listed) {
    Dataset dataset = *options.listed;
    dataset.options = options;
    return dataset;
  }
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
    dataset->options = options;
    if (layout.read != readRosRecording && options.namesTopicsOrFrames())
      dataset->warnings.push_back(concat(
          path, " is no ROS recording, so the options for topics and tf frames do nothing for it"));
    if (!dataset->scans) applyImageOptions(options, *dataset);
    if (layout.read != readRosRecording && !options.no_color) noteLackOfPhotos(*dataset);
    placeSensor(options, *dataset);
    if (!options.track) skipFramesWithoutPoses(*dataset);
    return *std::move(dataset);
  }
  refuse(path, options);
}

}  // namespace tsdf
