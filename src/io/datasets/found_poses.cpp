#include "io/datasets/found_poses.h"

#include <sstream>

#include "base/file.h"
#include "io/datasets/pairing.h"
#include "io/text/text_file.h"

namespace tsdf {
namespace {

/// A layout's own camera axes, such as a phone's, hold only for its own poses and for no pose file.
Mounting mountingOfPoseFile(const Dataset& dataset) {
  Mounting mounting = dataset.mounting;
  mounting.axes = dataset.options.camera_axes.value_or(CameraAxes::kOpenCv);
  return mounting;
}

std::string lineOf(std::span<const double> numbers) {
  std::vector<std::string> texts(numbers.size());
  std::ranges::transform(numbers, texts.begin(), exactText);
  return join(texts, " ") + "\n";
}

std::string matrixLine(const ListedPose& listed, size_t count) {
  const auto& [x, y, z] = listed.pose.rotation;
  const Double3& t = listed.pose.translation_m;
  std::array numbers{x.x, x.y, x.z, t.x, y.x, y.y, y.z, t.y,
                     z.x, z.y, z.z, t.z, 0.0, 0.0, 0.0, 1.0};
  if (!listed.valid) numbers.fill(std::numeric_limits<double>::quiet_NaN());
  return lineOf(std::span(numbers).first(count));
}

std::string tumLines(const PoseList& pose_file, const Dataset& dataset) {
  std::string text = "# timestamp tx ty tz qx qy qz qw\n";
  for (size_t i = 0; i < pose_file.poses.size(); ++i) {
    if (!pose_file.poses[i].valid) continue;
    const FrameSource& frame = dataset.frames[i];
    const double time = frame.time_s ? *frame.time_s + dataset.options.time_offset_s
                                     : static_cast<double>(numberInName(frame.file).value_or(i));
    const Double3& t = pose_file.poses[i].pose.translation_m;
    const auto [w, q] = repeatableQuaternionOf(pose_file.poses[i].pose.rotation);
    text += lineOf(std::array{time, t.x, t.y, t.z, q.x, q.y, q.z, w});
  }
  return text;
}

}  // namespace

PoseList asPoseFile(const Dataset& dataset, std::span<const std::optional<Pose>> world_from_sensors,
                    PoseOrigin origin) {
  const Mounting mounting = mountingOfPoseFile(dataset);
  PoseList pose_file{"the poses that were found", {}};
  for (const std::optional<Pose>& world_from_sensor : world_from_sensors) {
    Pose pose = mounting.asListed(world_from_sensor.value_or(Pose{}));
    if (dataset.options.invert_poses) pose = pose.inverse();
    if (const auto& camera = mounting.camera_from_scanner)
      pose = *camera * pose * camera->inverse();
    if (origin == PoseOrigin::kFound)
      pose.rotation = repeatableQuaternionOf(pose.rotation).rotation();
    pose_file.poses.push_back({pose, world_from_sensor.has_value()});
  }
  return pose_file;
}

SensorPath pathOfPoses(PoseList pose_file, const Dataset& dataset) {
  const Mounting mounting = mountingOfPoseFile(dataset);
  SensorPath path{std::vector<std::optional<Pose>>(dataset.frames.size())};
  for (size_t i = 0; i < dataset.frames.size(); ++i) {
    ListedPose& listed = pose_file.poses[i];
    if (const auto& camera = mounting.camera_from_scanner)
      listed.pose = camera->inverse() * listed.pose * *camera;
    listed = applyPoseOptions(listed, dataset.options);
    listed.time_s = dataset.frames[i].time_s;
    if (listed.valid) path.world_from_sensors[i] = mounting.worldFromSensor(listed.pose);
  }
  if (dataset.has_list_of_times)
    path.timeline = std::make_shared<Timeline>(pose_file, dataset.options.max_time_gap_s);
  return path;
}

Output poseOutput(const Path& path) {
  const std::string extension = extensionOf(path);
  if (extension == ".json") {
    throw InputError(Message(
        path,
        ": {save-poses} writes lines of numbers, not JSON. End the name in .txt, .tum or .kitti."));
  }
  if (extension == ".tum" || extension == ".kitti") return Output(path);
  const auto has_matrix_lines = [](std::string_view start, uint64_t /*size*/) {
    std::istringstream line{std::string(start.substr(0, start.find('\n')))};
    size_t numbers = 0;
    for (std::string word; line >> word; ++numbers) {
      if (!parseNumber(word)) return false;
    }
    return numbers == 16;
  };
  return {path, {"a list of poses with 16 numbers a line", "", has_matrix_lines}};
}

void writePoseFile(const Path& path, const PoseList& pose_file, const Dataset& dataset) {
  if (extensionOf(path) == ".tum") return writeFile(path, tumLines(pose_file, dataset));
  std::string text;
  for (const ListedPose& listed : pose_file.poses)
    text += matrixLine(listed, extensionOf(path) == ".kitti" ? 12 : 16);
  writeFile(path, text);
}

}  // namespace tsdf
