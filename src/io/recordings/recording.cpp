#include "io/recordings/recording.h"

#include "io/bags/ros_messages.h"
#include "io/bags/unpacking.h"
#include "io/datasets/folder.h"
#include "io/text/heading.h"
#include "io/text/text_file.h"

namespace tsdf {
namespace {

constexpr std::string_view kTextType = "std_msgs/String";

constexpr std::pair<std::string_view, TopicKind> kTopicKinds[] = {
    {"sensor_msgs/Image", TopicKind::kImage},
    {"sensor_msgs/CompressedImage", TopicKind::kCompressedImage},
    {"sensor_msgs/PointCloud2", TopicKind::kCloud},
    {"sensor_msgs/CameraInfo", TopicKind::kCameraInfo},
    {"nav_msgs/Odometry geometry_msgs/PoseStamped geometry_msgs/PoseWithCovarianceStamped "
     "geometry_msgs/TransformStamped",
     TopicKind::kPoses},
    {"tf2_msgs/TFMessage tf/tfMessage", TopicKind::kTf},
    {"geometry_msgs/Transform", TopicKind::kBareTransform}};

/// The RealSense SDK has numbers and strings for much, so only their names tell them apart.
TopicKind kindOfRealSense(const Topic& topic) {
  const std::string& name = topic.name;
  if (name.ends_with("/option/Depth_Units/value") || name.ends_with("/option/Depth Units/value"))
    return TopicKind::kDepthUnit;
  if (topic.type != kTextType || !name.starts_with("/device_")) return TopicKind::kOther;
  if (name.ends_with("/camera_info")) return TopicKind::kCameraInfo;
  if (name.find("/tf/") != std::string::npos) return TopicKind::kBareTransform;
  return name.find("/Depth_") != std::string::npos && name.ends_with("/image/metadata")
             ? TopicKind::kDepthUnit
             : TopicKind::kOther;
}

TopicKind kindOf(const Topic& topic) {
  if (topic.serialization == Serialization::kOther) return TopicKind::kOther;
  if (isLivoxCloud(topic.type)) return TopicKind::kCloud;
  if (topic.type == kTextType || topic.type == "std_msgs/Float32") return kindOfRealSense(topic);
  for (const auto& [types, kind] : kTopicKinds) {
    if (isAmong(topic.type, types)) return kind;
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

void takeCamera(CameraInfo camera, double time_s, RecordedTopic& topic) {
  // A driver may send zeros until it has read its calibration.
  const auto is_blank = [](const CameraInfo& info) { return info.k[0] == 0 && info.p[0] == 0; };
  if (!topic.cameras.empty() && (is_blank(camera) || is_blank(topic.cameras.begin()->second))) {
    ++topic.passed_over["without a calibration"];
    if (is_blank(camera)) return;
    topic.cameras.clear();
  }
  if (topic.cameras.empty() || topic.cameras.rbegin()->second != camera)
    topic.cameras[time_s] = std::move(camera);
}

void takeDepthUnit(MessageReader& in, double log_time_s, RecordedTopic& topic) {
  const std::optional<double> unit_m = topic.type != kTextType ? decimalOf(in.get<float>())
                                       : topic.name.ends_with("/value")
                                           ? readRealSenseDepthUnitM(in)
                                           : readRealSenseFrameUnitM(in);
  std::map<double, double>& units_m = topic.depth_units_m;
  if (unit_m && *unit_m > 0 && (units_m.empty() || units_m.rbegin()->second != *unit_m))
    units_m[log_time_s] = *unit_m;
}

void takeTransforms(MessageReader& in, double log_time_s, RecordedTopic& topic) {
  for (auto left = in.get<uint32_t>(); left > 0; --left) {
    const RosHeader parent = readRosHeader(in);
    const std::string child = readFrameName(in);
    const std::optional<Pose> pose = readRosPose(in);
    // tf2 drops these too.
    if (!pose || parent.frame.empty() || child.empty() || child == parent.frame) {
      ++topic.passed_over[pose ? "without a parent and a child" : "without a valid pose"];
      continue;
    }
    TfEdge& edge = addTransform(topic.transforms, parent.frame, child, topic.isStaticTf(),
                                parent.time_s, *pose);
    if (edge.poses.size() == 1) edge.clock_lead_s = parent.time_s - log_time_s;
  }
}

void takePose(MessageReader& in, double time_s, RecordedTopic& topic) {
  if (isAmong(topic.type, "nav_msgs/Odometry geometry_msgs/TransformStamped"))
    topic.child_frame = readFrameName(in);
  if (const std::optional<Pose> pose = readRosPose(in)) {
    topic.poses.poses.emplace_back(time_s, *pose);
  } else {
    ++topic.passed_over["without a valid pose"];
  }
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
  if (topic.kind == TopicKind::kOther) return;
  if (topic.type != entry.topic.type) {
    ++topic.passed_over["of another type"];
    return;
  }
  const bool is_packed = topic.serialization == Serialization::kCdr && isZstdMessage(entry.bytes);
  const Bytes unpacked = is_packed ? unpackZstdMessage(entry.bytes) : Bytes();
  const std::span<const uint8_t> bytes = is_packed ? unpacked : entry.bytes;
  MessageReader in(bytes, topic.serialization, concat(paths_[file], ": ", topic.name));
  if (topic.kind == TopicKind::kTf) return takeTransforms(in, entry.log_time_s, topic);
  if (topic.kind == TopicKind::kDepthUnit) return takeDepthUnit(in, entry.log_time_s, topic);
  if (topic.kind == TopicKind::kBareTransform) {
    const std::optional<Pose> pose =
        topic.type == kTextType ? readRealSenseExtrinsic(in) : readRosPose(in);
    if (pose) topic.poses.poses = {{0, *pose}};
  } else if (topic.type == kTextType) {
    takeCamera(readRealSenseCamera(in), entry.log_time_s, topic);
  } else {
    const double time_s = takeHeader(in, entry.log_time_s, topic);
    if (topic.kind == TopicKind::kCameraInfo) return takeCamera(readCameraInfo(in), time_s, topic);
    if (topic.kind == TopicKind::kPoses) return takePose(in, time_s, topic);
    if (topic.isImage() && topic.pixels == PixelKind::kOther) {
      ImageForm form = readImageForm(in, topic.kind == TopicKind::kCompressedImage);
      topic.encoding = std::move(form.encoding);
      topic.pixels = form.pixels;
    }
    if (topic.clock_restart == 0 && topic.untimed == 0 && !topic.frames.empty() &&
        time_s < topic.frames.back().time_s - 1 && time_s > topic.frames[0].time_s - 1)
      topic.clock_restart = topic.messages;
    topic.frames.push_back({time_s, file, entry.place, bytes.size()});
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
  decodeFrame(*topic, file, [&](MessageReader& in) {
    (isLivoxCloud(topic->type) ? readLivoxCloud : readRosCloud)(in, cloud);
  });
}

uint64_t Recording::bytesOf(const Path& file) const {
  const RecordedTopic* topic = topicAt(file);
  return topic != nullptr ? topic->frames.at(numberInName(file).value_or(0)).unpacked_bytes
                          : FrameFiles::bytesOf(file);
}

std::shared_ptr<const Recording> openRecording(const Path& path, const DatasetOptions& options) {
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
