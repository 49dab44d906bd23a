#pragma once

// Files are decoded into a raw frame, and a caller's arrays are copied into one. Both then go
// through prepare(), so the same data gives the same bits from either.

#include <functional>

#include "sensor/cloud.h"
#include "sensor/cloud_options.h"
#include "sensor/loaded_frame.h"

namespace tsdf {

struct ColorCorrection;
struct FixedParts;
struct PhotoRim;

/// What is known of how a scanner moved during a sweep.
struct SweepMotion {
  /// The time from one scan to the next. It is infinite if it is not known.
  double period_s = std::numeric_limits<double>::infinity();
  /// The sensor's pose so long after the scan's time. It is null unless the poses have times.
  std::function<std::optional<Pose>(double after_s)> pose_after;
  /// Without that, these are the motions in one period before the scan's pose, and after it.
  std::optional<Pose> behind;
  std::optional<Pose> ahead;
  /// What an error tells the user to leave out.
  Message asked_by = Message("{deskew}");
};

/// A frame as its sensor gave it: a depth image with its companions, or a cloud.
struct RawFrame {
  /// Messages start with these.
  Path file;
  Path color_file;
  std::optional<double> time_s;
  Pose world_from_sensor;

  Image depth;
  double units_per_m = 1000;
  Camera camera;
  /// These three have no pixels if there is none. The first two have the depth image's shape.
  Image mask;
  Image confidence;
  Image color;
  /// Present if the colour image does not show the depth image's own view.
  std::optional<Camera> color_camera;
  Pose color_from_depth;

  bool is_cloud = false;
  Cloud cloud;
  SweepMotion motion;
  /// Whether the cloud is the only one of its dataset.
  bool is_alone = false;
};

/// What a frame is read for.
enum class Purpose : uint8_t {
  kFusing,
  kClearing,  ///< For carving or free space: a scan keeps its points past the range.
  kTracking,  ///< A scan is not de-skewed, but has its points' phases if the file has their times.
  kPhoto,     ///< The colour image stays as it was stored, and the depth frame has no colours.
};

/// What to take from a raw frame.
struct Preparation {
  Purpose purpose = Purpose::kFusing;
  DepthRange range;
  bool color = true;

  bool drop_edges = false;
  bool depth_is_range = false;
  double least_confidence = 0;
  /// The confidence that gives a reading its whole weight. If there is none, all have that.
  std::optional<double> full_confidence;
  /// Without that, whether the confidences are ARKit's levels 0, 1 and 2, and are to weigh.
  bool weighs_levels = false;
  double noise_m = 0;

  CloudOptions clouds;
  /// Their readings are left out, unless this is null.
  const FixedParts* fixed_parts = nullptr;
  /// These two may be null. The correction is for the depth frame's colours, and not for a photo.
  const PhotoRim* photo_rim = nullptr;
  const ColorCorrection* color_correction = nullptr;
};

/// Filters, undistorts and colours a depth image. It takes the depth image out of `raw`, and the
/// colour image too if that needs no resampling.
void prepareImage(RawFrame& raw, const Preparation& wanted, LoadedFrame& loaded);
/// De-skews a cloud in place, decides where it was seen from, and keeps its usable points.
void prepareScan(RawFrame& raw, const Preparation& wanted, LoadedFrame& result);

/// Makes the frame that the back ends take. Throws InputError. Any thread may call it.
inline void prepare(RawFrame& raw, const Preparation& wanted, LoadedFrame& loaded) {
  (raw.is_cloud ? prepareScan : prepareImage)(raw, wanted, loaded);
}

}  // namespace tsdf
