#include "datasets/recordings/recording.h"

#include "datasets/folder.h"
#include "datasets/recordings/recording_files.h"
#include "formats/bags/ros_clouds.h"
#include "formats/bags/unpacking.h"
#include "formats/text/heading.h"
#include "formats/text/text_file.h"

namespace tsdf {
namespace {

constexpr std::pair<std::string_view, TopicKind> kTopicKinds[] = {
    {"sensor_msgs/Image", TopicKind::kImage},
    {"sensor_msgs/CompressedImage", TopicKind::kCompressedImage},
    {"sensor_msgs/PointCloud2", TopicKind::kCloud},
    {"sensor_msgs/CameraInfo", TopicKind::kCameraInfo},
    {"nav_msgs/Odometry geometry_msgs/PoseStamped geometry_msgs/PoseWithCovarianceStamped "
     "geometry_msgs/TransformStamped",
     TopicKind::kPoses},
    {"tf2_msgs/TFMessage tf/tfMessage", TopicKind::kTf},
    {"geometry_msgs/Transform", TopicKind::kBareTransform},
    {"std_msgs/Float32", TopicKind::kNumber}};

TopicKind kindOf(const Topic& topic) {
  for (const auto& [types, kind] : kTopicKinds) {
    if (isAmong(topic.type, types) && topic.serialization != Serialization::kOther) return kind;
  }
  return TopicKind::kOther;
}

/// Notes the header in the topic, and returns the message's time.
double takeHeader(MessageReader& in, double log_time_s, RecordedTopic& topic) {
  RosHeader header = readRosHeader(in);
  // A simulator's clock may really start at 0.
  if (header.time_s == 0 && (topic.messages > 1 || log_time_s > 1)) {
    header.time_s = log_time_s;
    ++topic.untimed;
  }
  if (topic.frame_names.empty()) topic.clock_lead_s = header.time_s - log_time_s;
  topic.frame_names.insert(std::move(header.frame));
  return header.time_s;
}

void takeCamera(MessageReader& in, double time_s, RecordedTopic& topic) {
  CameraInfo camera = readCameraInfo(in);
  // A driver may send zeros until it has read its calibration.
  if (!topic.cameras.empty() && camera.k[0] == 0) return;
  std::erase_if(topic.cameras, [](const auto& timed) { return timed.second.k[0] == 0; });
  if (topic.cameras.empty() || topic.cameras.rbegin()->second != camera)
    topic.cameras[time_s] = std::move(camera);
}

bool isSameMount(const Pose& a, const Pose& b) {
  const auto agree = [&](Double3 point_m) { return length(a * point_m - b * point_m) < 1e-4; };
  return agree({1, 0, 0}) && agree({0, 1, 0}) && agree({0, 0, 1});
}

void takePose(MessageReader& in, double time_s, RecordedTopic& topic) {
  if (isAmong(topic.type, "nav_msgs/Odometry geometry_msgs/TransformStamped"))
    topic.child_frame = readFrameName(in);
  if (const std::optional<Pose> pose = readRosPose(in))
    topic.poses.poses.emplace_back(time_s, *pose);
  topic.poses.clock_lead_s = topic.clock_lead_s;
}

}  // namespace

std::string RecordedTopic::above(int parts) const {
  std::string space = name;
  for (; parts > 0 && !space.empty(); --parts) space.erase(space.rfind('/'));
  return space;
}

Recording::Recording(Path recording_path, std::vector<Path> file_paths)
    : path(std::move(recording_path)), paths_(std::move(file_paths)) {
  for (const Path& file : paths_) {
    files_.push_back(openBag(file));
    if (!files_.back()->scan([&](const BagFile::Entry& entry) { take(files_.size() - 1, entry); }))
      warnings.push_back(concat(file, ": the recording was cut off, so it is read up to the cut"));
  }
  for (auto& [name, topic] : topics) {
    std::ranges::stable_sort(topic.frames, {}, &RecordedTopic::Frame::time_s);
    if (!topic.frames.empty()) by_folder_[pathOf(topic, 0).parent_path()] = &topic;
  }
}

void Recording::take(size_t file, const BagFile::Entry& entry) {
  first_s = std::min(first_s, entry.log_time_s);
  last_s = std::max(last_s, entry.log_time_s);
  RecordedTopic& topic = topics[entry.topic.name];
  if (topic.messages++ == 0) {
    static_cast<Topic&>(topic) = entry.topic;
    topic.kind = kindOf(topic);
  }
  if (topic.kind == TopicKind::kOther || topic.type != entry.topic.type) return;
  const bool is_packed = topic.serialization == Serialization::kCdr && isZstdMessage(entry.bytes);
  const Bytes unpacked = is_packed ? unpackZstdMessage(entry.bytes) : Bytes();
  const std::span<const uint8_t> bytes = is_packed ? unpacked : entry.bytes;
  MessageReader in(bytes, topic.serialization, concat(paths_[file], ": ", topic.name));
  if (topic.kind == TopicKind::kTf)
    return takeTransforms(in, topic.name.ends_with("tf_static"), entry.log_time_s);
  if (topic.kind == TopicKind::kNumber) {
    topic.number = decimalOf(in.get<float>());
  } else if (topic.kind == TopicKind::kBareTransform) {
    topic.poses.poses = {{0, readRosPose(in).value_or(Pose{})}};
  } else {
    const double time_s = takeHeader(in, entry.log_time_s, topic);
    if (topic.kind == TopicKind::kCameraInfo) return takeCamera(in, time_s, topic);
    if (topic.kind == TopicKind::kPoses) return takePose(in, time_s, topic);
    if (topic.isImage() && topic.encoding.empty())
      topic.encoding = readEncoding(in, topic.kind == TopicKind::kCompressedImage);
    if (topic.clock_restart == 0 && topic.untimed == 0 && !topic.frames.empty() &&
        time_s < topic.frames.back().time_s - 1 && time_s > topic.frames[0].time_s - 1)
      topic.clock_restart = topic.messages;
    topic.frames.push_back({time_s, file, entry.place, bytes.size()});
  }
}

void Recording::takeTransforms(MessageReader& in, bool is_static, double log_time_s) {
  for (auto left = in.get<uint32_t>(); left > 0; --left) {
    const RosHeader parent = readRosHeader(in);
    const std::string child = readFrameName(in);
    // tf2 drops these too.
    const std::optional<Pose> pose = readRosPose(in);
    if (!pose || child == parent.frame) continue;
    TfEdge& edge = tf.edge(parent.frame, child);
    if (edge.poses.empty()) edge.clock_lead_s = parent.time_s - log_time_s;
    edge.is_static = is_static;
    if (is_static && !edge.poses.empty()) {
      edge.was_remounted |= !isSameMount(edge.poses.back().second, *pose);
      edge.poses.clear();
    }
    edge.poses.emplace_back(parent.time_s, *pose);
  }
}

Path Recording::pathOf(const RecordedTopic& topic, size_t frame) const {
  return path / tsdf::pathOf(topic.name).relative_path() / numberedName(frame);
}

const RecordedTopic* Recording::find(const std::string& topic) const {
  const auto found = topics.find(topic.starts_with('/') ? topic : "/" + topic);
  return found != topics.end() ? &found->second : nullptr;
}

const RecordedTopic* Recording::topicAt(const Path& file) const {
  const auto found = by_folder_.find(file.parent_path());
  return found != by_folder_.end() && !file.has_extension() ? found->second : nullptr;
}

void Recording::decodeFrame(const RecordedTopic& topic, const Path& file,
                            const std::function<void(MessageReader&)>& decode) const {
  const RecordedTopic::Frame& frame = topic.frames.at(numberInName(file).value_or(0));
  const MessageBytes message = files_[frame.file]->read(frame.place);
  const bool is_packed = topic.serialization == Serialization::kCdr && isZstdMessage(message.bytes);
  const Bytes unpacked = is_packed ? unpackZstdMessage(message.bytes) : Bytes();
  MessageReader in(is_packed ? unpacked : message.bytes, topic.serialization, toText(file));
  readRosHeader(in);
  decode(in);
}

void Recording::read(const Path& file, ImageRole role, Image& image) const {
  const RecordedTopic* topic = topicAt(file);
  if (topic == nullptr) return FrameFiles::read(file, role, image);
  decodeFrame(*topic, file, [&](MessageReader& in) {
    readRosImage(in, topic->kind == TopicKind::kCompressedImage, role, image);
  });
}

void Recording::read(const Path& file, Cloud& cloud) const {
  const RecordedTopic* topic = topicAt(file);
  if (topic == nullptr) return FrameFiles::read(file, cloud);
  decodeFrame(*topic, file, [&](MessageReader& in) { readRosCloud(in, cloud); });
}

uint64_t Recording::bytesOf(const Path& file) const {
  const RecordedTopic* topic = topicAt(file);
  return topic != nullptr ? topic->frames.at(numberInName(file).value_or(0)).unpacked_bytes
                          : FrameFiles::bytesOf(file);
}

std::shared_ptr<const Recording> openRecording(const Path& path, const RecordingOptions& options) {
  std::shared_ptr<const Recording>& listing = *options.listing;
  const Path named = path.filename() == "metadata.yaml"
                         ? (path.has_parent_path() ? path.parent_path() : Path("."))
                         : path;
  if (listing && listing->path == named) return listing;
  std::vector<Path> files = filesOfRecording(named);
  if (files.empty()) return nullptr;
  return listing = std::make_shared<Recording>(named, std::move(files));
}

}  // namespace tsdf
