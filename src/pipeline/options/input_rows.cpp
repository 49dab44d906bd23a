// The options for reading a dataset.

#include "io/datasets/dataset.h"
#include "pipeline/options/option_tables.h"

namespace tsdf {
namespace {

constexpr std::string_view kCameraValue = "FILE|fx,fy,cx,cy";
constexpr std::string_view kPoseValue = "FILE|tx,ty,tz,qx,qy,qz,qw";

OptionGroup frameRows(InputOptions& options) {
  constexpr Range kPositiveOrInfinite{kLeastPositive, std::numeric_limits<double>::infinity(),
                                      "more than 0"};
  return {"Input",
          {row("min-depth", TSDF_FIELD(options.min_depth_m), "M", kNotNegative,
               "ignore nearer readings (default: by layout)"),
           row("max-depth", TSDF_FIELD(options.max_depth_m), "M", kPositiveOrInfinite,
               "ignore farther readings; inf for none (default: by layout; 4 for a room)"),
           row("frames", TSDF_FIELD(options.frames), "START:STOP:STEP",
               "the frames to take from each dataset, as a Python slice (default: all)"),
           row("time-range", TSDF_FIELD(options.time_range), "START:STOP",
               "the frames to take, in seconds from the dataset's start (default: all)"),
           row("hold-out", TSDF_FIELD(options.hold_out), "N", {2, 1e9},
               "leave every Nth frame unfused, to score the mesh against (default: none)"),
           row("no-color", TSDF_FIELD(options.no_color), "fuse geometry only"),
           row("skip-bad-frames", TSDF_FIELD(options.skip_bad_frames),
               "go on past frames whose files cannot be read"),
           row("keep-fixed-parts", TSDF_FIELD(options.keep_fixed_parts),
               "also fuse the parts of a robot that move with the sensor")}};
}

OptionGroup poseRows(InputOptions& options) {
  return {"Poses",
          {row("poses", TSDF_FIELD(options.poses), "FILE",
               "sensor-to-world poses, or a folder with a file for each"),
           row("track", TSDF_FIELD(options.track),
               "find the poses by SLAM, with loop closure; given poses only set the first"),
           row("track-if-needed", TSDF_FIELD(options.track_if_needed),
               "track only if the recording has no poses"),
           row("refine", TSDF_FIELD(options.refine),
               "optimise the given poses and the colour camera's calibration"),
           row("invert-poses", TSDF_FIELD(options.invert_poses), "the poses are world-to-sensor"),
           row("pose-scale", TSDF_FIELD(options.metres_per_pose_unit), "N", kPositive,
               "the length of the poses' unit in metres, such as 0.001"),
           row("camera-axes", TSDF_FIELD(options.camera_axes), "NAME",
               "the axes of the poses' camera: opencv, opengl, ros, ned, pytorch3d, llff, unity or "
               "unreal (default: by layout)"),
           row("quaternion-order", TSDF_FIELD(options.quaternion_order), "xyzw|wxyz",
               "in a pose file whose heading does not say"),
           row("extrinsic", TSDF_FIELD(options.extrinsic), kPoseValue,
               "the sensor's pose on the body that the poses are for"),
           row("time-offset", TSDF_FIELD(options.time_offset_s), "S",
               "add this to a frame's time to find its pose"),
           row("max-time-gap", TSDF_FIELD(options.max_time_gap_s), "S", kNotNegative,
               "interpolate no pose across a longer gap")}};
}

OptionGroup rosRows(InputOptions& options) {
  return {"ROS recordings",
          {row("topic", TSDF_FIELD(options.topics), "NAME,...",
               "the topics of depth images or clouds (default: the only one)"),
           row("color-topic", TSDF_FIELD(options.color_topics), "NAME,...",
               "the colour topic for each depth topic (default: the nearest in name)"),
           row("pose-topic", TSDF_FIELD(options.pose_topic), "NAME",
               "take poses from this topic of poses or transforms (default: tf)"),
           row("world-frame", TSDF_FIELD(options.world_frame), "NAME",
               "the tf frame to fuse in (default: the root)"),
           row("body-frame", TSDF_FIELD(options.body_frame), "NAME",
               "the tf frame that a file or topic of poses is for")}};
}

}  // namespace

OptionGroup imageRows(InputOptions& options) {
  return {"Depth images",
          {row("depth-scale", TSDF_FIELD(options.depth_scale), "N", kPositive,
               "depth units per metre, such as 1000 (default: by layout)"),
           row("intrinsics", TSDF_FIELD(options.intrinsics), kCameraValue,
               "the depth camera, in pixels, or a folder with a file for each frame"),
           row("distortion", TSDF_FIELD(options.distortion), "k1,k2,p1,p2,...",
               "the depth camera's lens distortion, in OpenCV's order"),
           row("fisheye", TSDF_FIELD(options.fisheye), "k1,k2,k3,k4",
               "the depth camera's distortion, if it is a fisheye"),
           row("depth-is-range", TSDF_FIELD(options.depth_is_range),
               "the images hold distances along the rays, not z"),
           row("drop-edges", TSDF_FIELD(options.drop_edges),
               "ignore flying pixels, which differ from a neighbour by over 6%"),
           row("noise", TSDF_FIELD(options.noise_m), "M", {kLeastPositive, 1e6, "more than 0"},
               "the standard deviation of a reading at 1 m, in metres (default: measured)"),
           row("masks", TSDF_FIELD(options.masks), "DIR",
               "images that are black where depth is to be ignored, or one for all frames"),
           row("confidence", TSDF_FIELD(options.confidence), "DIR",
               "images of each reading's confidence"),
           row("min-confidence", TSDF_FIELD(options.min_confidence), "N", kNotNegative,
               "ignore readings with a lower confidence (default: 1, or 0 with --full-confidence)"),
           row("full-confidence", TSDF_FIELD(options.full_confidence), "N", kPositive,
               "weigh each reading by its confidence divided by this"),
           row("color", TSDF_FIELD(options.color), "DIR", "the colour images (default: by layout)"),
           row("balance-colors", TSDF_FIELD(options.balance_colors),
               "even out the colour images' exposures, and remove glare (default: with --refine)"),
           row("color-intrinsics", TSDF_FIELD(options.color_intrinsics), kCameraValue,
               "the colour camera (default: the depth camera's view)"),
           row("color-distortion", TSDF_FIELD(options.color_distortion), "k1,k2,p1,p2,...",
               "the colour camera's lens distortion"),
           row("color-extrinsic", TSDF_FIELD(options.color_extrinsic), kPoseValue,
               "the colour camera's pose in the depth camera's frame")}};
}

OptionGroup cloudRows(InputOptions& options) {
  return {
      "Point clouds",
      {row("cloud-frame", TSDF_FIELD(options.cloud_frame), "sensor|world|viewpoint",
           "what the points are relative to (default: sensor)"),
       row("sensor-position", TSDF_FIELD(options.sensor_position_m), "X,Y,Z",
           "where the sensor was, in the cloud's coordinates"),
       row("view-direction", TSDF_FIELD(options.view_direction), "X,Y,Z",
           "the direction in which an aerial or distant sensor looked, in the cloud's coordinates"),
       row("deskew", TSDF_FIELD(options.deskew),
           "undo the motion during a sweep, by each point's time")}};
}

std::vector<OptionGroup> inputRows(InputOptions& options) {
  return {frameRows(options), poseRows(options), imageRows(options), cloudRows(options),
          rosRows(options)};
}

}  // namespace tsdf
