#include "datasets/recordings/recorded_poses.h"

#include "datasets/pairing.h"
#include "datasets/pose_file.h"
#include "datasets/recordings/topic_choice.h"

namespace tsdf {
namespace {

/// Finds the chain of poses from one sensor to the world.
class ChainFinder {
 public:
  ChainFinder(const Recording& recording, const RecordedTopic& sensor,
              const DatasetOptions& options)
      : chain(options.max_time_gap_s),
        recording_(recording),
        options_(options),
        frame_(sensor.frameName()),
        is_cloud_(sensor.kind == TopicKind::kCloud) {}

  /// Returns false if nothing in the recording moves the sensor.
  bool find() {
    const RecordingOptions& wishes = options_.recording;
    if (options_.poses) return followFile(*options_.poses);
    Topics topics = topicsWhere(recording_, [](const RecordedTopic& topic) {
      return topic.kind == TopicKind::kPoses && !topic.poses.poses.empty();
    });
    if (wishes.pose_topic)
      return followTopic(namedTopic(recording_, *wishes.pose_topic, topics, "pose-topic"));
    const std::vector<std::string> line = recording_.tf.lineOf(frame_);
    // Odometry may move the tree's root, where tf has only the robot's joints.
    const bool root_moves = std::ranges::any_of(
        topics, [&](const RecordedTopic* topic) { return topic->child_frame == line.back(); });
    const bool world_in_tf =
        wishes.world_frame && recording_.tf.lineOf(*wishes.world_frame).back() == line.back();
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

  /// A sentence on why find() found nothing.
  [[nodiscard]] Message lack() const {
    const std::vector<std::string> line = recording_.tf.lineOf(frame_);
    const std::string others = otherRoots(line.back());
    if (!others.empty()) {
      return Message(
          "the tf chain is broken: it leads from the sensor only as far as ", join(line, " < "),
          ", and nothing joins that to ", others,
          ". Record /tf_static too, or give the mount with {body-frame} and {extrinsic}.");
    }
    for (const auto& [child, edges] : recording_.tf.edges()) {
      if (!is_cloud_ || !edges.contains(frame_) || !edges.at(frame_).moves()) continue;
      return Message("the clouds are in the frame '", frame_, "', in which ", child,
                     " moves. If that carries the sensor, pass {cloud-frame world} ",
                     Setting{"body-frame", child}, ".");
    }
    return Message("nothing in it gives the motion of the frame '", frame_,
                   "'. If the sensor stood still, pass ",
                   Setting{"world-frame", line.back().empty() ? "''" : line.back()}, ".");
  }

  PoseChain chain;
  std::string world;
  std::string note;
  /// Whether the cloud's own frame is the world, so that the chain only says where the sensor was.
  bool points_are_in_world = false;

 private:
  [[nodiscard]] bool movesInTf(const std::vector<std::string>& line) const {
    const std::string frame = options_.recording.body_frame.value_or(line[0]);
    const std::vector<std::string> from =
        options_.extrinsic || isInWorld() ? recording_.tf.lineOf(frame) : line;
    return std::any_of(from.begin(), from.end() - 1, [&](const std::string& child) {
      return recording_.tf.edgeAbove(child).moves();
    });
  }

  [[nodiscard]] bool isInWorld() const {
    return is_cloud_ && options_.scans.frame == CloudFrame::kWorld;
  }

  [[nodiscard]] std::string otherRoots(const std::string& root) const {
    std::set<std::string> roots;
    for (const auto& [child, edges] : recording_.tf.edges()) {
      if (!recording_.tf.edges().contains(edges.begin()->first)) roots.insert(edges.begin()->first);
    }
    roots.erase(root);
    return join({roots.begin(), roots.end()}, " or ");
  }

  void extend(const std::string& reference, const std::string& frame, const Message& cure) {
    if (chain.prepend(recording_.tf, reference, frame)) return;
    throw InputError(Message("the tf chain is broken: nothing joins ",
                             join(recording_.tf.lineOf(frame), " < "), " to ", reference, ". ",
                             cure));
  }

  /// With an extrinsic, the mount is the user's and not tf's.
  void mountOn(const std::string& body) {
    if (!options_.extrinsic && !points_are_in_world && !isInWorld())
      extend(body, frame_, "Record /tf_static too, or give the mount with {extrinsic}.");
  }

  [[nodiscard]] Message worldChoices(const std::string& frame) const {
    return Message("For {world-frame}, choose from ", join(recording_.tf.lineOf(frame), ", "), ".");
  }

  bool followTf(const std::string& reference) {
    const std::optional<std::string>& body = options_.recording.body_frame;
    if (body) mountOn(*body);
    const std::string start = body.value_or(frame_);
    const bool is_own_root = options_.recording.world_frame || !body;
    world = isInWorld() ? frame_ : is_own_root ? reference : recording_.tf.lineOf(start).back();
    extend(world, start, worldChoices(start));
    note = concat("poses of ", start, " in ", world, " from tf",
                  chain.moves() ? "" : ", in which it stands still");
    return true;
  }

  /// A PoseStamped does not say what it is the pose of. REP 105 calls a robot's body base_link.
  [[nodiscard]] std::string likelyBody(const std::string& reference) const {
    const std::vector<std::string> line = recording_.tf.lineOf(frame_);
    if (std::ranges::count(line, "base_link") > 0) return "base_link";
    size_t top = 0;
    while (top + 1 < line.size() && line[top + 1] != reference &&
           !recording_.tf.edgeAbove(line[top]).moves())
      ++top;
    return line[top];
  }

  bool followTopic(const RecordedTopic& topic) {
    const std::string reference = topic.frameName();
    const std::string body = options_.recording.body_frame.value_or(
        topic.child_frame.empty() ? likelyBody(reference) : topic.child_frame);
    points_are_in_world =
        is_cloud_ && !frame_.empty() && frame_ == reference && !options_.scans.frame;
    mountOn(body);
    chain.prepend(topic.poses);
    world = points_are_in_world || isInWorld() ? frame_
                                               : options_.recording.world_frame.value_or(reference);
    extend(world, reference, worldChoices(reference));
    note = concat(countText(topic.poses.poses.size(), "pose"), " of ", body, " in ", world,
                  " from ", topic.name);
    return true;
  }

  bool followFile(const Path& file) {
    Trajectory trajectory = readTrajectory(file);
    if (!trajectory.hasTimes())
      throw InputError(
          Message("{body-frame} needs poses with times, and ", file, " has none. Give TUM lines."));
    for (ListedPose& listed : trajectory.poses) listed = applyPoseOptions(listed, options_);
    const std::string body = options_.recording.body_frame.value_or(frame_);
    mountOn(body);
    chain.prepend(trajectory);
    note = concat(countText(trajectory.poses.size(), "pose"), " of ", body, " from ", file);
    return true;
  }

  const Recording& recording_;
  const DatasetOptions& options_;
  std::string frame_;
  bool is_cloud_;
};

void requireOverlap(const PoseChain& chain, const RecordedTopic& sensor,
                    const DatasetOptions& options) {
  const Trajectory poses = chain.sampled();
  if (poses.poses.empty())
    throw InputError(
        Message("the transforms of the tf chain have no time in common. Choose a {world-frame} "
                "nearer to the sensor."));
  const double first_s = poses.poses.front().time_s.value_or(0);
  const double last_s = poses.poses.back().time_s.value_or(0);
  if (sensor.frames.back().time_s + options.time_offset_s >= first_s &&
      sensor.frames[0].time_s + options.time_offset_s <= last_s)
    return;
  throw InputError(Message(
      "the clocks do not overlap: ", sensor.name, " has times from ",
      fixedText(sensor.frames[0].time_s, 3), " to ", fixedText(sensor.frames.back().time_s, 3),
      " s, and the poses from ", fixedText(first_s, 3), " to ", fixedText(last_s, 3),
      " s. By the times of recording, pass about ",
      Setting{"time-offset", fixedText(chain.clockLeadS() - sensor.clock_lead_s, 3)}, "."));
}

/// Sensors that tf does not join would each be fused in a world of its own.
void requireOneWorld(const Recording& recording, const std::string& world,
                     const DatasetOptions& options) {
  RecordingOptions of_first = options.recording;
  of_first.sensor = 0;
  const RecordedTopic& first = chooseSensor(recording, of_first);
  ChainFinder finder(recording, first, options);
  if (finder.find() && finder.world == world) return;
  throw InputError(Message(first.name, " and ", options.recording.topics[options.recording.sensor],
                           " are not in one tf tree. Fuse them one at a time."));
}

void pairWithChain(const Recording& recording, const RecordedTopic& sensor,
                   const DatasetOptions& options, Dataset& dataset) {
  ChainFinder finder(recording, sensor, options);
  if (!finder.find()) {
    if (dataset.frames.size() > 1 || options.track || options.recording.topics.size() > 1)
      return goWithoutPoses(dataset, finder.lack(), options);
    dataset.notes.emplace_back("no poses, so the one frame is at the origin");
    return;
  }
  if (options.recording.sensor > 0) requireOneWorld(recording, finder.world, options);
  for (FrameSource& frame : dataset.frames) {
    const auto [pose, obstacle] = finder.chain.at(frame.time_s.value_or(0) + options.time_offset_s);
    frame.world_from_sensor = pose.value_or(Pose{});
    frame.why_no_pose = obstacle;
  }
  if (!options.track && std::ranges::none_of(dataset.frames, [](const FrameSource& frame) {
        return frame.why_no_pose.empty();
      }))
    requireOverlap(finder.chain, sensor, options);
  dataset.notes.push_back(finder.note);
  if (finder.chain.wasRemounted()) {
    dataset.warnings.push_back(concat(recording.path, ": /tf_static changes a mount of ",
                                      sensor.frameName(),
                                      ", and the last value is taken for all frames"));
  }
  dataset.time_offset_s = options.time_offset_s;
  dataset.pose_file = options.poses.value_or(Path());
  if (!dataset.scans) return;
  if (finder.points_are_in_world) dataset.scans->frame = CloudFrame::kWorld;
  if (finder.chain.moves())
    dataset.timeline = std::make_shared<Timeline>(finder.chain.sampled(), options.max_time_gap_s);
}

}  // namespace

void attachRecordedPoses(const Recording& recording, const RecordedTopic& sensor,
                         const DatasetOptions& options, Dataset& dataset) {
  if (options.poses && !options.recording.body_frame) {
    if (options.recording.topics.size() > 1)
      throw InputError(
          Message("{poses} would place all sensors alike. Name the frame that they are for with "
                  "{body-frame}."));
    return pairWithPoseFile(dataset, {}, {}, options);
  }
  try {
    pairWithChain(recording, sensor, options, dataset);
  } catch (const InputError&) {
    // Tracking needs no poses, so it goes on without those that are in doubt.
    if (options.track && !options.poses && !options.recording.pose_topic &&
        !options.recording.world_frame)
      return goWithoutPoses(dataset, {}, options);
    throw;
  }
}

}  // namespace tsdf
