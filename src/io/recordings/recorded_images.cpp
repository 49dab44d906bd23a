#include "io/recordings/recorded_sensor.h"

#include "io/datasets/camera_file.h"
#include "io/recordings/recorded_camera.h"
#include "io/recordings/topic_choice.h"
#include "io/text/text_file.h"

namespace tsdf {
namespace {

/// The value that holds at a time, or the first one.
template <typename Value>
const Value& valueAtTime(const std::map<double, Value>& from_times_s, double time_s) {
  const auto after = from_times_s.upper_bound(time_s);
  return (after == from_times_s.begin() ? after : std::prev(after))->second;
}

RecordedCamera firstCameraOf(const RecordedTopic& info, const RecordedTopic& images) {
  return {info.cameras.begin()->second, images, info.name};
}

/// By ROS's convention both cameras of a stereo pair name the first one's frame, and P has the
/// baseline. Some drivers also give the second a frame of its own, which must not count twice.
Double3 placeInFrameM(const RecordedSensor& sensor, const RecordedTopic* info) {
  if (info == nullptr) return {};
  const Topics first_cameras = topicsWhere(sensor.recording, [&](const RecordedTopic& topic) {
    return !topic.cameras.empty() && topic.frameName() == info->frameName() &&
           baselineOf(topic.cameras.begin()->second) == Double3{} && sensor.sharesRobotWith(topic);
  });
  return first_cameras.empty() ? Double3{} : baselineOf(info->cameras.begin()->second);
}

[[noreturn]] void refuseWithoutCamera(const Recording& recording, const RecordedTopic& images,
                                      const Message& cure) {
  const Topics infos =
      topicsWhere(recording, [](const RecordedTopic& topic) { return !topic.cameras.empty(); });
  throw InputError(Message("no CameraInfo goes with ", images.name,
                           infos.empty() ? std::string() : "; there is only " + namesOf(infos),
                           ". ", cure));
}

void attachDepthCameras(RecordedSensor& sensor, const DatasetOptions& options, Dataset& dataset) {
  const RecordedTopic* info = findCameraInfo(sensor, sensor.topic);
  sensor.place_in_frame_m = placeInFrameM(sensor, info);
  if (!(sensor.place_in_frame_m == Double3{})) {
    dataset.notes.push_back(concat("P puts the depth camera ", length(sensor.place_in_frame_m),
                                   " m beside the frame ", sensor.topic.frameName()));
  }
  if (options.intrinsics) {
    const Camera camera = chooseCamera(options, {}, std::nullopt, dataset);
    for (FrameSource& frame : dataset.frames) frame.camera = camera;
    return;
  }
  if (info == nullptr)
    refuseWithoutCamera(sensor.recording, sensor.topic, "Pass {intrinsics fx,fy,cx,cy}.");
  for (FrameSource& frame : dataset.frames) {
    const CameraInfo& then = valueAtTime(info->cameras, frame.time_s.value_or(0));
    frame.camera = RecordedCamera(then, sensor.topic, info->name).camera();
  }
  sensor.used.insert(info);
  dataset.notes.push_back("intrinsics from " + firstCameraOf(*info, sensor.topic).reading());
}

/// The RealSense SDK records the unit among each sensor's options, and in a .db3 with each frame.
void chooseDepthUnit(RecordedSensor& sensor, const DatasetOptions& options, Dataset& dataset) {
  const RecordedTopic& depth = sensor.topic;
  if (depth.pixels == PixelKind::kFloatDepth) dataset.units_per_m = 1;
  const std::string stream = realSenseStreamOf(depth);
  if (stream.empty() || options.depth_scale) return;
  // The stream's own topic sorts first.
  const Topics found = topicsWhere(sensor.recording, [&](const RecordedTopic& topic) {
    return !topic.depth_units_m.empty() &&
           (topic.isWithin(stream) ||
            topic.isWithin(stream.substr(0, stream.rfind('/')) + "/option"));
  });
  if (found.empty()) return;
  const auto scale_of = [&](const RecordedTopic::Frame& frame) {
    // A microsecond makes up for the rounding of times.
    const double log_time_s = frame.time_s - depth.clock_lead_s + 1e-6;
    const double unit_m = valueAtTime(found[0]->depth_units_m, log_time_s);
    return decimalOf(static_cast<float>(std::min(1 / unit_m, 1e30)));
  };
  dataset.units_per_m = scale_of(depth.frames[0]);
  for (size_t i = 1; i < depth.frames.size(); ++i) {
    if (scale_of(depth.frames[i]) == dataset.units_per_m) continue;
    throw InputError(Message("its depth unit changes at frame ", i,
                             ". Fuse the parts apart, as in ", Setting{"frames", concat(":", i)},
                             " ", Setting{"depth-scale", toText(dataset.units_per_m)},
                             ". The next part's scale is ", scale_of(depth.frames[i]), "."));
  }
  sensor.used.insert(found[0]);
  dataset.notes.push_back(concat("depth scale ", dataset.units_per_m, " from ", found[0]->name));
}

/// For each stream, the RealSense SDK records the transform from a reference to it.
const RecordedTopic* realSenseExtrinsicOf(const Recording& recording, const RecordedTopic& images) {
  const std::string stream = realSenseStreamOf(images);
  const Topics found = topicsWhere(recording, [&](const RecordedTopic& topic) {
    return topic.kind == TopicKind::kBareTransform && !topic.poses.poses.empty() &&
           topic.isWithin(stream + "/tf");
  });
  return found.empty() || stream.empty() ? nullptr : found[0];
}

/// The transform between the frames of the two topics, or nothing if they share one.
std::optional<Pose> colorFrameFromDepthFrame(RecordedSensor& sensor, const RecordedTopic& color,
                                             Dataset& dataset) {
  const RecordedTopic& depth = sensor.topic;
  const RecordedTopic* of_depth = realSenseExtrinsicOf(sensor.recording, depth);
  const RecordedTopic* of_color = realSenseExtrinsicOf(sensor.recording, color);
  if (of_depth != nullptr && of_color != nullptr) {
    sensor.used.insert({of_depth, of_color});
    if (!of_color->name.ends_with(of_depth->name.substr(of_depth->name.rfind('/')))) {
      dataset.warnings.push_back(
          concat(of_depth->name, " and ", of_color->name,
                 " have different references, so colours may be out of place"));
    }
    return of_color->poses.poses[0].second * of_depth->poses.poses[0].second.inverse();
  }
  if (color.frameName() == depth.frameName()) return std::nullopt;
  sensor.used.insert(sensor.tf_topics.begin(), sensor.tf_topics.end());
  PoseChain chain(0);
  if (chain.prepend(sensor.tf, color.frameName(), depth.frameName()) && !chain.moves())
    return chain.at(0).pose;
  throw InputError(Message("tf has no fixed transform between ", color.frameName(),
                           ", the frame of ", color.name, ", and the depth's ", depth.frameName(),
                           ". Pass {color-extrinsic}, another {color-topic}, or {no-color}."));
}

/// Returns nothing if the two topics show the same view. `info` is the colour's, and may be null.
std::optional<Pose> colorFromDepth(RecordedSensor& sensor, const RecordedTopic& color,
                                   const RecordedTopic* info, Dataset& dataset) {
  std::optional<Pose> offset = colorFrameFromDepthFrame(sensor, color, dataset);
  if (info == nullptr) return offset;
  const RecordedTopic* depth_info = findCameraInfo(sensor, sensor.topic);
  const bool shares_frame = !offset;
  Double3 color_m = placeInFrameM(sensor, info);
  // Without the depth's CameraInfo, a shared frame is taken for that of the pair's first camera.
  if (shares_frame && depth_info == nullptr) color_m = baselineOf(info->cameras.begin()->second);
  if (!(color_m == Double3{}) || !(sensor.place_in_frame_m == Double3{})) {
    offset = Pose{Pose{}.rotation, -color_m} * offset.value_or(Pose{}) *
             Pose{Pose{}.rotation, sensor.place_in_frame_m};
  }
  if (!(color_m == Double3{}))
    dataset.notes.push_back(concat("P puts the colour camera ", length(color_m),
                                   " m beside the frame ", color.frameName()));
  if (shares_frame && depth_info != nullptr &&
      firstCameraOf(*depth_info, sensor.topic).isRectified())
    return firstCameraOf(*info, color).turnFromRectified() * offset.value_or(Pose{});
  return offset;
}

/// Returns how many frames got a colour image.
size_t pairColors(const Recording& recording, const RecordedTopic& color, double max_delay_s,
                  Dataset& dataset) {
  size_t paired = 0;
  for (FrameSource& frame : dataset.frames) {
    const double time_s = frame.time_s.value_or(0);
    auto nearest =
        std::ranges::lower_bound(color.frames, time_s, {}, &RecordedTopic::Frame::time_s);
    if (nearest == color.frames.end() ||
        (nearest != color.frames.begin() &&
         time_s - std::prev(nearest)->time_s < nearest->time_s - time_s))
      --nearest;
    if (std::fabs(nearest->time_s - time_s) > max_delay_s) continue;
    frame.color = recording.pathOf(color, nearest - color.frames.begin());
    frame.color_delay_s = nearest->time_s - time_s;
    ++paired;
  }
  return paired;
}

void attachRecordedColors(RecordedSensor& sensor, const DatasetOptions& options, Dataset& dataset) {
  constexpr double kUsualDelayS = 0.04;
  constexpr double kLongestDelayS = 0.25;
  const Recording& recording = sensor.recording;
  const RecordedTopic* color = chooseColor(sensor, options);
  if (color == nullptr) return;
  sensor.used.insert(color);
  const RecordedTopic* info = findCameraInfo(sensor, *color);
  const std::optional<Pose> offset =
      options.color_extrinsic ? Pose{} : colorFromDepth(sensor, *color, info, dataset);
  dataset.color_from_depth = offset.value_or(Pose{});
  if (info != nullptr && !options.color_intrinsics) {
    const RecordedCamera camera = firstCameraOf(*info, *color);
    dataset.color_camera = camera.camera();
    sensor.used.insert(info);
    dataset.notes.push_back("colour intrinsics from " + camera.reading());
    if (info->cameras.size() > 1)
      dataset.notes.push_back(concat("passed over on ", info->name, ": ",
                                     countText(info->cameras.size() - 1, "later calibration")));
  } else if (offset && !options.color_intrinsics) {
    refuseWithoutCamera(recording, *color, "Pass {color-intrinsics fx,fy,cx,cy}, or {no-color}.");
  }
  size_t paired = pairColors(recording, *color, kUsualDelayS, dataset);
  if (paired == 0) {
    paired = pairColors(recording, *color, kLongestDelayS, dataset);
    dataset.warnings.push_back(
        concat("no image of ", color->name, " is within ",
               paired > 0 ? kUsualDelayS : kLongestDelayS, " s of a depth image, so ",
               paired > 0 ? "colours may be out of place" : "there is no colour"));
  }
  dataset.notes.push_back(concat("colour for ", countText(paired, "frame"), " from ", color->name));
}

}  // namespace

void describeImages(RecordedSensor& sensor, const DatasetOptions& options, Dataset& dataset) {
  chooseDepthUnit(sensor, options, dataset);
  attachDepthCameras(sensor, options, dataset);
  if (!options.color && !options.no_color) attachRecordedColors(sensor, options, dataset);
}

}  // namespace tsdf
