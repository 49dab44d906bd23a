#include "slam/field_alignment.h"

#include "slam/slam_frame.h"
#include "slam/twist.h"
#include "volume/frames/eigen_decomposition.h"
#include "volume/map/map.h"

namespace tsdf {
namespace {

constexpr size_t kMostProbes = 4000;

/// `grey_at` gives the grey of a point in the sensor's frame.
template <typename GreyAt>
std::vector<Probe> probesOf(const SlamFrame& frame, const GreyAt& grey_at) {
  std::vector<Probe> probes;
  if (frame.empty()) return probes;
  frame.forSamples(kMostProbes, 0, [&](const OrientedPoint& point) {
    // Noise grows with the square of the distance.
    const float nearness =
        lesser(static_cast<float>(frame.depth_m) / length(point.position_m), 1.0F);
    probes.push_back({point.position_m, nearness * nearness, grey_at(point.position_m)});
  });
  return probes;
}

class FieldAligner {
 public:
  FieldAligner(const SlamFrame& frame, std::vector<Probe> probes, Map& map)
      : probes_(std::move(probes)), map_(map) {
    task_.pivot_m = frame.centre_m;
    // The least radius keeps every lever, and so every equation, within its integers.
    task_.radius_m = std::max(frame.radius_m, 0.05 * frame.depth_m);
  }

  /// Photos are seldom as well calibrated as depth, so they count only if the surface leaves a
  /// direction free.
  FoundPose align(const Pose& guess, bool has_color) {
    if (probes_.empty()) return {guess};
    AlignmentResult result = alignFrom(guess);
    bool is_held = holds(result);
    if (!is_held && has_color) {
      task_.uses_color = true;
      result = alignFrom(guess);
      is_held = holds(result);
    }
    const auto observed = static_cast<double>(result.sums.words[AlignmentSums::kObserved]);
    const double overlap = observed / static_cast<double>(probes_.size());
    const double agreement =
        static_cast<double>(result.sums.words[AlignmentSums::kNear]) / std::max(observed, 1.0);
    const bool is_settled = result.last_step_squared < 0.1 * 0.1;
    return {rigid(result.world_from_sensor),
            !(is_held && is_settled && overlap >= 0.25 && agreement >= 0.5), overlap, agreement};
  }

 private:
  AlignmentResult alignFrom(const Pose& guess) {
    task_.world_from_sensor = guess;
    return map_.align(probes_, task_);
  }

  /// Noise tilts a volume's normals, so even a bare wall has a least eigenvalue above 0. What truly
  /// holds a pose also pulls it back after a push.
  bool holds(const AlignmentResult& found) {
    constexpr double kLeastEigenvalue = 0.004;
    constexpr double kSureEigenvalue = 0.02;
    constexpr double kPushVoxels = 1.5;
    const auto [values, vectors] = decomposeSymmetric(found.sums.system().matrix);
    if (values[0] < kLeastEigenvalue || values[0] >= kSureEigenvalue)
      return values[0] >= kSureEigenvalue;

    const Pose pivot{.translation_m = found.world_from_sensor * task_.pivot_m};
    const Twist push = Matrix6::diagonal(1 / task_.radius_m, 1) * Twist{vectors[0]} *
                       (kPushVoxels * map_.header().settings.voxel_size_m);
    const Pose ahead = pivot * motionOf(push) * pivot.inverse() * found.world_from_sensor;
    const Pose behind = pivot * motionOf(push * -1) * pivot.inverse() * found.world_from_sensor;
    // With nothing to hold them, they stay two pushes apart.
    return displacementM(alignFrom(ahead).world_from_sensor, alignFrom(behind).world_from_sensor,
                         task_.radius_m) < 0.25 * displacementM(ahead, behind, task_.radius_m);
  }

  std::vector<Probe> probes_;
  AlignmentTask task_;
  Map& map_;
};

}  // namespace

FoundPose alignToField(const DepthFrame& frame, Map& map) {
  const SlamFrame points = slamFrameOf(frame, {});
  const auto grey_at = [&](Float3 point_m) {
    const int pixel = frame.colors != nullptr ? pixelToward(point_m.as<double>(), frame) : -1;
    if (pixel < 0 || !isColor(frame.colors[pixel])) return kNoGrey;
    const Rgba color = frame.colors[pixel];
    return static_cast<float>(channelOf(color, 0) + channelOf(color, 1) + channelOf(color, 2)) / 3;
  };
  return FieldAligner(points, probesOf(points, grey_at), map)
      .align(frame.world_from_camera, frame.colors != nullptr);
}

FoundPose alignToField(const ScanFrame& scan, Map& map) {
  const SlamFrame points = slamFrameOf(scan, {});
  return FieldAligner(points, probesOf(points, [](Float3) { return kNoGrey; }), map)
      .align(scan.world_from_sensor, false);
}

}  // namespace tsdf
