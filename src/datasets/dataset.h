#pragma once

#include <optional>

#include "base/text.h"
#include "core/depth_frame.h"
#include "datasets/scan_reading.h"

namespace tsdf {

/// What the user says about a dataset, over what its layout gives.
struct DatasetOptions {
  std::optional<double> depth_scale;
  /// A file, or "fx,fy,cx,cy".
  std::optional<std::string> intrinsics;
  std::optional<Path> poses;
  /// Added to a frame's time to get the time of its pose.
  double time_offset_s = 0;
  /// No pose is interpolated across a longer gap.
  double max_time_gap_s = 0.25;
  /// The sensor's pose on the body that the poses are for: a file, or its numbers.
  std::optional<std::string> extrinsic;
  ScanReading scans;
};

struct Camera {
  Intrinsics intrinsics;
  /// The image size that the intrinsics are for, or 0 if that is not known.
  int width = 0;
  int height = 0;
};

/// The files of one frame, and where it was taken.
struct FrameSource {
  Path file;
  Path color;  ///< Empty if there is none.
  std::optional<double> time_s;
  Pose world_from_sensor;
  Camera camera;
  /// Not empty if the dataset itself marks the frame as unusable.
  std::string skip_reason;
};

class Timeline;

/// A list of frames. No image or cloud has been read.
struct Dataset {
  Path path;
  std::string layout;
  std::vector<FrameSource> frames;
  /// The stored value of one metre.
  double units_per_m = 1000;
  /// Present if the frames are point clouds.
  std::optional<ScanReading> scans;
  /// The body's poses at any time, if they have times.
  std::shared_ptr<const Timeline> timeline;
  double time_offset_s = 0;
  Pose body_from_sensor;
  /// 0 if it must be derived from the data.
  double default_voxel_m = 0.01;
  DepthRange default_range{0, 4};
  /// How the files were understood, where there was a choice.
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
};

/// Recognises the layout and lists the frames. Throws InputError.
Dataset openDataset(const Path& path, const DatasetOptions& options = {});

}  // namespace tsdf
