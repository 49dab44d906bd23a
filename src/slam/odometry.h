#pragma once

#include "slam/fit.h"
#include "slam/local_map.h"

namespace tsdf {

/// Finds the pose of each frame of a recording by aligning it to those before it. The poses are a
/// function of the frames alone.
class Odometry {
 public:
  /// Room for the key frames. Their maps take more, and spill if they must.
  static constexpr size_t kLeastBytes = 64 * kMegabyte;

  explicit Odometry(const MapOptions& options) : map_(options) {}

  /// What became of one frame.
  struct Step {
    bool is_lost = true;
    /// For a lost frame this is the best try, which may be anywhere.
    Pose world_from_sensor;
    /// A sweep is aligned as if all of it were taken at its middle, where this is.
    Pose world_from_middle;
    double overlap = 0;
    double agreement = 0;
  };

  /// The first frame that is not empty keeps its own pose, and those of the others are ignored. All
  /// must be of one kind, valid, and in host memory. `phases` are as for a DownsampledFrame.
  ///
  /// If `known` is what an earlier Odometry gave for the same frames, aligning is skipped.
  Step track(const DepthFrame& frame, const Step* known = nullptr);
  Step track(const ScanFrame& scan, std::span<const float> phases, const Step* known = nullptr);

 private:
  struct Candidate {
    Fit fine;
    ConstrainedFit coarse;
    ViewMatch match;
  };

  Step stepFor(const DownsampledFrame& downsampled, const Pose& start);
  Step locate(const DownsampledFrame& downsampled);
  Candidate polish(const DownsampledFrame& downsampled, std::span<const Pose> guesses);
  std::vector<Pose> searchWidely(const DownsampledFrame& downsampled, const Pose& expected);
  /// Returns whether the frame is to be a key frame.
  bool moveOn(const DownsampledFrame& downsampled, const Step& step);
  /// The first sweep could not be de-skewed until the second showed the motion.
  void deskewFirstSweep(const Pose& motion);

  LocalMap map_;
  Pose world_from_last_;
  /// From one frame to the next, in the frame of the first.
  std::optional<Pose> motion_;
  int frames_lost_ = 0;
};

}  // namespace tsdf
