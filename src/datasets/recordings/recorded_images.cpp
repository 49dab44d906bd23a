#include "datasets/recordings/recorded_images.h"

#include "datasets/camera_file.h"
#include "datasets/recordings/topic_choice.h"
#include "formats/text/heading.h"
#include "formats/text/text_file.h"

namespace tsdf {
namespace {

Lens lensOf(const CameraInfo& info, const std::string& where) {
  std::vector<double> terms = info.distortion;
  while (!terms.empty() && terms.back() == 0) terms.pop_back();
  std::string model = lowerCase(info.distortion_model);
  std::ranges::replace(model, ' ', '_');
  if (isAmong(model, "equidistant fisheye kannala_brandt4")) return Lens::of(terms, true, where);
  if (terms.empty() || model.ends_with("brown_conrady") ||
      isAmong(model, "plumb_bob rational_polynomial radtan"))
    return Lens::of(terms, false, where);
  throw InputError(Message(where, ": the distortion model ", quotedText(info.distortion_model),
                           " is not known. Choose a rectified topic, or give the camera with "
                           "{intrinsics} or {color-intrinsics}."));
}

/// ROS names rectified images so, and they have the projection matrix for their camera.
Camera cameraOf(const CameraInfo& info, const RecordedTopic& images, const std::string& where) {
  const bool is_rectified =
      images.name.find("_rect", images.above(3).size()) != std::string::npos && info.p[0] > 0;
  Camera camera;
  camera.intrinsics = is_rectified ? Intrinsics{info.p[0], info.p[5], info.p[2], info.p[6]}
                                   : Intrinsics{info.k[0], info.k[4], info.k[2], info.k[5]};
  if (camera.intrinsics.fx == 0)
    throw InputError(Message(
        where, ": the camera is not calibrated. Give it with {intrinsics} or {color-intrinsics}."));
  requireValid(camera.intrinsics, where);
  if (!is_rectified) camera.lens = lensOf(info, where);
  const auto [left, top, rows, columns] = info.region;
  if (columns > 0 && rows > 0) {
    camera.intrinsics.cx -= left;
    camera.intrinsics.cy -= top;
  }
  if (info.width == 0 || info.height == 0) return camera;
  camera.width = imageSide(columns > 0 && rows > 0 ? columns : info.width, where);
  camera.height = imageSide(columns > 0 && rows > 0 ? rows : info.height, where);
  camera.resizable = true;
  return camera;
}

[[noreturn]] void refuseWithoutCamera(const Recording& recording, const RecordedTopic& images,
                                      const Message& cure) {
  const Topics infos =
      topicsWhere(recording, [](const RecordedTopic& topic) { return !topic.cameras.empty(); });
  throw InputError(Message("no CameraInfo goes with ", images.name,
                           infos.empty() ? std::string() : "; there is only " + namesOf(infos),
                           ". ", cure));
}

void attachDepthCameras(const Recording& recording, const RecordedTopic& depth,
                        const DatasetOptions& options, Dataset& dataset) {
  if (options.intrinsics) {
    const Camera camera = chooseCamera(options, {}, std::nullopt, dataset);
    for (FrameSource& frame : dataset.frames) frame.camera = camera;
    return;
  }
  const RecordedTopic* info = findCameraInfo(recording, depth);
  if (info == nullptr) refuseWithoutCamera(recording, depth, "Pass {intrinsics fx,fy,cx,cy}.");
  const std::string where = info->name;
  for (FrameSource& frame : dataset.frames) {
    const auto after = info->cameras.upper_bound(frame.time_s.value_or(0));
    frame.camera =
        cameraOf((after == info->cameras.begin() ? after : std::prev(after))->second, depth, where);
  }
  dataset.notes.push_back("intrinsics from " + info->name);
}

/// The RealSense SDK records each sensor's options, and for each stream the transform from a
/// reference to it.
const RecordedTopic* realSenseTopic(const Recording& recording, const std::string& space,
                                    std::string_view name) {
  const Topics found = topicsWhere(recording, [&](const RecordedTopic& topic) {
    std::string spelled = topic.name;
    std::replace(spelled.begin() + static_cast<ptrdiff_t>(std::min(space.size(), spelled.size())),
                 spelled.end(), '_', ' ');
    return spelled.starts_with(concat(space, name));
  });
  return found.empty() ? nullptr : found[0];
}

void chooseDepthUnit(const Recording& recording, const RecordedTopic& depth, Dataset& dataset) {
  if (depth.pixels() == PixelKind::kFloatDepth) dataset.units_per_m = 1;
  const RecordedTopic* unit =
      realSenseTopic(recording, depth.above(3), "/option/Depth Units/value");
  if (unit == nullptr || !(unit->number > 0)) return;
  dataset.units_per_m = decimalOf(static_cast<float>(1 / unit->number.value_or(1)));
  dataset.notes.push_back(concat("depth scale ", dataset.units_per_m, " from ", unit->name));
}

/// Returns nothing if the two topics show the same view.
std::optional<Pose> colorFromDepth(const Recording& recording, const RecordedTopic& depth,
                                   const RecordedTopic& color) {
  const RecordedTopic* of_depth = realSenseTopic(recording, depth.above(2), "/tf/");
  const RecordedTopic* of_color = realSenseTopic(recording, color.above(2), "/tf/");
  if (of_depth != nullptr && of_color != nullptr && of_depth->kind == TopicKind::kBareTransform &&
      of_color->kind == of_depth->kind)
    return of_color->poses.poses[0].second * of_depth->poses.poses[0].second.inverse();
  if (color.frameName() == depth.frameName()) return std::nullopt;
  PoseChain chain(0);
  if (chain.prepend(recording.tf, color.frameName(), depth.frameName()) && !chain.moves())
    return chain.at(0).pose;
  throw InputError(Message("tf has no fixed transform between ", color.frameName(),
                           ", the frame of ", color.name, ", and the depth's ", depth.frameName(),
                           ". Pass {color-extrinsic}, another {color-topic}, or {no-color}."));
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
    ++paired;
  }
  return paired;
}

void attachRecordedColors(const Recording& recording, const RecordedTopic& depth,
                          const DatasetOptions& options, Dataset& dataset) {
  constexpr double kUsualDelayS = 0.04;
  constexpr double kLongestDelayS = 0.25;
  const RecordedTopic* color = chooseColor(recording, depth, options.recording);
  if (color == nullptr) return;
  const std::optional<Pose> offset =
      options.color_extrinsic ? Pose{} : colorFromDepth(recording, depth, *color);
  dataset.color_from_depth = offset.value_or(Pose{});
  const RecordedTopic* info =
      options.color_intrinsics ? nullptr : findCameraInfo(recording, *color);
  if (info != nullptr) {
    dataset.color_camera = cameraOf(info->cameras.begin()->second, *color, info->name);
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

void describeImages(const Recording& recording, const RecordedTopic& depth,
                    const DatasetOptions& options, Dataset& dataset) {
  chooseDepthUnit(recording, depth, dataset);
  attachDepthCameras(recording, depth, options, dataset);
  if (!options.color && !options.no_color) attachRecordedColors(recording, depth, options, dataset);
}

}  // namespace tsdf
