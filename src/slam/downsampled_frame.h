#pragma once

#include <vector>

#include "rules/poses/alignment.h"
#include "volume/frames/scan_frame.h"

namespace tsdf {

class Map;

inline float greyOf(Rgba color) {
  if (!isColor(color)) return kNoGrey;
  return static_cast<float>(channelOf(color, 0) + channelOf(color, 1) + channelOf(color, 2)) / 3;
}

/// How much each probe counts.
struct Trust {
  /// An image's probes count less from so many typical depths on.
  double full_up_to_depths = 1;
  /// A scan's far points fix its angles best, and its many near ones must not drown them. But far
  /// rings lie so far apart that their planes are often false, so for judging a pose the near ones
  /// count.
  bool favors_far_points = false;
};

/// A small copy of a depth image or a scan: enough to align it, and to align others to it. It has
/// no pose.
class DownsampledFrame {
 public:
  /// An empty downsampled frame.
  DownsampledFrame() = default;
  /// The frames must be valid, and in host memory. An image is shrunk to about so many pixels.
  DownsampledFrame(const DepthFrame& frame, double pixels);
  /// `phases` is empty, or has each point's time after the scan's, in units of the time between
  /// scans.
  explicit DownsampledFrame(const ScanFrame& scan, std::span<const float> phases = {});

  [[nodiscard]] bool isScan() const { return image_.width == 0; }
  [[nodiscard]] bool hasColor() const { return !colors_.empty(); }
  /// Whether it has too few readings to be aligned.
  [[nodiscard]] bool empty() const { return typical_depth_m_ == 0; }
  /// How far most of the readings are from the sensor.
  [[nodiscard]] double typicalDepthM() const { return typical_depth_m_; }
  [[nodiscard]] size_t bytes() const;

  /// Appends about `most` probes, spread over the readings, and returns the task that aligns them.
  AlignmentTask addProbes(size_t most, std::vector<Probe>& probes, const Trust& trust = {}) const;

  struct Reading {
    double depth_m = 0;  ///< 0 for none.
    float grey = kNoGrey;
  };
  /// What an image has along the ray through a point in its camera's frame.
  [[nodiscard]] Reading readingToward(Double3 point_m) const;

  /// These point into the downsampled frame. Only the one for its kind may be called.
  [[nodiscard]] DepthFrame image(const Pose& world_from_camera) const;
  [[nodiscard]] ScanFrame scan(const Pose& world_from_sensor) const;

  /// The phase halfway through the sweep, or nothing if they have none.
  [[nodiscard]] std::optional<double> middlePhase() const;
  /// The points as seen at the middle phase, by a sensor that moves so from one scan to the next.
  [[nodiscard]] DownsampledFrame deskewed(const Pose& motion) const;

 private:
  void addImageProbes(size_t most, const Trust& trust, std::vector<Probe>& probes) const;
  void addScanProbes(size_t most, const Trust& trust, std::vector<Probe>& probes) const;

  double typical_depth_m_ = 0;
  size_t readings_ = 0;
  /// All of the frame but its pointers and its pose.
  DepthFrame image_;
  ScanFrame scan_;
  std::vector<uint16_t> depths_;
  std::vector<Rgba> colors_;
  std::vector<Float3> points_m_;
  std::vector<float> phases_;
};

struct PosedDownsampledFrame {
  const DownsampledFrame* downsampled;
  Pose world_from_sensor;
};

/// Adds downsampled frames of one kind to a map that is made for aligning, or takes them out again.
void integrate(std::span<const PosedDownsampledFrame> downsampled_frames, Pass pass,
               bool with_color, Map& map);

/// How far a downsampled frame's readings lie apart between two poses, roughly.
double displacementM(const Pose& a, const Pose& b, double depth_m);

}  // namespace tsdf
