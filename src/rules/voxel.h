#pragma once

#include "rules/host_device.h"

namespace tsdf {

/// The sample of a voxel at least one truncation distance in front of the surface.
constexpr int32_t kMaxSample = 1023;
/// The weight of one full observation.
constexpr int32_t kFullWeight = 64;

/// Two sums in one word, so that a sample is one addition:
///
///     63                          27   26   25               0
///     | sum of weight * sample (signed) | 0 | sum of weight   |
using Voxel = uint64_t;

constexpr int kSumShift = 27;
constexpr uint32_t kMaxWeight = (1U << 26) - 1;

TSDF_HOST_DEVICE constexpr Voxel makeVoxel(int64_t sum, uint32_t weight) {
  return (static_cast<uint64_t>(sum) << kSumShift) + weight;
}

TSDF_HOST_DEVICE constexpr int64_t sumOf(Voxel voxel) {
  return static_cast<int64_t>(voxel) >> kSumShift;
}

/// Includes the guard bit, so the total of two valid voxels shows an overflow.
TSDF_HOST_DEVICE constexpr uint32_t weightOf(Voxel voxel) {
  return static_cast<uint32_t>(voxel) & ((1U << kSumShift) - 1);
}

/// The mean sample, in -kMaxSample..kMaxSample. The voxel must have weight.
TSDF_HOST_DEVICE inline float meanSampleOf(Voxel voxel) {
  return static_cast<float>(sumOf(voxel)) / static_cast<float>(weightOf(voxel));
}

/// The mean distance of a voxel that has weight.
inline double distanceM(Voxel voxel, double truncation_m) {
  return static_cast<double>(sumOf(voxel)) / weightOf(voxel) * truncation_m / kMaxSample;
}

/// A colour in the bytes red, green, blue, alpha, from the lowest up. Alpha 0 means no colour.
using Rgba = uint32_t;

TSDF_HOST_DEVICE constexpr Rgba makeRgba(uint32_t red, uint32_t green, uint32_t blue) {
  return red | green << 8 | blue << 16 | 0xFF000000;
}

TSDF_HOST_DEVICE constexpr uint32_t channelOf(Rgba color, int channel) {
  return (color >> (8 * channel)) & 0xFF;
}

TSDF_HOST_DEVICE constexpr bool isColor(Rgba color) { return channelOf(color, 3) != 0; }

/// Weighted sums of colours.
struct alignas(16) ColorVoxel {
  uint32_t red;
  uint32_t green;
  uint32_t blue;
  uint32_t weight;

  TSDF_HOST_DEVICE void add(Rgba color, uint32_t color_weight) {
    red += channelOf(color, 0) * color_weight;
    green += channelOf(color, 1) * color_weight;
    blue += channelOf(color, 2) * color_weight;
    weight += color_weight;
  }
  TSDF_HOST_DEVICE friend ColorVoxel operator+(const ColorVoxel& a, const ColorVoxel& b) {
    return {a.red + b.red, a.green + b.green, a.blue + b.blue, a.weight + b.weight};
  }
  TSDF_HOST_DEVICE friend ColorVoxel operator-(const ColorVoxel& a) {
    return {0U - a.red, 0U - a.green, 0U - a.blue, 0U - a.weight};
  }
  friend bool operator==(const ColorVoxel&, const ColorVoxel&) = default;
};
static_assert(sizeof(ColorVoxel) == 16);

/// Colour weights count in units of this many distance weights, so 32 bits hold as many
/// observations of colour as a voxel holds of distance.
constexpr uint32_t kWeightPerColorWeight = 4;
constexpr uint32_t kMaxColorWeight = kMaxWeight / kWeightPerColorWeight;

TSDF_HOST_DEVICE constexpr uint32_t colorWeightOf(uint32_t weight) {
  return (weight + kWeightPerColorWeight - 1) / kWeightPerColorWeight;
}

/// The mean colour, or none.
TSDF_HOST_DEVICE inline Rgba meanColorOf(const ColorVoxel& voxel) {
  if (voxel.weight == 0) return 0;
  const uint32_t half = voxel.weight / 2;
  return makeRgba((voxel.red + half) / voxel.weight, (voxel.green + half) / voxel.weight,
                  (voxel.blue + half) / voxel.weight);
}

}  // namespace tsdf
