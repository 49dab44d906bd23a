#include "io/recordings/recorded_sensor.h"

#include "io/datasets/pairing.h"
#include "io/recordings/pose_source.h"
#include "io/recordings/topic_choice.h"
#include "io/recordings/world_clouds.h"

namespace tsdf {
namespace {

void requireOverlap(const PoseChain& chain, const RecordedTopic& sensor,
                    const DatasetOptions& options) {
  const PoseList poses = chain.sampled();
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
void requireOneWorld(const RecordedSensor& sensor, const std::string& world,
                     const DatasetOptions& options) {
  DatasetOptions of_first = options;
  of_first.sensor = 0;
  const RecordedSensor first(sensor.recording, chooseSensor(sensor.recording, of_first), of_first);
  const std::optional<PoseSource> source = findPoseSource(first, options);
  const std::string both = concat(first.topic.name, " and ", sensor.topic.name);
  if (!source || source->world != world)
    throw InputError(Message(both, " are not in one tf tree. Fuse them one at a time."));
  if (options.world_frame || options.poses ||
      (first.sharesRobotWith(sensor.topic) && sensor.sharesRobotWith(first.topic)))
    return;
  throw InputError(Message(both, " each have their own tf, so ", world,
                           " may be another frame for each. If it is the same, pass ",
                           Setting{"world-frame", world}, ". If not, fuse them one at a time."));
}

void placeCloudsInWorld(const PoseSource& source, const RecordedSensor& sensor,
                        const DatasetOptions& options, Dataset& dataset) {
  if (source.points_are_in_world && dataset.scans) {
    dataset.scans->frame = CloudFrame::kWorld;
    dataset.notes.push_back(concat("the clouds' frame ", sensor.topic.frameName(),
                                   " is a world, so the poses say where they were seen from"));
  }
  if (!source.chain_in_cloud_frame) return;
  std::map<Path, Pose> world_from_clouds;
  for (const FrameSource& frame : dataset.frames) {
    const std::optional<Pose> cloud_from_sensor =
        source.chain_in_cloud_frame->at(frame.time_s.value_or(0) + options.time_offset_s).pose;
    if (cloud_from_sensor && frame.why_no_pose.empty())
      world_from_clouds[frame.file] = frame.world_from_sensor * cloud_from_sensor->inverse();
  }
  dataset.files = withCloudsMoved(dataset.files, std::move(world_from_clouds));
}

void pairWithChain(RecordedSensor& sensor, const DatasetOptions& options, Dataset& dataset) {
  std::optional<PoseSource> found = findPoseSource(sensor, options);
  if (!found) {
    if (dataset.frames.size() > 1 || options.track || options.topics.size() > 1)
      return goWithoutPoses(dataset, lackOfPoses(sensor, options), options);
    dataset.notes.emplace_back("no poses, so the one frame is at the origin");
    return;
  }
  const PoseSource& source = *found;
  if (options.sensor > 0) requireOneWorld(sensor, source.world, options);
  for (FrameSource& frame : dataset.frames) {
    const auto [pose, obstacle] = source.chain.at(frame.time_s.value_or(0) + options.time_offset_s);
    frame.world_from_sensor = pose.value_or(Pose{});
    frame.why_no_pose = obstacle;
  }
  if (!options.track && std::ranges::none_of(dataset.frames, [](const FrameSource& frame) {
        return frame.why_no_pose.empty();
      }))
    requireOverlap(source.chain, sensor.topic, options);
  sensor.used.insert(sensor.tf_topics.begin(), sensor.tf_topics.end());
  sensor.used.insert(source.pose_topic);
  dataset.notes.push_back(source.note);
  if (source.chain.wasRemounted()) {
    dataset.warnings.push_back(concat(sensor.recording.path, ": /tf_static changes a mount of ",
                                      sensor.topic.frameName(),
                                      ", and the last value is taken for all frames"));
  }
  dataset.time_offset_s = options.time_offset_s;
  dataset.pose_file = options.poses.value_or(Path());
  if (dataset.scans) placeCloudsInWorld(source, sensor, options, dataset);
  if (!source.chain.moves()) return;
  if (dataset.scans)
    dataset.timeline = std::make_shared<Timeline>(source.chain.sampled(), options.max_time_gap_s);
  dataset.body_at_time = [chain = std::make_shared<const PoseChain>(std::move(found->chain))](
                             double time_s) { return chain->at(time_s).pose; };
}

}  // namespace

void attachRecordedPoses(RecordedSensor& sensor, const DatasetOptions& options, Dataset& dataset) {
  if (options.poses && !options.body_frame) {
    if (options.topics.size() > 1)
      throw InputError(
          Message("{poses} would place all sensors alike. Name the frame that they are for with "
                  "{body-frame}."));
    return pairWithPoseFile(dataset, {}, {}, options);
  }
  try {
    pairWithChain(sensor, options, dataset);
  } catch (const InputError&) {
    // Tracking needs no poses, so it goes on without those that are in doubt.
    if (options.track && !options.poses && !options.pose_topic && !options.world_frame)
      return goWithoutPoses(dataset, {}, options);
    throw;
  }
}

}  // namespace tsdf
