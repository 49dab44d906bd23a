#include "io/recordings/topic_choice.h"

#include "io/text/heading.h"

namespace tsdf {
namespace {

bool canBeFused(const RecordedTopic& topic) {
  return topic.kind == TopicKind::kCloud || topic.pixels == PixelKind::kIntegerDepth ||
         topic.pixels == PixelKind::kFloatDepth;
}

/// Cameras and LiDARs publish other images in the encodings of depth.
bool isPlainSensor(const RecordedTopic& topic) {
  if (!canBeFused(topic) || topic.kind == TopicKind::kCloud) return canBeFused(topic);
  return !hasWord(topic.name,
                  "range ir infra infrared nearir signal reflec intensity amplitude confidence "
                  "disparity thermal") &&
         (hasWord(topic.encoding, "uc fc") ||
          lowerCase(topic.name).find("depth") != std::string::npos);
}

/// image_transport publishes compressed copies below the topic of the raw images. Of those that
/// were recorded, the first by name is kept.
Topics withoutCopies(Topics topics) {
  std::set<std::string> kept;
  std::erase_if(topics, [&](const RecordedTopic* topic) {
    const std::string raw = topic->above(1);
    if (topic->kind == TopicKind::kCompressedImage) {
      if (kept.contains(raw)) return true;
      if (isAmong(topic->name.substr(raw.size() + 1), "compressed compressedDepth zstd zlib"))
        kept.insert(raw);
    }
    kept.insert(topic->name);
    return false;
  });
  return topics;
}

/// Keeps the topics that fit, unless none does.
void prefer(Topics& topics, const std::function<bool(const RecordedTopic&)>& fits) {
  if (std::ranges::any_of(topics, [&](const RecordedTopic* topic) { return fits(*topic); }))
    std::erase_if(topics, [&](const RecordedTopic* topic) { return !fits(*topic); });
}

/// Keeps the topics in the innermost namespace of `other` that has any.
void preferNeighbors(Topics& topics, const RecordedTopic& other) {
  for (int parts = 0; !other.above(parts).empty(); ++parts)
    prefer(topics, [&](const RecordedTopic& topic) {
      return topic.name.starts_with(other.above(parts) + "/");
    });
}

[[noreturn]] void refuseWithoutSensor(const Recording& recording) {
  const Topics packets = topicsWhere(recording, [](const RecordedTopic& topic) {
    return topic.type.find("Packet") != std::string::npos ||
           topic.type.ends_with("/VelodyneScan") || topic.type.ends_with("/PandarScan");
  });
  if (!packets.empty()) {
    throw InputError(concat("it holds a LiDAR's raw packets (", namesOf(packets),
                            "), and no clouds. Play it through the sensor's ROS driver, and record "
                            "the PointCloud2 topic."));
  }
  const Topics doubtful = topicsWhere(recording, canBeFused);
  throw InputError(Message("none of its ", countText(recording.topics.size(), "topic"),
                           " has depth images or PointCloud2 clouds. ",
                           doubtful.empty()
                               ? Message("Record one that does. `tsdf_fuse info` lists them.")
                               : Message("If ", namesOf(doubtful), " is depth, pass ",
                                         Setting{"topic", doubtful[0]->name}, ".")));
}

}  // namespace

bool hasWord(const std::string& name, std::string_view words) {
  const std::string lower = lowerCase(name);
  for (size_t first = 0, end = 0; first < lower.size(); first = end + 1) {
    end = std::min(lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz", first), lower.size());
    if (end > first && isAmong(lower.substr(first, end - first), words)) return true;
  }
  return false;
}

Topics topicsWhere(const Recording& recording,
                   const std::function<bool(const RecordedTopic&)>& fits) {
  Topics topics;
  for (const auto& [name, topic] : recording.topics) {
    if (fits(topic)) topics.push_back(&topic);
  }
  return topics;
}

std::string namesOf(const Topics& topics) {
  std::vector<std::string> names;
  for (const RecordedTopic* topic : topics) names.push_back(topic->name);
  return join(names, ", ");
}

const RecordedTopic& namedTopic(const Recording& recording, const std::string& name,
                                const Topics& choices, const char* option) {
  const RecordedTopic* topic = recording.find(name);
  if (std::ranges::count(choices, topic) > 0) return *topic;
  throw InputError(Message(
      Setting{option, name},
      topic == nullptr ? std::string(" has no messages in it. ")
                       : concat(" does not suit: it is ", topic->type,
                                topic->encoding.empty() ? "" : ", " + topic->encoding, ". "),
      choices.empty() ? std::string("No topic does, so leave it out.")
                      : "Choose from " + namesOf(choices) + "."));
}

const RecordedTopic& chooseSensor(const Recording& recording, const DatasetOptions& options) {
  if (!options.topics.empty())
    return namedTopic(recording, options.topics[options.sensor], topicsWhere(recording, canBeFused),
                      "topic");
  const Topics sensors = withoutCopies(topicsWhere(recording, isPlainSensor));
  if (sensors.empty()) refuseWithoutSensor(recording);
  if (sensors.size() == 1) return *sensors[0];
  throw InputError(Message("several topics could be fused: ", namesOf(sensors),
                           ". Choose one, as in ", Setting{"topic", sensors[0]->name},
                           ", or several, as in ",
                           Setting{"topic", sensors[0]->name + "," + sensors[1]->name}, "."));
}

const RecordedTopic* chooseColor(const RecordedSensor& sensor, const DatasetOptions& options) {
  const Recording& recording = sensor.recording;
  const RecordedTopic& depth = sensor.topic;
  if (!options.color_topics.empty()) {
    const auto is_depth = [&](const std::string& name) {
      const RecordedTopic* topic = recording.find(name);
      return topic != nullptr && topic->isImage();
    };
    const auto depths = std::max<size_t>(std::ranges::count_if(options.topics, is_depth), 1);
    if (options.color_topics.size() != depths) {
      throw InputError(Message("{color-topic} names ",
                               countText(options.color_topics.size(), "topic"), " for ", depths,
                               " of depth images. Give one for each, in their order."));
    }
    const size_t place =
        std::ranges::count_if(std::span(options.topics).first(options.sensor), is_depth);
    const Topics images = topicsWhere(recording, [](const RecordedTopic& topic) {
      return topic.isImage() && !canBeFused(topic);
    });
    return &namedTopic(recording, options.color_topics[place], images, "color-topic");
  }
  const Topics all = withoutCopies(topicsWhere(recording, [&](const RecordedTopic& topic) {
    return topic.pixels == PixelKind::kColor && sensor.sharesRobotWith(topic);
  }));
  Topics colors = all;
  preferNeighbors(colors, depth);
  prefer(colors,
         [&](const RecordedTopic& topic) { return topic.frameName() == depth.frameName(); });
  // Of one camera's images, the rectified ones go with rectified depth.
  if (std::ranges::all_of(colors, [&](const RecordedTopic* topic) {
        return topic->frameName() == colors[0]->frameName();
      }))
    prefer(colors, [&](const RecordedTopic& topic) {
      return hasWord(topic.name, "rect") == hasWord(depth.name, "rect");
    });
  if (colors.size() < 2) return colors.empty() ? nullptr : colors[0];
  throw InputError(Message("several topics could give ", depth.name, " its colour: ", namesOf(all),
                           ". Choose one, as in ", Setting{"color-topic", colors[0]->name},
                           ", or pass {no-color}."));
}

std::string realSenseStreamOf(const RecordedTopic& images) {
  const size_t end = images.name.rfind("/image/data");
  return end == std::string::npos ? "" : images.name.substr(0, end);
}

const RecordedTopic* findCameraInfo(const RecordedSensor& sensor, const RecordedTopic& images) {
  // By ROS's convention it lies beside the images. The RealSense SDK has it anywhere in the stream.
  const std::string beside = images.above(images.kind == TopicKind::kCompressedImage ? 2 : 1);
  const std::string stream = realSenseStreamOf(images);
  Topics found = topicsWhere(sensor.recording, [&](const RecordedTopic& topic) {
    return !topic.cameras.empty() &&
           (topic.above(1) == beside || topic.above(1) == images.above(1) ||
            (!stream.empty() && topic.isWithin(stream)));
  });
  const auto shares_frame = [&](const RecordedTopic& topic) {
    return !topic.cameras.empty() && topic.frameName() == images.frameName() &&
           sensor.sharesRobotWith(topic);
  };
  if (found.empty()) found = topicsWhere(sensor.recording, shares_frame);
  prefer(found, shares_frame);
  preferNeighbors(found, images);
  prefer(found, [&](const RecordedTopic& topic) {
    return hasWord(topic.name, "depth") == hasWord(images.name, "depth");
  });
  return found.size() == 1 ? found[0] : nullptr;
}

}  // namespace tsdf
