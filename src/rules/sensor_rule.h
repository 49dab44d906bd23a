#pragma once

// What a pixel adds to a voxel under Weighting::kSensor. docs/fusion.md states the rule in words.
//
// A sample is the distance to the pixel's plane, and its weight is Tukey's biweight of that
// distance. A reading so speaks only for its own surroundings, and thin things keep their size.

#include "rules/sensor_pixel.h"

namespace tsdf {

/// The rule's constants. Sigma is the noise at a block's depth.
struct SensorRule {
  /// A sharp reading from the front. It is several observations, so that weak samples still have
  /// some steps of weight.
  static constexpr float kFrontalWeight = 3 * kFullWeight;
  static constexpr int32_t kMostWeight = 4 * kFullWeight;
  /// A surface that is seen edge-on keeps this share, so that far floors are not rounded away.
  static constexpr float kEdgeOnShare = 0.15F;
  /// Up to this noise, in voxels, readings count alike. Beyond it they count by inverse variance.
  static constexpr float kEvenNoiseVoxels = 0.2F;
  /// The noisiest readings keep this share, so that far surfaces are not rounded away.
  static constexpr float kLeastShare = 1.0F / 48;

  /// The biweight's half-width is the hypotenuse of these two parts.
  static constexpr float kReachInTruncations = 0.375F;
  static constexpr float kLeastReachVoxels = 1.5F;
  static constexpr float kReachSigmas = 2.5F;
  /// This bounds the blocks that a very noisy frame makes.
  static constexpr float kMostReachVoxels = 16;

  /// Blocks are seen less far in front than by the constant rule, since little weight goes there.
  static constexpr float kSeenLimit = 1.5F * kMaxSample;
  /// At a grazing angle, the voxels beside a plane are far from it along the ray. So a block is
  /// also seen within this distance of the plane: a voxel, and a margin for the rounding of slants.
  static constexpr float kSeenVoxels = 1.25F;

  /// A faint tail lets every corner of a cube that the surface crosses be observed.
  static constexpr float kTailInReaches = 1.2F;
  static constexpr float kTailShare = 0.02F;
  /// In the band in front, a sample keeps enough weight to outvote strays from other frames.
  static constexpr float kFrontShare = 0.125F;
  /// In carving and with free space, all that is in front keeps this share, so that what has left
  /// goes in about as many frames as saw it.
  static constexpr float kClearingShare = 0.3F;

  /// Beyond the band, a ray wears away what it passes. That trims outlines, which swell by the
  /// noise, but also eats thin things. So its share grows with the square of sigma in voxels.
  static constexpr float kLeastPassingShare = 0.02F;
  static constexpr float kPassingSharePerVariance = 0.35F;
  static constexpr float kMostPassingShare = 0.5F;
  /// Depth with a confidence is inferred, and often spreads the background over thin things.
  static constexpr float kDoubtedPassingFactor = 0.2F;
};

/// The biweight's half-width at a depth. Both are in samples.
TSDF_HOST_DEVICE inline float reachAt(const SensorTerms& sensor, float depth) {
  const float of_noise = lesser(
      SensorRule::kReachSigmas * (sensor.noise_per_sample * depth * depth), sensor.most_reach);
  return lesser(std::sqrt(sensor.least_reach * sensor.least_reach + of_noise * of_noise),
                sensor.most_reach);
}

/// Over a pixel's slant, this is how far along its ray a voxel is within kSeenVoxels of its plane.
TSDF_HOST_DEVICE inline float seenBySlant(const SensorTerms& sensor) {
  return SensorRule::kSeenVoxels * kUnitSlant / sensor.voxels_per_sample;
}

struct WeightedSample {
  int32_t weight;
  int32_t sample;
  /// Nonzero if the voxel is near enough to the surface to take the pixel's colour.
  int32_t takes_color;
};

/// The rule for one frame and one block, whose voxels all take the noise at its centre.
struct BlockKernel {
  /// These are distances along the ray.
  float seen_from;
  float seen_to;
  float seen_by_slant;
  /// These are distances to the plane.
  float per_reach;
  float tail_from;
  /// The weight for each step of squared trust is linear in the slant.
  float slant_scale;
  float edge_on_scale;
  /// The shares of samples in the band in front, and of those beyond it.
  float front;
  float passing;
  float doubted_passing;

  TSDF_HOST_DEVICE BlockKernel(const DepthView& view, Int3 block)
      : BlockKernel(view.sensor, view.seen_limit,
                    greater(blockOrigin(view, block).z +
                                3.5F * ((view.step_x.z + view.step_y.z) + view.step_z.z),
                            0.0F)) {}

  /// `depth` is that of the block's centre.
  TSDF_HOST_DEVICE BlockKernel(const SensorTerms& sensor, float seen_limit, float depth) {
    const float reach = reachAt(sensor, depth);
    per_reach = 1 / reach;
    seen_from = lesser(kBehindLimit, -reach);
    seen_to = greater(seen_limit, reach);
    seen_by_slant = seenBySlant(sensor);
    tail_from = -SensorRule::kTailInReaches * reach;

    const float sigma_voxels = sensor.noise_per_sample * depth * depth * sensor.voxels_per_sample;
    const float variance = sigma_voxels * sigma_voxels;
    const float share =
        greater(sensor.even_variance / (sensor.even_variance + variance), SensorRule::kLeastShare);
    const float scale = share * (SensorRule::kFrontalWeight / (kFullTrust * kFullTrust));
    // That a ray passed a voxel is as sure whatever the slant of the surface that it ends on.
    const float of_slant = sensor.clears ? 0.0F : 1 - SensorRule::kEdgeOnShare;
    slant_scale = scale * (of_slant / kUnitSlant);
    edge_on_scale = scale * (1 - of_slant);

    const float by_noise =
        lesser(SensorRule::kLeastPassingShare + SensorRule::kPassingSharePerVariance * variance,
               SensorRule::kMostPassingShare);
    front = greater(by_noise, sensor.clears ? SensorRule::kClearingShare : SensorRule::kFrontShare);
    passing = sensor.clears ? front : by_noise;
    doubted_passing = sensor.clears ? front : by_noise * SensorRule::kDoubtedPassingFactor;
  }

  /// Whether a voxel at depth `z` makes the frame see the block.
  [[nodiscard]] TSDF_HOST_DEVICE int32_t makesSeen(SensorPixel pixel, float z) const {
    const float along_ray = depthOf(pixel) - z;
    const int32_t is_in_band = int32_t{along_ray >= seen_from} & int32_t{along_ray <= seen_to};
    const int32_t is_on_plane{std::fabs(along_ray) * slantOf(pixel) <= seen_by_slant};
    return int32_t{pixel != 0} & (is_in_band | is_on_plane);
  }

  [[nodiscard]] TSDF_HOST_DEVICE WeightedSample sampleOf(SensorPixel pixel, float z) const {
    const float slant = slantOf(pixel);
    const float trust = trustOf(pixel);
    const float distance = (depthOf(pixel) - z) * (slant * (1 / kUnitSlant));
    const float in_reaches = distance * per_reach;
    const float closeness = quickGreater(1 - in_reaches * in_reaches, 0.0F);

    const float beyond = trust < kFullTrust ? doubted_passing : passing;
    const float in_front = distance > kSampleLimit ? beyond : front;
    const float behind = distance > tail_from ? SensorRule::kTailShare : 0.0F;
    const float share = quickGreater(closeness * closeness, distance > 0 ? in_front : behind);
    return {roundToInt(share * ((slant * slant_scale + edge_on_scale) * (trust * trust))),
            roundToInt(greater(lesser(distance, kSampleLimit), kBehindLimit)),
            int32_t{closeness > 0}};
  }
};

/// The depth of a voxel that is to take no sample.
constexpr float kBeyondAllDepths = 0x1p40F;

}  // namespace tsdf
