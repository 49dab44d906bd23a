// Layouts of point clouds: KITTI, Stanford range scans, a folder of clouds, and one cloud.

#include <algorithm>

#include "base/binary.h"
#include "io/geometry/cloud_file.h"
#include "io/layouts/layouts.h"
#include "io/mesh/mesh_writer.h"
#include "io/text/heading.h"
#include "io/text/text_file.h"

namespace tsdf {
namespace {

const Names kCloudExtensions = {".pcd", ".ply", ".bin"};
const Names kSurveyExtensions = {".las", ".laz", ".xyz", ".xyzn", ".xyzrgb", ".pts"};

Dataset scansOf(const std::vector<Path>& files, const DatasetOptions& options) {
  Dataset dataset;
  dataset.scans = options.cloudOptions();
  dataset.default_voxel_m = 0;
  dataset.default_range = {};
  for (const Path& file : files) dataset.frames.emplace_back().file = file;
  return dataset;
}

std::vector<double> readTimes(const Path& file) {
  const Table table(file);
  const std::optional<double> units_per_s = unitsPerSecondOfList(table);
  std::vector<double> times = table.allNumbers();
  for (double& time : times) time = units_per_s ? time / *units_per_s : inSeconds(time);
  return times;
}

/// times.txt lists the times of the poses if those have none, else of the scans. With no trajectory
/// it goes without poses, and `lack` says so.
void pairScans(Dataset& dataset, std::optional<PoseList> trajectory, const Path& times_file,
               const Message& lack, const DatasetOptions& options) {
  const std::vector<double> times_s =
      times_file.empty() ? std::vector<double>() : readTimes(times_file);
  if (!std::ranges::all_of(times_s, [](double time_s) { return std::isfinite(time_s); })) {
    throw InputError(concat(times_file, ": a time is not finite. Correct it, or remove the file."));
  }
  dataset.has_list_of_times = times_s.size() == dataset.frames.size();
  const auto give_times = [&] {
    std::vector<Path> files;
    files.reserve(dataset.frames.size());
    for (const FrameSource& frame : dataset.frames) files.push_back(frame.file);
    const auto named_s = timesInFileNames(files);
    for (size_t i = 0; i < files.size(); ++i) {
      std::optional<double>& time_s = dataset.frames[i].time_s;
      if (!time_s) time_s = dataset.has_list_of_times ? times_s[i] : named_s[i];
    }
  };
  if (!trajectory) {
    goWithoutPoses(dataset, lack, options);
  } else {
    if (trajectory->hasTimes()) {
      give_times();
    } else if (times_s.size() == trajectory->poses.size()) {
      for (size_t i = 0; i < times_s.size(); ++i) trajectory->poses[i].time_s = times_s[i];
    }
    pairWithPoses(dataset, *std::move(trajectory), options);
  }
  give_times();
}

/// An earlier run may have left its mesh among the scans.
bool isOurOwnMesh(const Path& file) {
  if (extensionOf(file) != ".ply") return false;
  InputFile input(file);
  const Bytes start = input.read(0, std::min<uint64_t>(input.size(), 200));
  return textOf(start).find(kOwnPlyComment) != std::string_view::npos;
}

Path findPoseFile(const Folder& folder) {
  std::vector<std::string> found;
  for (const std::string_view name :
       {"poses.txt", "pose.txt", "poses.csv", "optimized_poses.txt", "alidarPose.csv",
        "lidarPose.csv", "trajectory.txt", "traj.txt", "groundtruth.txt", "poses_kitti.txt",
        "poses_tum.txt", "poses", "pose"}) {
    if (const Path file = folder.find(name); !file.empty()) found.push_back(toText(file));
  }

  if (found.size() > 1) {
    throw InputError(Message(folder.path(), ": there are several pose files: ", join(found, ", "),
                             ". Choose one with {poses}."));
  }
  return found.empty() ? folder.find("poses.npy") : pathOf(found[0]);
}

/// Reads the pose file that lies beside each scan and has its name.
std::optional<PoseList> posesBesideScans(const Folder& folder, const Dataset& dataset) {
  PoseList trajectory{toText(folder.path()), {}};
  for (const FrameSource& frame : dataset.frames) {
    const std::string stem = toText(frame.file.stem());
    const Path file = folder.find({stem + ".pose.txt", stem + ".pose", stem + ".txt"});
    if (file.empty()) continue;
    trajectory.poses.push_back(readPose(file));
    trajectory.poses.back().file = file;
  }
  return trajectory.poses.empty() ? std::nullopt : std::optional(trajectory);
}

Pose readVelodyneToCamera(const Folder& sequence) {
  const Path file = sequence.find("calib.txt");
  if (!file.empty()) {
    const Table table(file, Table::Content::kWords);
    for (Table::Row row : table.rows()) {
      if (row.fields[0] != "Tr:") continue;
      row.fields.erase(row.fields.begin());
      const ListedPose pose = poseFromMatrix(table.numbers(row), table.where(row));
      if (pose.valid) return pose.pose;
    }
  }
  throw InputError(
      Message(sequence.path() / "calib.txt",
              ": the line 'Tr:', which takes the scans to the camera that the poses "
              "are for, is missing. Use KITTI's odometry calibration, or pass {extrinsic}."));
}

}  // namespace

std::optional<Dataset> readKitti(const Path& path, const DatasetOptions& options) {
  Folder sequence(path);
  if (const std::vector<Path> all = Folder(sequence.find("sequences")).folders(); !all.empty()) {
    if (all.size() > 1) {
      throw InputError(concat(path, ": there are ", all.size(),
                              " sequences, each in a world of its own. Name one, such as ", all[0],
                              "."));
    }
    sequence = Folder(all[0]);
  }
  const std::vector<Path> files = Folder(sequence.find("velodyne")).filesEnding({".bin"});
  if (files.empty()) return std::nullopt;

  Dataset dataset = scansOf(files, options);
  dataset.default_voxel_m = 0.1;
  dataset.default_range = {2.5, 50};
  Path poses = options.poses.value_or(sequence.find("poses.txt"));
  const Path name =
      std::filesystem::weakly_canonical(sequence.path() / "velodyne").parent_path().filename();
  if (poses.empty()) poses = sequence.parent().parent().find(concat("poses/", name, ".txt"));
  std::optional<PoseList> trajectory;
  if (!poses.empty()) trajectory = readTrajectory(poses);
  // Tracked poses need no calibration, and without one they are the scanner's own.
  const bool has_calibration = !sequence.find("calib.txt").empty();
  if (!options.extrinsic && (has_calibration || (trajectory && !options.track)))
    dataset.mounting.camera_from_scanner = readVelodyneToCamera(sequence);
  if (const auto& camera_from_scanner = dataset.mounting.camera_from_scanner;
      camera_from_scanner && trajectory) {
    for (ListedPose& listed : trajectory->poses)
      listed.pose = camera_from_scanner->inverse() * listed.pose * *camera_from_scanner;
    dataset.notes.emplace_back(
        "poses are the camera's, taken to the Velodyne by calib.txt, so z is up");
  }
  pairScans(
      dataset, trajectory, sequence.find("times.txt"),
      concat(sequence.path(), ": there is no poses.txt here, and no ../../poses/", name, ".txt."),
      options);
  return dataset;
}

std::optional<Dataset> readStanford(const Path& path, const DatasetOptions& options) {
  const Folder folder(path);
  std::vector<Path> lists =
      folder.filesEnding({".ply"}).empty() ? std::vector<Path>() : folder.filesEnding({".conf"});
  if (extensionOf(path) == ".conf") lists = {path};
  if (lists.empty()) return std::nullopt;
  if (lists.size() > 1)
    throw InputError(concat(path, ": there are ", lists.size(), " .conf files. Name one, such as ",
                            lists[0], "."));

  CloudOptions reading = options.cloudOptions();
  reading.has_poses = true;
  // A scan's origin is at the object, and the scanner was far out along its +z.
  if (!reading.sensor_position_m && !reading.view_direction) reading.view_direction = {0, 0, -1};
  Dataset dataset = scansOf({}, options);
  dataset.scans = reading;
  const Table table(lists[0], Table::Content::kWords);
  for (const Table::Row& row : table.rows()) {
    if (row.fields[0] == "camera") continue;
    table.requireFields(row, 9, 9, "bmesh, a file, tx ty tz and qx qy qz qw");
    const auto n = [&](size_t field) { return table.number(row, field); };
    FrameSource& frame = dataset.frames.emplace_back();
    frame.file = listedFile(lists[0].parent_path(),
                            row.fields[1] + (isCloudFile(pathOf(row.fields[1])) ? "" : ".ply"));
    // The quaternion is that of the inverse rotation.
    setPose(frame,
            applyPoseOptions(poseFromQuaternion({n(2), n(3), n(4)}, {-n(8), {n(5), n(6), n(7)}},
                                                table.where(row)),
                             options));
  }

  if (options.poses) pairWithPoses(dataset, readTrajectory(*options.poses), options);
  return dataset;
}

std::optional<Dataset> readCloudFolder(const Path& path, const DatasetOptions& options) {
  const Folder root(path);
  // A folder of scans comes first: a merged map or a mesh often lies beside it.
  Folder folder(root.find(
      {"scans", "clouds", "pcd", "pcds", "points", "pointclouds", "lidar", "velodyne", "ply"}));
  const auto has_none = [&](Names extensions) { return folder.filesEnding(extensions).empty(); };
  if (has_none(kCloudExtensions) && has_none(kSurveyExtensions)) folder = root;
  std::vector<Path> files = folder.filesEnding(kCloudExtensions);
  const size_t own_meshes = std::erase_if(files, isOurOwnMesh);
  // Beside other clouds, a file in a survey format is a merged map.
  if (files.empty()) files = folder.filesEnding(kSurveyExtensions);
  if (files.empty()) return std::nullopt;
  for (const Path& file : files) {
    if (extensionOf(file) == extensionOf(files[0])) continue;
    throw InputError(concat(folder.path(), ": it holds clouds of two kinds, such as ",
                            files[0].filename(), " and ", file.filename(),
                            ". Move away those that are not scans."));
  }

  Dataset dataset = scansOf(files, options);
  if (own_meshes > 0)
    dataset.notes.push_back(
        concat("left out ", countText(own_meshes, "file"), " that tsdf_fuse wrote"));
  const Path poses = options.poses ? *options.poses : findPoseFile(root);
  const std::optional<PoseList> trajectory =
      poses.empty() ? posesBesideScans(folder, dataset) : readTrajectory(poses);
  if (trajectory || options.track) {
    pairScans(dataset, trajectory, root.find({"times.txt", "timestamps.txt"}), {}, options);
  } else if (files.size() > 1 && !options.cloud_frame) {
    throw InputError(Message(path, ": there are ", countText(files.size(), "cloud"),
                             " but no poses. Pass {poses FILE}; or {track} to find them; or "
                             "{cloud-frame world} if the points are in world coordinates already; "
                             "or {cloud-frame viewpoint} "
                             "if each file's VIEWPOINT is its pose. ",
                             describeContent(path)));
  }
  return dataset;
}

std::optional<Dataset> readSingleCloud(const Path& path, const DatasetOptions& options) {
  if (!isCloudFile(path) || std::filesystem::is_directory(path)) return std::nullopt;
  Dataset dataset = scansOf({path}, options);
  if (options.poses) pairScans(dataset, readTrajectory(*options.poses), {}, {}, options);
  return dataset;
}

}  // namespace tsdf
