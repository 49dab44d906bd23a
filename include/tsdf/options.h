#pragma once

// The options of the calls in <tsdf/pipeline.h>. They are those of the program, and docs/ describes
// them there. What is left at its default comes from the config file, the preset, the dataset's own
// tsdf_fuse.yaml and its layout, in that order.

#include <array>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tsdf/analysis.h"
#include "tsdf/live.h"
#include "tsdf/model.h"
#include "tsdf/occupancy.h"
#include "tsdf/settings.h"

namespace tsdf {

/// The options that were given, by the program's names for them. A field that differs from its
/// default counts as given by itself. To keep a default against a preset or a dataset's file, name
/// the option: `options.given.add("track")`.
class GivenOptions {
 public:
  struct Origin {
    /// The file and line that gave the option, or nothing if the caller did.
    std::string place{};
    bool is_preset = false;
  };

  void add(std::string_view name) { add(name, Origin()); }
  void add(std::string_view name, Origin origin) {
    origins_[std::string(name)] = std::move(origin);
  }
  void erase(std::string_view name) { origins_.erase(std::string(name)); }

  [[nodiscard]] bool has(std::string_view name) const { return origin(name) != nullptr; }
  /// A preset suits many inputs, so what it sets is dropped in silence where it does not apply.
  [[nodiscard]] bool hasOwn(std::string_view name) const {
    return has(name) && !origin(name)->is_preset;
  }
  [[nodiscard]] const Origin* origin(std::string_view name) const {
    const auto found = origins_.find(name);
    return found != origins_.end() ? &found->second : nullptr;
  }

 private:
  std::map<std::string, Origin, std::less<>> origins_;
};

/// Each stands for the file of its name in config/.
enum class Preset : std::uint8_t { kModel, kRoom, kTabletop, kLidar, kObject };

/// What every call takes. The back end, threads and budgets never change a result.
struct RunOptions {
  std::filesystem::path config;
  std::optional<Preset> preset;

  BackendKind backend = BackendKind::kAuto;
  /// 0 is one for each core.
  int threads = 0;
  /// These are as in VolumeBudget. A call that writes files keeps its scratch beside them.
  std::size_t memory_bytes = 0;
  std::size_t gpu_memory_bytes = 0;
  std::filesystem::path scratch;
  /// Makes the budget count all memory of the process, and default to most of what is free.
  bool owns_process = false;

  GivenOptions given;
};

/// START:STOP:STEP, as in Python.
struct FrameSlice {
  std::optional<std::int64_t> start{};
  std::optional<std::int64_t> stop{};
  std::int64_t step = 1;
};

/// Seconds from a dataset's start. A date, in seconds since 1970, stands for itself.
struct TimeRange {
  std::optional<double> start_s{};
  std::optional<double> stop_s{};
};

/// A camera or a pose: in a file, or as the numbers that such a file would hold.
struct FileOrNumbers {
  FileOrNumbers(std::filesystem::path path) : file(std::move(path)) {}
  FileOrNumbers(const char* path) : file(path) {}
  FileOrNumbers(std::vector<double> list) : numbers(std::move(list)) {}
  FileOrNumbers(const Intrinsics& camera) : numbers{camera.fx, camera.fy, camera.cx, camera.cy} {}
  FileOrNumbers(const Transform& pose) {
    for (const auto& row : pose.rows) numbers.insert(numbers.end(), row, row + 4);
  }

  std::filesystem::path file;
  std::vector<double> numbers;
};

/// Where x, y and z of the camera in a pose point.
enum class CameraAxes : std::uint8_t {
  kOpenCv,
  kOpenGl,
  kRos,
  kNed,
  kPytorch3d,
  kLlff,
  kUnity,
  kUnreal
};

enum class QuaternionOrder : std::uint8_t { kXyzw, kWxyz };

/// What a cloud's coordinates are relative to.
enum class CloudFrame : std::uint8_t {
  kSensor,     ///< The sensor, which the poses place.
  kWorld,      ///< The world. Poses, or else VIEWPOINT, give only the sensor's position.
  kViewpoint,  ///< The sensor, which the file's VIEWPOINT places.
};

/// How to read a dataset, over what its layout says.
struct InputOptions {
  std::optional<double> min_depth_m;
  std::optional<double> max_depth_m;
  FrameSlice frames;
  TimeRange time_range;
  /// Unless this is 0, one frame in so many is not fused, and is kept for scoring the mesh.
  int hold_out = 0;
  bool no_color = false;
  /// Evens out the photos' exposures and outvotes glare, for the volume. `refine` implies it.
  bool balance_colors = false;
  bool skip_bad_frames = false;
  /// By default, parts of a robot or vehicle that are fixed in view are found and left out.
  bool keep_fixed_parts = false;

  std::optional<std::filesystem::path> poses;
  bool track = false;
  bool track_if_needed = false;
  bool refine = false;
  bool invert_poses = false;
  double metres_per_pose_unit = 1;
  std::optional<CameraAxes> camera_axes;
  QuaternionOrder quaternion_order = QuaternionOrder::kXyzw;
  /// The sensor's pose on the body that the poses are for.
  std::optional<FileOrNumbers> extrinsic;
  /// This is added to a frame's time to get the time of its pose.
  double time_offset_s = 0;
  double max_time_gap_s = 0.25;

  /// The stored value of one metre.
  std::optional<double> depth_scale;
  /// The file may also be a folder, with a camera for each frame.
  std::optional<FileOrNumbers> intrinsics;
  /// The terms of the lens, in OpenCV's order.
  std::vector<double> distortion;
  std::vector<double> fisheye;
  bool depth_is_range = false;
  bool drop_edges = false;
  /// As in a DepthImage. By default it is measured.
  std::optional<double> noise_m;
  std::optional<std::filesystem::path> masks;
  std::optional<std::filesystem::path> confidence;
  std::optional<double> min_confidence;
  std::optional<double> full_confidence;
  std::optional<std::filesystem::path> color;
  std::optional<FileOrNumbers> color_intrinsics;
  std::vector<double> color_distortion;
  /// The colour camera's pose in the depth camera's frame.
  std::optional<FileOrNumbers> color_extrinsic;

  std::optional<CloudFrame> cloud_frame;
  /// Both are in the cloud's own coordinates.
  std::optional<std::array<double, 3>> sensor_position_m;
  std::optional<std::array<double, 3>> view_direction;
  bool deskew = false;

  /// The sensors of a ROS recording, and the colour of each depth camera, in their order.
  std::vector<std::string> topics;
  std::vector<std::string> color_topics;
  std::optional<std::string> pose_topic;
  std::optional<std::string> world_frame;
  std::optional<std::string> body_frame;
};

/// What decides a volume's content, besides its frames. A size of 0 is chosen to suit the datasets.
struct VolumeOptions : VolumeSettings {
  VolumeOptions() { voxel_size_m = 0; }

  bool carve = false;
  /// Chooses the region and the voxel size, unless they are set, for the thing that the cameras
  /// circle.
  bool find_object = false;
};

struct FuseOptions : RunOptions, VolumeOptions, InputOptions {
  std::filesystem::path save_poses;
};

/// One of `count` equal shares of a run's frames, from 0.
struct Shard {
  std::size_t index = 0;
  std::size_t count = 1;
};

class Communicator;

/// At least one mesh, or the volume, must be named.
struct FuseToFilesOptions : FuseOptions {
  /// A .yaml, .pgm or .png among them is an occupancy map.
  std::vector<std::filesystem::path> meshes;
  std::filesystem::path volume;
  std::filesystem::path resume;
  std::filesystem::path preview;
  bool draw_path = false;
  ModelOptions model;
  /// It takes `min_weight` and `bounds` from `model`, and `up` too if there is no mesh.
  OccupancyOptions occupancy;

  std::optional<double> checkpoint_interval_s;
  std::optional<Shard> shard;
  /// The processes that share the run, if there are several. All of them make the call.
  Communicator* ranks = nullptr;
};

/// The frames that a volume was fused from, with the poses that they had.
struct FusionPlan;

/// The input options are for the datasets of `photos`.
struct MeshOptions : RunOptions, InputOptions {
  std::vector<std::filesystem::path> meshes;
  std::filesystem::path preview;
  ModelOptions model;

  /// A texture comes from the first of these three that is set.
  std::vector<Photo> photo_arrays;
  std::vector<std::filesystem::path> photos;
  std::shared_ptr<const FusionPlan> fused_frames;
};

struct MergeOptions : RunOptions {
  std::filesystem::path volume;
  std::vector<std::filesystem::path> subtract;
};

/// The most voxels of a dense grid, unless more are allowed.
constexpr double kDefaultMaxVoxels = 250e6;

struct CompareOptions : RunOptions {
  ComparisonOptions limits;
  std::filesystem::path diff;
  std::filesystem::path junit;
  double max_voxels = kDefaultMaxVoxels;
};

struct SuiteOptions : RunOptions {
  bool accept = false;
  /// The suite's datasets and true surfaces are in this folder, or by default in the suite's own.
  std::filesystem::path data;
  std::filesystem::path junit;
  std::filesystem::path report;
  bool list = false;
};

enum class CulledSides : std::uint8_t { kReference, kBoth };

/// The input options are for the datasets of `visible_from`, or those of evaluateOnFrames().
struct EvaluateOptions : RunOptions, InputOptions {
  EvaluationOptions scoring;
  std::vector<std::filesystem::path> visible_from;
  CulledSides cull = CulledSides::kReference;
  std::filesystem::path error_mesh;
};

struct ExportOptions : RunOptions {
  std::filesystem::path file;
  std::optional<Region> bounds;
  double max_voxels = kDefaultMaxVoxels;
  double min_weight = 0;

  bool distance_field = false;
  /// Both take their `min_weight` from above, and the second its `bounds`.
  ClearanceOptions clearance;
  OccupancyOptions occupancy;
};

enum class PictureMode : std::uint8_t { kShaded, kPlain, kColor, kNormal, kDepth, kHeight };

/// The plane where the coordinate `axis`, from 0 for x, has that value.
struct SlicePlane {
  int axis = 2;
  double at_m = 0;
};

/// What a picture shows. By default that is the whole scene.
struct ViewOptions {
  std::optional<PictureMode> mode;
  std::optional<int> width;
  std::optional<int> height;
  std::optional<int> samples;
  double depth_scale = 1000;

  std::filesystem::path pose;
  std::optional<std::array<double, 3>> eye_m;
  std::optional<std::array<double, 3>> target_m;
  std::optional<UpAxis> up;
  std::optional<FileOrNumbers> intrinsics;
  /// The rays are cast this many times, and the median time is reported.
  int repeat = 1;
};

struct RenderOptions : RunOptions, ViewOptions {
  std::filesystem::path picture = "view.png";
  std::optional<SlicePlane> slice;
  bool distance_field = false;
  ClearanceOptions clearance;
  /// Its placement is not used.
  ModelOptions model;
  std::vector<std::filesystem::path> photos;
};

struct DescribeOptions : FuseOptions {
  bool list_frames = false;
};

enum class DemoScene : std::uint8_t { kRoom, kStreet };

struct DemoOptions : RunOptions, VolumeOptions {
  DemoScene scene = DemoScene::kRoom;
  std::optional<int> views;
  std::optional<int> width;
};

}  // namespace tsdf
