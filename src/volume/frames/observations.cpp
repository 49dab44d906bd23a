#include "volume/frames/observations.h"

#include <algorithm>

#include "rules/sensor_rule.h"

namespace tsdf {
namespace {

/// The reading that stands for one observation. With it, a least weight keeps about as much of a
/// recording's surface as it does by the constant rule.
struct UsualReading {
  /// It lies in the middle of its range. With no end to that, it is at the farther of these two.
  static constexpr double kRoomDepthM = 2;
  static constexpr double kDepthVoxels = 100;
  /// The surface is seen at 45 degrees.
  static constexpr uint32_t kSlant = 17;
  /// A cube needs all its corners, and the lightest of them is about a voxel behind the surface.
  static constexpr double kBehindVoxels = 1;
};

double usualWeightOf(const FrameRecord& frame, const VolumeSettings& settings) {
  const double depth_m =
      std::isfinite(frame.max_depth_m)
          ? (frame.min_depth_m + frame.max_depth_m) / 2
          : std::max(UsualReading::kRoomDepthM, UsualReading::kDepthVoxels * settings.voxel_size_m);
  const double samples_per_m = kMaxSample / settings.truncation_m;
  const auto depth = static_cast<float>(
      std::clamp<double>(depth_m * samples_per_m, kLeastPixelDepth, kMostPixelDepth));
  const double behind_m =
      UsualReading::kBehindVoxels * settings.voxel_size_m * kUnitSlant / UsualReading::kSlant;
  const auto [fx, fy, cx, cy] = frame.intrinsics;
  const BlockKernel kernel(sensorTermsOf({fx, fy, cx, cy}, frame.noise_m, settings), 0, depth);
  const SensorPixel pixel =
      packPixel(depth, static_cast<uint32_t>(kFullTrust), UsualReading::kSlant);
  return std::max(
      kernel.sampleOf(pixel, depth + static_cast<float>(behind_m * samples_per_m)).weight, 1);
}

/// One observation is any weight at all, and each further one adds a usual reading's. Among unlike
/// frames the lightest decides, so that no recording loses its surface to another's.
double weightBySensor(double observations, const VolumeHeader& header) {
  if (observations <= 1) return 1;
  if (observations > static_cast<double>(header.frameCount())) return kMaxWeight + 1.0;
  double usual = SensorRule::kMostWeight;
  for (const auto& [frame, entry] : header.ledger) {
    usual = std::min(usual, frame.kind == FrameKind::kScan ? double{kFullWeight}
                                                           : usualWeightOf(frame, header.settings));
  }
  return 1 + (observations - 1) * usual;
}

}  // namespace

uint32_t leastWeightFor(double observations, const VolumeHeader& header) {
  if (!(observations >= 0)) {
    throw InputError(concat("the least weight is ", observations,
                            ". Give a number of observations that is 0 or more."));
  }
  if (observations == 0) return 1;
  const double weight = header.hasImages() && header.isBySensor()
                            ? weightBySensor(observations, header)
                            : observations * kFullWeight;
  return static_cast<uint32_t>(std::clamp(std::ceil(weight), 1.0, kMaxWeight + 1.0));
}

}  // namespace tsdf
