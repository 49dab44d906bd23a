#include "io/recordings/recorded_sensor.h"

#include "io/recordings/topic_choice.h"

namespace tsdf {
namespace {

/// The topic called `name` in the innermost namespace of `other` that has one, or null.
const RecordedTopic* nearestTf(const Recording& recording, const RecordedTopic& other,
                               std::string_view name) {
  for (std::string space = other.above(1);; space.erase(space.rfind('/'))) {
    const RecordedTopic* found = recording.find(concat(space, name));
    if (found != nullptr && found->kind == TopicKind::kTf) return found;
    if (space.empty()) return nullptr;
  }
}

/// Robots often give their frames the same names, so their trees must be kept apart.
const RecordedTopic* chooseTf(const Recording& recording, const RecordedTopic& sensor,
                              bool is_static) {
  if (const RecordedTopic* own = nearestTf(recording, sensor, is_static ? "/tf_static" : "/tf"))
    return own;
  const Topics all = topicsWhere(recording, [&](const RecordedTopic& topic) {
    return topic.kind == TopicKind::kTf && topic.isStaticTf() == is_static;
  });
  if (all.size() != 1) return nullptr;
  const std::string space = all[0]->above(1);
  const Topics its_sensors = topicsWhere(recording, [&](const RecordedTopic& topic) {
    return !topic.frames.empty() && topic.isWithin(space);
  });
  return sensor.isWithin(space) || its_sensors.empty() ? all[0] : nullptr;
}

/// "/a, /b, and 3 more", with images and clouds first, and topics of no use to fusion last.
std::string shortListOf(Topics topics) {
  constexpr size_t kMostNamed = 8;
  constexpr size_t kLineLength = 100;
  std::ranges::stable_sort(topics, {}, [](const RecordedTopic* topic) {
    return std::pair(topic->frames.empty(), topic->kind == TopicKind::kOther);
  });
  std::vector<std::string> names;
  for (const RecordedTopic* topic : topics) {
    if (names.size() == kMostNamed ||
        (topic->frames.empty() && join(names, ", ").size() > kLineLength))
      break;
    names.push_back(topic->name + (topic->encoding.empty() ? "" : " (" + topic->encoding + ")"));
  }
  if (const size_t more = topics.size() - names.size(); more > 0)
    names.push_back(concat("and ", more, " more that `tsdf_fuse info` lists"));
  return join(names, ", ");
}

}  // namespace

RecordedSensor::RecordedSensor(const Recording& whole, const RecordedTopic& frames,
                               const DatasetOptions& options)
    : recording(whole), topic(frames), used{&frames} {
  const RecordedTopic* named = options.pose_topic ? whole.find(*options.pose_topic) : nullptr;
  if (named != nullptr && named->kind != TopicKind::kTf) named = nullptr;
  // A named robot's tf stands for the sensor's own. Any other named topic adds to that.
  const RecordedTopic& member = named != nullptr && named->name.ends_with("/tf") ? *named : frames;
  for (const RecordedTopic* source :
       {chooseTf(whole, member, true), chooseTf(whole, member, false), named}) {
    if (source == nullptr || std::ranges::count(tf_topics, source) > 0) continue;
    tf_topics.push_back(source);
    tf.add(source->transforms);
  }
}

bool RecordedSensor::sharesRobotWith(const RecordedTopic& other) const {
  const RecordedTopic* its_tf = nearestTf(recording, other, "/tf");
  return its_tf == nullptr || topic.isWithin(its_tf->above(1)) ||
         std::ranges::count(tf_topics, its_tf) > 0;
}

void RecordedSensor::noteWhatIsPassedOver(const DatasetOptions& options, Dataset& dataset) const {
  Topics unused;
  for (const auto& [name, other] : recording.topics) {
    if (!used.contains(&other)) {
      unused.push_back(&other);
      continue;
    }
    for (const auto& [reason, count] : other.passed_over) {
      dataset.notes.push_back(concat(
          "passed over on ", name, ": ",
          countText(count, other.kind == TopicKind::kTf ? "transform" : "message"), " ", reason));
    }
    const auto replaced = std::ranges::count_if(other.transforms, [&](const auto& edges) {
      return tf.edges().at(edges.first) != &edges.second;
    });
    if (replaced > 0) {
      dataset.notes.push_back(concat("passed over on ", name, ": ", countText(replaced, "frame"),
                                     " that another topic places too"));
    }
  }
  if (unused.empty()) return;
  dataset.notes.push_back(concat("passed over", options.topics.size() > 1 ? " for this sensor" : "",
                                 ": ", shortListOf(unused)));
}

}  // namespace tsdf
