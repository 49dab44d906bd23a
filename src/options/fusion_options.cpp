#include "options/fusion_options.h"

#include <set>
#include <sstream>

#include "datasets/folder.h"
#include "datasets/recordings/recording_files.h"
#include "formats/text/table.h"
#include "formats/text/text_file.h"
#include "options/option_values.h"

namespace tsdf {
namespace {

OptionGroup volumeOptions() {
  return {"Volume",
          {{"voxel", "M", "voxel size in metres (default: by layout; 0.01 for a room)"},
           {"truncation", "M",
            "half the width of the band around a surface, from 1 to 64 voxels (default: 4 voxels)"},
           {"weighting", "constant|sensor",
            "sensor trusts far, oblique and hidden samples less (default: constant)"},
           {"reference-depth", "M",
            "sensor weighting trusts farther readings less (default: 1, or by the scene's size)"},
           {"cloud-method", "surface|ray",
            "a point gives distances to its plane, or along its ray (default: surface)"},
           {"region", kBoxValue, "fuse only this box, in metres"},
           {"free-space", "", "also hold the space that frames saw through, for planning"},
           {"carve", "", "go over the frames again and clear what they saw through"}}};
}

OptionGroup inputOptions() {
  return {"Input",
          {{"min-depth", "M", "ignore nearer readings (default: by layout)"},
           {"max-depth", "M",
            "ignore farther readings; inf for none (default: by layout; 4 for a room)"},
           {"frames", "START:STOP:STEP", "the frames to take from each dataset, as a Python slice"},
           {"time-range", "START:STOP", "the frames to take, in seconds from the dataset's start"},
           {"no-color", "", "fuse geometry only"},
           {"skip-bad-frames", "", "go on past frames whose files cannot be read"}}};
}

OptionGroup imageOptions() {
  return {
      "Depth images",
      {{"depth-scale", "N", "the stored value of one metre (default: by layout)"},
       {"intrinsics", "FILE|fx,fy,cx,cy",
        "the depth camera, in pixels, or a folder with a file for each frame"},
       {"distortion", "k1,k2,p1,p2,...", "its radial and tangential distortion, in OpenCV's order"},
       {"fisheye", "k1,k2,k3,k4", "its distortion, if it is a fisheye"},
       {"depth-is-range", "", "the images hold distances along the rays, not z"},
       {"drop-edges", "", "ignore flying pixels, which differ from a neighbour by over 6%"},
       {"masks", "DIR",
        "images that are black where depth is to be ignored, or one for all frames"},
       {"confidence", "DIR", "images of each reading's confidence"},
       {"min-confidence", "N",
        "ignore readings with less (default: 1, or 0 with --full-confidence)"},
       {"full-confidence", "N", "weigh each reading by its share of this confidence"},
       {"color", "DIR", "the colour images (default: by layout)"},
       {"color-intrinsics", "FILE|fx,fy,cx,cy",
        "the colour camera (default: the depth camera's view)"},
       {"color-distortion", "k1,k2,p1,p2,...", "its distortion"},
       {"color-extrinsic", "FILE|tx,ty,tz,qx,qy,qz,qw", "its pose in the depth camera's frame"}}};
}

OptionGroup poseOptions() {
  return {
      "Poses",
      {{"poses", "FILE", "sensor-to-world poses, or a folder with a file for each"},
       {"track", "", "find the poses from the frames; of those given, only the first is used"},
       {"track-if-needed", "", "the same, but only if the recording has no poses"},
       {"refine", "", "improve the poses and the colour camera, until the views agree"},
       {"invert-poses", "", "the poses are world-to-sensor"},
       {"pose-scale", "N", "the length of the poses' unit in metres, such as 0.001 (default: 1)"},
       {"camera-axes", "NAME",
        "the axes of the poses' camera: opencv, opengl, ros, ned, pytorch3d, llff, unity or unreal "
        "(default: by layout)"},
       {"quaternion-order", "xyzw|wxyz",
        "in a pose file whose heading does not say (default: xyzw)"},
       {"extrinsic", "FILE|tx,ty,tz,qx,qy,qz,qw",
        "the sensor's pose on the body that the poses are for"},
       {"time-offset", "S", "add this to a frame's time to find its pose (default: 0)"},
       {"max-time-gap", "S", "interpolate no pose across a longer gap (default: 0.25)"}}};
}

OptionGroup rosOptions() {
  return {
      "ROS recordings",
      {{"topic", "NAME,...", "the topics of depth images or clouds (default: the only one)"},
       {"color-topic", "NAME,...", "the colour of each depth topic (default: the nearest)"},
       {"pose-topic", "NAME", "take poses from this topic of poses or transforms (default: tf)"},
       {"world-frame", "NAME", "the tf frame to fuse in (default: the root)"},
       {"body-frame", "NAME", "the tf frame that a file or topic of poses is for"}}};
}

RecordingOptions readRecordingOptions(const OptionValues& values) {
  const auto topics_in = [&](const std::string& option) {
    std::vector<std::string> names;
    std::istringstream list(values.text(option).value_or(""));
    for (std::string part; std::getline(list, part, ',');) {
      const std::string_view name = trimmed(part);
      names.push_back(concat(name.starts_with('/') ? "" : "/", name));
    }
    return names;
  };
  const auto frame_in = [&](const std::string& option) {
    std::optional<std::string> name = values.text(option);
    if (name && name->starts_with('/')) name->erase(0, 1);
    return name;
  };
  RecordingOptions options{topics_in("topic"),       0,
                           topics_in("color-topic"), values.text("pose-topic"),
                           frame_in("world-frame"),  frame_in("body-frame")};
  if (std::set(options.topics.begin(), options.topics.end()).size() < options.topics.size())
    values.refuse("topic", "a list of different topics");
  if (options.pose_topic && values.has("poses"))
    throw InputError(Message("{pose-topic} and {poses} both give the poses. Keep one."));
  return options;
}

CloudOptions readScanOptions(const OptionValues& values) {
  const CloudOptions reading{values.choice<CloudFrame>("cloud-frame"),
                             values.point("sensor-position"), values.point("view-direction"),
                             values.flag("deskew")};
  if (reading.view_direction == Double3{}) values.refuse("view-direction", "a direction");
  if (reading.view_direction && reading.sensor_position_m) {
    throw InputError(
        Message("{sensor-position} and {view-direction} both say where the sensor was. Keep one."));
  }
  return reading;
}

std::optional<Lens> readLens(const OptionValues& values, const std::string& name) {
  const std::optional<std::string> text = values.text(name);
  if (!text) return std::nullopt;
  return withErrorsStarting(Setting{name}, [&] {
    return Lens::of(Table(*text, "", Table::Content::kWords).allNumbers(), name == "fisheye", "");
  });
}

void readImageOptions(const OptionValues& values, DatasetOptions& options) {
  options.depth_scale = values.number("depth-scale", Sign::kPositive);
  options.intrinsics = values.text("intrinsics");
  if (values.has("distortion") && values.has("fisheye"))
    throw InputError(Message("{distortion} and {fisheye} both describe the lens. Keep one."));
  options.lens = readLens(values, values.has("fisheye") ? "fisheye" : "distortion");
  options.depth_is_range = values.flag("depth-is-range");
  options.drop_edges = values.flag("drop-edges");
  options.masks = values.path("masks");
  options.confidence = values.path("confidence");
  options.full_confidence = values.number("full-confidence", Sign::kPositive);
  options.min_confidence = values.number("min-confidence", Sign::kNotNegative)
                               .value_or(options.full_confidence ? 0 : options.min_confidence);
  options.no_color = values.flag("no-color");
  if (!options.no_color) options.color = values.path("color");
  options.color_intrinsics = values.text("color-intrinsics");
  options.color_lens = readLens(values, "color-distortion");
  options.color_extrinsic = values.text("color-extrinsic");
}

DatasetOptions readDatasetOptions(const OptionValues& values) {
  DatasetOptions options;
  readImageOptions(values, options);
  options.skip_bad_frames = values.flag("skip-bad-frames");
  options.poses = values.path("poses");
  options.track = values.flag("track");
  options.invert_poses = values.flag("invert-poses");
  options.metres_per_pose_unit = values.number("pose-scale", Sign::kPositive).value_or(1);
  options.axes = values.choice<CameraAxes>("camera-axes");
  options.quaternion_order =
      values.choice<QuaternionOrder>("quaternion-order").value_or(options.quaternion_order);
  options.extrinsic = values.text("extrinsic");
  options.scans = readScanOptions(values);
  options.recording = readRecordingOptions(values);
  options.time_offset_s = values.number("time-offset", Sign::kAny).value_or(options.time_offset_s);
  options.max_time_gap_s =
      values.number("max-time-gap", Sign::kNotNegative).value_or(options.max_time_gap_s);
  return options;
}

bool lacksPoses(const Path& path, DatasetOptions options) {
  options.track = true;
  return std::ranges::none_of(openDataset(path, options).frames,
                              [](const FrameSource& frame) { return frame.why_no_pose.empty(); });
}

InputOptions readInputOptions(const Path& path, const OptionValues& values) {
  std::string as_given;
  for (const OptionGroup& group : fusionOptionGroups()) {
    for (const Option& option : group.options)
      as_given += concat(option.name, "=", values.text(option.name).value_or(""), "\n");
  }
  return {path,
          readDatasetOptions(values),
          values.number("min-depth", Sign::kNotNegative),
          values.number("max-depth", Sign::kPositive),
          FrameSlice::parse(values.text("frames").value_or(":")),
          TimeRange::parse(values.text("time-range").value_or(":")),
          !values.flag("no-color"),
          as_given};
}

/// Each sensor of a ROS recording is a dataset of its own.
void addSensors(InputOptions input, std::vector<InputOptions>& inputs) {
  RecordingOptions& recording = input.dataset.recording;
  const bool has_several = recording.topics.size() > 1 && !filesOfRecording(input.path).empty();
  for (; recording.sensor < (has_several ? recording.topics.size() : 1); ++recording.sensor)
    inputs.push_back(input);
}

}  // namespace

OptionGroup cloudOptions() {
  return {"Point clouds",
          {{"cloud-frame", "sensor|world|viewpoint",
            "what the points are relative to (default: sensor)"},
           {"sensor-position", "X,Y,Z", "where the sensor was, in the cloud's coordinates"},
           {"view-direction", "X,Y,Z", "which way a far sensor looked, in the cloud's coordinates"},
           {"deskew", "", "undo the motion during a sweep, by each point's time"}}};
}

std::vector<OptionGroup> fusionOptionGroups() {
  return {volumeOptions(), inputOptions(), poseOptions(),
          imageOptions(),  cloudOptions(), rosOptions()};
}

OptionGroup machineOptions() {
  return {"Machine (the result is the same)",
          {{"backend", "auto|cpu|cuda", "where to fuse (default: auto)"}}};
}

void warnOfOptionsForOtherFrames(const OptionValues& values, bool has_images, bool has_scans,
                                 const Observer& observer) {
  if (!has_scans)
    warnOfUnusedOptions(values, cloudOptions(), "there are no point clouds", observer);
  if (has_images) return;
  OptionGroup for_images = imageOptions();
  if (values.choice<Weighting>("weighting") == Weighting::kSensor && !values.has("resume"))
    for_images.options.push_back({"weighting", "", ""});
  warnOfUnusedOptions(values, for_images, "there are no depth images", observer);
}

void warnOfUnusedOptions(const OptionValues& values, const OptionGroup& group,
                         const Message& reason, const Observer& observer) {
  for (const Option& option : group.options) {
    if (values.isOwn(option.name))
      observer.warn(Message(Setting{std::string(option.name)}, " does nothing: ", reason));
  }
}

FusionOptions readFusionOptions(const std::vector<Path>& datasets, const OptionValues& values) {
  FusionOptions options;
  OptionValues shared = values;
  for (const Path& path : datasets) {
    OptionValues own = values;
    if (const Path config = Folder(path).find({"tsdf_fuse.yaml", "tsdf_fuse.yml"});
        !config.empty()) {
      own.fillFrom(readConfig(config, fusionOptionGroups()));
    }
    InputOptions input = readInputOptions(path, own);
    if (own.flag("track-if-needed") && !own.has("track") && lacksPoses(path, input.dataset)) {
      own.add("track", "true");
      input = readInputOptions(path, own);
    }
    addSensors(input, options.inputs);
    shared.requireAgreement(own, volumeOptions());
    shared.fillFrom(own);
  }
  options.voxel_size_m = shared.number("voxel", Sign::kPositive);
  options.truncation_m = shared.number("truncation", Sign::kPositive);
  options.weighting = shared.choice<Weighting>("weighting");
  options.cloud_method = shared.choice<CloudMethod>("cloud-method");
  options.region = shared.box("region");
  options.reference_depth_m = shared.number("reference-depth", Sign::kPositive);
  options.carve = shared.flag("carve");
  options.free_space = shared.flag("free-space");
  if (options.carve && options.free_space)
    throw InputError(
        Message("{free-space} already clears what frames saw through. Leave out {carve}."));
  options.track = shared.flag("track");
  options.refine = shared.flag("refine");
  options.save_poses = values.path("save-poses").value_or(Path());
  options.backend = values.choice<BackendKind>("backend").value_or(BackendKind::kAuto);
  return options;
}

}  // namespace tsdf
