#pragma once

#include <functional>
#include <optional>

#include "base/message.h"
#include "io/datasets/camera_axes.h"
#include "io/datasets/decode_cache.h"
#include "sensor/camera.h"
#include "sensor/cloud_options.h"
#include "tsdf/options.h"

namespace tsdf {

constexpr std::array<std::string_view, 2> namesOf(QuaternionOrder /*tag*/) {
  return {"xyzw", "wxyz"};
}

struct Dataset;
struct FixedParts;
struct PhotoRim;
struct Preparation;
struct RawFrame;
struct Recording;

/// What the user says about a dataset, and what the datasets of a run share.
struct DatasetOptions : InputOptions {
  /// The dataset is this one of the recording's `topics`.
  size_t sensor = 0;
  /// Copies of these options share the listing, since making it reads the whole recording.
  std::shared_ptr<std::shared_ptr<const Recording>> listing =
      std::make_shared<std::shared_ptr<const Recording>>();
  std::shared_ptr<DecodeCache> cache = std::make_shared<DecodeCache>(0);
  /// The folder for unpacked copies of large files. If empty, it is the system's temporary one.
  Path scratch;
  /// If not null, the frames are these, and no path is opened.
  std::shared_ptr<const Dataset> listed;

  [[nodiscard]] double leastConfidence() const {
    return min_confidence.value_or(full_confidence ? 0 : 1);
  }
  [[nodiscard]] bool namesTopicsOrFrames() const {
    return !topics.empty() || !color_topics.empty() || pose_topic || world_frame || body_frame;
  }
  [[nodiscard]] CloudOptions cloudOptions() const;
};

/// The files of one frame, and where it was taken.
struct FrameSource {
  Path file;
  /// These are empty if there is none.
  Path color;
  Path mask;
  Path confidence;
  /// The frame's number in the video, if `color` is the dataset's video.
  std::optional<size_t> video_frame;
  std::optional<double> time_s;
  /// How long after the depth image its photo was taken, by their stamps. It may be negative.
  double color_delay_s = 0;
  Pose world_from_sensor;
  Camera camera;
  /// Not empty if the frame has no pose. Unless poses are tracked, it is then skipped for that.
  Message why_no_pose;
  /// Not empty if the dataset itself marks the frame as unusable.
  Message skip_reason;
};

class Timeline;
class VideoFile;

/// A list of frames. No image or cloud has been read. What changes a frame's samples must also
/// count in the checkpoint's hashOfInputs().
struct Dataset {
  Path path;
  std::string layout;
  std::vector<FrameSource> frames;
  std::shared_ptr<const FrameFiles> files = std::make_shared<FrameFiles>();
  /// A caller's arrays come from this instead. It adds what the frame asks for to `wanted`.
  std::function<RawFrame(size_t index, Preparation& wanted)> copy_frame;
  /// The time that a range of times counts from, if that is not the first frame's.
  std::optional<double> start_s;
  /// The stored value of one metre.
  double units_per_m = 1000;
  /// The options that the dataset was opened with.
  DatasetOptions options;
  /// Present if the colour images do not show the depth images' own view.
  std::optional<Camera> color_camera;
  Pose color_from_depth;
  /// Empty, or for each frame what motionToPhoto() returns, as a caller's frames state it.
  std::vector<std::optional<Pose>> motions_to_photos;
  /// Null unless the photos have a black rim, which every one is to lose.
  std::shared_ptr<const PhotoRim> photo_rim;
  std::shared_ptr<VideoFile> video;
  /// The file that the poses came from, if there is one.
  Path pose_file;
  /// The frames' poses have this applied, and the timeline's do not.
  Mounting mounting;
  /// Whether the poses were lines with a quaternion that may be in either order.
  bool has_quaternions = false;
  /// Present if the frames are point clouds.
  std::optional<CloudOptions> scans;
  /// The body's poses at any time, if they have times.
  std::shared_ptr<const Timeline> timeline;
  double time_offset_s = 0;
  /// What gave each frame its pose, before the mounting. It is null unless they were paired by
  /// time.
  std::function<std::optional<Pose>(double time_s)> body_at_time;
  /// Whether a times.txt gives each scan its time.
  bool has_list_of_times = false;

  /// Null unless parts of the robot are in view, which every frame is to lose.
  std::shared_ptr<const FixedParts> fixed_parts;

  /// The default voxel size, or 0 to derive it from the data, along with the range of depth images.
  double default_voxel_m = 0.01;
  DepthRange default_range{0, 4};
  /// Whether its own confidence images hold ARKit's levels 0, 1 and 2.
  bool has_confidence_levels = false;
  /// Whether the default range leaves out a renderer's far plane.
  bool has_sky = false;
  /// How the files were understood, where there was a choice.
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
};

/// Poses for a dataset's frames other than its own, as tracking and refining give them. The
/// dataset itself stays as it is.
struct SensorPath {
  /// One or none for each frame.
  std::vector<std::optional<Pose>> world_from_sensors;
  /// The body's poses at any time, if the frames have a list of times.
  std::shared_ptr<const Timeline> timeline{};
  /// Whether the poses were found for de-skewed scans, which must then be fused so.
  bool deskews = false;
  /// Whether these are the dataset's own poses, so that its trajectory holds between them.
  bool is_given = false;
};

/// Gives the dataset the colour camera of those options, as far as they are set.
void applyColorCamera(const InputOptions& options, Dataset& dataset);

/// Recognises the layout and lists the frames. Throws InputError.
Dataset openDataset(const Path& path, const DatasetOptions& options = {});

}  // namespace tsdf
