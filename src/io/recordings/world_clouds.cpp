#include "io/recordings/world_clouds.h"

#include "io/recordings/topic_choice.h"
#include "rules/packing.h"

namespace tsdf {
namespace {

/// REP 105 and REP 120 name a robot's body so. A robot's own name may come first.
bool isBodyFrame(const std::string& frame) {
  return frame.ends_with("base_link") || frame.ends_with("base_footprint");
}

/// The frames below the sensor's that are the first on their way down to move.
std::vector<std::string> firstToMoveBelow(const RecordedSensor& sensor) {
  std::set<std::string> fixed = {sensor.topic.frameName()};
  std::vector<std::string> moving;
  for (const std::string& frame : sensor.tf.framesBelow(sensor.topic.frameName())) {
    if (!fixed.contains(sensor.tf.parentOf(frame))) continue;
    if (sensor.tf.edgeAbove(frame).moves()) {
      moving.push_back(frame);
    } else {
      fixed.insert(frame);
    }
  }
  return moving;
}

double travelM(const TfEdge& edge) {
  double farthest_m = 0;
  for (const auto& [time_s, pose] : edge.poses)
    farthest_m =
        std::max(farthest_m, length(pose.translation_m - edge.poses[0].second.translation_m));
  return farthest_m;
}

class MovedClouds final : public FrameFiles {
 public:
  MovedClouds(std::shared_ptr<const FrameFiles> files, std::map<Path, Pose> world_from_clouds)
      : files_(std::move(files)), world_from_clouds_(std::move(world_from_clouds)) {}

  void read(const Path& file, ImageRole role, Image& image) const override {
    files_->read(file, role, image);
  }
  void read(const Path& file, Cloud& cloud) const override {
    files_->read(file, cloud);
    const auto found = world_from_clouds_.find(file);
    if (found == world_from_clouds_.end()) return;
    const Pose& world_from_cloud = found->second;
    for (Double3& point_m : cloud.points) {
      if (isMeasured(point_m)) point_m = world_from_cloud * point_m;
    }
    for (Float3& normal : cloud.normals) normal = world_from_cloud.rotation.as<float>() * normal;
  }
  [[nodiscard]] uint64_t bytesOf(const Path& file) const override { return files_->bytesOf(file); }
  [[nodiscard]] std::vector<Path> containers() const override { return files_->containers(); }

 private:
  std::shared_ptr<const FrameFiles> files_;
  std::map<Path, Pose> world_from_clouds_;
};

}  // namespace

bool ridesOnRobot(const RecordedSensor& sensor) {
  const std::vector<std::string> line = sensor.tf.lineOf(sensor.topic.frameName());
  return hasWord(line[0], "optical") || std::ranges::any_of(line, isBodyFrame);
}

std::optional<std::string> carrierInTf(const RecordedSensor& sensor) {
  const std::vector<std::string> moving = firstToMoveBelow(sensor);
  std::set<std::string> carried(moving.begin(), moving.end());
  std::vector<std::string> bodies;
  for (const std::string& frame : sensor.tf.framesBelow(sensor.topic.frameName())) {
    if (carried.contains(sensor.tf.parentOf(frame))) carried.insert(frame);
    if (carried.contains(frame) && isBodyFrame(frame)) bodies.push_back(frame);
  }
  // base_link lies above the floor, and base_footprint on it.
  const auto is_link = [](const std::string& frame) { return frame.ends_with("link"); };
  if (std::ranges::any_of(bodies, is_link)) std::erase_if(bodies, std::not_fn(is_link));
  if (bodies.empty() && hasWord(sensor.topic.frameName(), "odom map world")) bodies = moving;
  return bodies.size() == 1 ? std::optional(bodies[0]) : std::nullopt;
}

std::optional<std::string> doubtfulCarrierInTf(const RecordedSensor& sensor) {
  const std::vector<std::string> line = sensor.tf.lineOf(sensor.topic.frameName());
  // Less travel than this is a joint's, or noise.
  double own_m = 0.01;
  for (size_t i = 0; i + 1 < line.size(); ++i) own_m += travelM(sensor.tf.edgeAbove(line[i]));
  if (hasWord(line[0], "odom map world")) own_m = 0;
  for (const std::string& frame : firstToMoveBelow(sensor)) {
    if (travelM(sensor.tf.edgeAbove(frame)) >= own_m) return frame;
  }
  return std::nullopt;
}

std::string lidarOn(const RecordedSensor& sensor, const std::string& body) {
  std::set<std::string> lidars;
  size_t count = 0;
  std::string first;
  for (const std::string& frame : sensor.tf.framesBelow(body)) {
    // One LiDAR may have several frames, each below the last.
    const bool is_part = lidars.contains(sensor.tf.parentOf(frame));
    if (!is_part && !hasWord(frame, "lidar laser velodyne livox ouster os hesai rslidar")) continue;
    lidars.insert(frame);
    if (!is_part && count++ == 0) first = frame;
  }
  return count == 1 ? first : body;
}

std::shared_ptr<const FrameFiles> withCloudsMoved(std::shared_ptr<const FrameFiles> files,
                                                  std::map<Path, Pose> world_from_clouds) {
  return std::make_shared<MovedClouds>(std::move(files), std::move(world_from_clouds));
}

}  // namespace tsdf
