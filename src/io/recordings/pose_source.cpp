#include "io/recordings/pose_source.h"

#include "io/datasets/pairing.h"
#include "io/datasets/pose_file.h"
#include "io/recordings/topic_choice.h"
#include "io/recordings/world_clouds.h"

namespace tsdf {
namespace {

class ChainFinder : public PoseSource {
 public:
  ChainFinder(const RecordedSensor& sensor, const DatasetOptions& options)
      : PoseSource(options.max_time_gap_s),
        sensor_(sensor),
        tf_(sensor.tf),
        options_(options),
        frame_(sensor.topic.frameName()),
        is_cloud_(sensor.topic.kind == TopicKind::kCloud) {
    if (sensor.place_in_frame_m == Double3{} || options.extrinsic) return;
    chain.prepend(TfEdge{{{0, Pose{Pose{}.rotation, sensor.place_in_frame_m}}}, true});
  }

  /// Returns false if nothing in the recording moves the sensor.
  bool find() {
    const DatasetOptions& wishes = options_;
    if (options_.poses) return followFile(*options_.poses);
    Topics topics = topicsWhere(sensor_.recording, [&](const RecordedTopic& topic) {
      return !topic.transforms.empty() ||
             (topic.kind == TopicKind::kPoses && !topic.poses.poses.empty());
    });
    if (wishes.pose_topic) {
      const RecordedTopic& named =
          namedTopic(sensor_.recording, *wishes.pose_topic, topics, "pose-topic");
      if (named.kind == TopicKind::kPoses) return followTopic(named);
    }
    std::erase_if(topics, [&](const RecordedTopic* topic) {
      return wishes.pose_topic || topic->kind == TopicKind::kTf || !sensor_.sharesRobotWith(*topic);
    });
    if (followCarrier(topics)) return true;
    const std::vector<std::string> line = tf_.lineOf(frame_);
    // Odometry may move the tree's root, where tf has only the robot's joints.
    const bool root_moves = std::ranges::any_of(
        topics, [&](const RecordedTopic* topic) { return topic->child_frame == line.back(); });
    const bool world_in_tf =
        wishes.world_frame && tf_.lineOf(*wishes.world_frame).back() == line.back();
    if (world_in_tf || (!root_moves && movesInTf(line)))
      return followTf(wishes.world_frame.value_or(line.back()));
    // A goal or a first guess is no path.
    std::erase_if(topics, [&](const RecordedTopic* topic) {
      return topic->name.find("goal") != std::string::npos ||
             topic->name.ends_with("initialpose") ||
             (root_moves && topic->child_frame != line.back());
    });
    if (topics.size() > 1) {
      throw InputError(Message("several topics have poses: ", namesOf(topics),
                               ". Choose one, as in ", Setting{"pose-topic", topics[0]->name},
                               "."));
    }
    if (topics.size() == 1) return followTopic(*topics[0]);
    return wishes.world_frame && followTf(*wishes.world_frame);
  }

  [[nodiscard]] Message lack() const {
    const std::vector<std::string> line = tf_.lineOf(frame_);
    const Topics other_tf = topicsWhere(sensor_.recording, [&](const RecordedTopic& topic) {
      return !topic.transforms.empty() && !topic.isStaticTf() &&
             std::ranges::count(sensor_.tf_topics, &topic) == 0;
    });
    if (!other_tf.empty()) {
      return Message("nothing in the sensor's own tf moves the frame '", frame_, "'. If one of ",
                     namesOf(other_tf), " does, name it, as in ",
                     Setting{"pose-topic", other_tf[0]->name}, ".");
    }
    const std::string others = otherRoots(line.back());
    if (!others.empty()) {
      return Message(
          "the tf chain is broken: it leads from the sensor only as far as ", join(line, " < "),
          ", and nothing joins that to ", others,
          ". Record /tf_static too, or give the mount with {body-frame} and {extrinsic}.");
    }
    for (const auto& [child, edges] : tf_.edges()) {
      if (!is_cloud_ || !edges->contains(frame_) || !edges->at(frame_).moves()) continue;
      return doubtAbout(child);
    }
    return Message("nothing in it gives the motion of the frame '", frame_,
                   "'. If the sensor stood still, pass ",
                   Setting{"world-frame", line.back().empty() ? "''" : line.back()}, ".");
  }

 private:
  [[nodiscard]] Message doubtAbout(const std::string& carrier) const {
    return Message("the clouds are in the frame '", frame_, "', in which ", carrier,
                   " moves. If that carries the sensor, pass {cloud-frame world} ",
                   Setting{"body-frame", carrier}, ".");
  }

  /// Returns false unless the clouds are in a world frame, through which something carries their
  /// sensor. A correction may move that frame too, as from map to odom.
  bool followCarrier(Topics odometries) {
    const DatasetOptions& wishes = options_;
    if (!is_cloud_ || frame_.empty() || ridesOnRobot(sensor_) ||
        (options_.cloud_frame && (!isInWorld() || wishes.body_frame)))
      return false;
    const std::vector<std::string> line = tf_.lineOf(frame_);
    const bool frame_moves = anyEdgeMoves(line);
    if (frame_moves && !options_.cloud_frame) default_world_ = line.back();
    std::erase_if(odometries, [&](const RecordedTopic* topic) {
      return topic->type != "nav_msgs/Odometry" || topic->frameName() != frame_ ||
             topic->child_frame == frame_ || topic->child_frame.empty();
    });
    if (odometries.size() == 1 && !wishes.body_frame) return followTopic(*odometries[0]);
    if (const std::optional<std::string> carrier = carrierInTf(sensor_)) {
      points_are_in_world = true;
      const std::string start = wishes.body_frame.value_or(viewpointOn(*carrier));
      extendToWorld(start, frame_);
      note = concat("poses of ", start, " in ", world, " from ", tfNames());
      return true;
    }
    if (odometries.size() == 1) return followTopic(*odometries[0]);
    if (!frame_moves) return false;
    if (const std::optional<std::string> carrier = doubtfulCarrierInTf(sensor_))
      throw InputError(Message(doubtAbout(*carrier), " If not, pass {cloud-frame sensor}."));
    default_world_.reset();
    return false;
  }

  [[nodiscard]] std::string viewpointOn(const std::string& body) const {
    return options_.extrinsic ? body : lidarOn(sensor_, body);
  }

  /// Takes the chain on from `start` to the world that the user chose, or else to `reference`.
  void extendToWorld(const std::string& start, const std::string& reference) {
    const bool is_in_world = points_are_in_world || isInWorld();
    world =
        options_.world_frame.value_or(is_in_world ? default_world_.value_or(frame_) : reference);
    if (!is_in_world) return extend(world, start, worldChoices(start));
    extend(frame_, start, "Name the frame that carries the sensor with {body-frame}.");
    if (world == frame_) return;
    chain_in_cloud_frame = chain;
    extend(world, frame_, worldChoices(frame_));
  }

  [[nodiscard]] std::string tfNames() const {
    return sensor_.tf_topics.empty() ? "tf" : namesOf(sensor_.tf_topics);
  }

  [[nodiscard]] bool anyEdgeMoves(const std::vector<std::string>& line) const {
    return std::any_of(line.begin(), line.end() - 1,
                       [&](const std::string& child) { return tf_.edgeAbove(child).moves(); });
  }

  [[nodiscard]] bool movesInTf(const std::vector<std::string>& line) const {
    const std::string frame = options_.body_frame.value_or(line[0]);
    return anyEdgeMoves(options_.extrinsic || isInWorld() ? tf_.lineOf(frame) : line);
  }

  [[nodiscard]] bool isInWorld() const {
    return is_cloud_ && options_.cloud_frame == CloudFrame::kWorld;
  }

  [[nodiscard]] std::string otherRoots(const std::string& root) const {
    std::set<std::string> roots;
    for (const auto& [child, edges] : tf_.edges()) {
      if (!tf_.edges().contains(edges->begin()->first)) roots.insert(edges->begin()->first);
    }
    roots.erase(root);
    return join({roots.begin(), roots.end()}, " or ");
  }

  void extend(const std::string& reference, const std::string& frame, const Message& cure) {
    if (chain.prepend(tf_, reference, frame)) return;
    throw InputError(Message("the tf chain is broken: nothing joins ",
                             join(tf_.lineOf(frame), " < "), " to ", reference, ". ", cure));
  }

  /// With an extrinsic, the mount is the user's and not tf's.
  void mountOn(const std::string& body) {
    if (!options_.extrinsic && !points_are_in_world && !isInWorld())
      extend(body, frame_, "Record /tf_static too, or give the mount with {extrinsic}.");
  }

  [[nodiscard]] Message worldChoices(const std::string& frame) const {
    return Message("For {world-frame}, choose from ", join(tf_.lineOf(frame), ", "), ".");
  }

  bool followTf(const std::string& reference) {
    const std::optional<std::string>& body = options_.body_frame;
    if (body) mountOn(*body);
    const std::string start = body.value_or(frame_);
    const bool is_own_root = options_.world_frame || !body;
    extendToWorld(start, is_own_root ? reference : tf_.lineOf(start).back());
    note = concat("poses of ", start, " in ", world, " from ", tfNames(),
                  chain.moves() ? "" : ", in which it stands still");
    return true;
  }

  /// A PoseStamped does not say what it is the pose of. REP 105 calls a robot's body base_link.
  [[nodiscard]] std::string likelyBody(const std::string& reference) const {
    const std::vector<std::string> line = tf_.lineOf(frame_);
    if (std::ranges::count(line, "base_link") > 0) return "base_link";
    size_t top = 0;
    while (top + 1 < line.size() && line[top + 1] != reference && !tf_.edgeAbove(line[top]).moves())
      ++top;
    return line[top];
  }

  bool followTopic(const RecordedTopic& topic) {
    const std::string reference = topic.frameName();
    const std::string body = options_.body_frame.value_or(
        topic.child_frame.empty() ? likelyBody(reference) : topic.child_frame);
    points_are_in_world =
        is_cloud_ && !frame_.empty() && frame_ == reference && !options_.cloud_frame;
    mountOn(body);
    const bool seeks_lidar = (points_are_in_world || isInWorld()) && !options_.body_frame;
    const std::string viewpoint = seeks_lidar ? viewpointOn(body) : body;
    extend(body, viewpoint, {});
    chain.prepend(topic.poses);
    extendToWorld(reference, reference);
    pose_topic = &topic;
    note = concat(countText(topic.poses.poses.size(), "pose"), " of ", viewpoint, " in ", world,
                  " from ", topic.name);
    return true;
  }

  bool followFile(const Path& file) {
    PoseList trajectory = readTrajectory(file);
    if (!trajectory.hasTimes())
      throw InputError(
          Message("{body-frame} needs poses with times, and ", file, " has none. Give TUM lines."));
    for (ListedPose& listed : trajectory.poses) listed = applyPoseOptions(listed, options_);
    const std::string body = options_.body_frame.value_or(frame_);
    mountOn(body);
    chain.prepend(trajectory);
    note = concat(countText(trajectory.poses.size(), "pose"), " of ", body, " from ", file);
    return true;
  }

  const RecordedSensor& sensor_;
  const TfTree& tf_;
  const DatasetOptions& options_;
  std::string frame_;
  bool is_cloud_;
  /// The root of tf, for clouds in a world frame that moves.
  std::optional<std::string> default_world_;
};

}  // namespace

std::optional<PoseSource> findPoseSource(const RecordedSensor& sensor,
                                         const DatasetOptions& options) {
  ChainFinder finder(sensor, options);
  if (!finder.find()) return std::nullopt;
  return std::move(static_cast<PoseSource&>(finder));
}

Message lackOfPoses(const RecordedSensor& sensor, const DatasetOptions& options) {
  return ChainFinder(sensor, options).lack();
}

}  // namespace tsdf
