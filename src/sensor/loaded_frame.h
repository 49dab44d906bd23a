#pragma once

#include <optional>

#include "base/message.h"
#include "sensor/camera.h"
#include "sensor/image.h"
#include "volume/frames/scan_frame.h"

namespace tsdf {

/// What became of the points in some scans.
struct PointCounts {
  uint64_t read = 0;
  /// These are NaN, infinite or zero, are marked as noise, or lack a needed pose or normal.
  uint64_t invalid = 0;
  uint64_t out_of_range = 0;

  void operator+=(const PointCounts& more) {
    read += more.read;
    invalid += more.invalid;
    out_of_range += more.out_of_range;
  }
  [[nodiscard]] uint64_t kept() const { return read - invalid - out_of_range; }
};

/// A scan's usable points, as floats from its sensor.
struct LoadedScan {
  std::vector<Float3> points_m;
  std::vector<Float3> normals;
  std::vector<Rgba> colors;
  /// For tracking: each point's time after the scan's, in units of the time between scans.
  std::vector<float> phases;
  /// This points into the lists above.
  ScanFrame frame;
  PointCounts counts;
  /// How the file was understood, for the program's summary.
  std::string reading;
};

/// A prepared frame, which owns its data.
struct LoadedFrame {
  /// Its place in its stream, from 0, and what messages call it.
  size_t number = 0;
  std::string name;
  /// Its name in the ledger, which stays the same when the dataset moves.
  std::string label;
  Image depth;
  Image color;
  Image confidence;
  /// This points into the images above.
  DepthFrame frame;
  /// A cloud has this in place of the images.
  std::optional<LoadedScan> scan;

  bool is_empty = false;
  /// If not empty, something that the user should know of this frame.
  Message warning;
  /// If not empty, why the frame is skipped. Only its number and name hold then.
  Message failure;
  /// The size of the colour image as it was decoded, before it was brought to the depth image.
  size_t stored_color_bytes = 0;
  /// The camera that the stored colour image was taken to have.
  Camera color_camera;
  /// The readings that the mask, and then the confidence, took away.
  size_t masked_pixels = 0;
  size_t low_confidence_pixels = 0;

  [[nodiscard]] Pose& worldFromSensor() {
    return scan ? scan->frame.world_from_sensor : frame.world_from_camera;
  }
};

}  // namespace tsdf
