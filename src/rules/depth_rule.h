#pragma once

// How voxels project into a depth image, and what it adds to them under Weighting::kConstant.
// docs/fusion.md states the rule in words.
//
// Depths are in samples (kMaxSample to a truncation distance). A point in front of the camera is
// the vector (u * z, v * z, z), where pixel (column, row) covers [column, column + 1) in u and
// [row, row + 1) in v. That is linear in the voxel's index, so projecting is three additions.

#include "rules/block.h"

namespace tsdf {

constexpr float kBehindLimit = -kMaxSample;
constexpr float kSampleLimit = kMaxSample;
constexpr float kSeenLimit = 2 * kMaxSample;
/// A distance that fails every test: the voxel is outside the image, or its pixel has no reading.
constexpr float kNoDistance = -1e30F;

enum class DepthType : uint8_t { kUint16, kFloat32 };

/// What a frame does to the blocks.
enum class Pass : uint8_t {
  kAdd,     ///< Adds to the blocks that it sees.
  kRemove,  ///< Takes back what kAdd added.
  kCarve,   ///< Adds to the stored blocks that it does not see.
};

/// The terms of Weighting::kSensor for one frame. Lengths are in samples.
struct SensorTerms {
  uint32_t* pixels;        ///< A SensorPixel for each. The back end provides and fills them.
  float noise_per_sample;  ///< Sigma is this times the square of the depth.
  float voxels_per_sample;
  float even_variance;  ///< In square voxels. A reading with this variance has half the weight.
  float least_reach;
  float most_reach;
  bool clears;  ///< Rays are to wear away what has left, as in carving and with free space.

  int32_t slope_pixels;  ///< A pixel's slope comes from those this far to each side.
  float per_slope_pixel;
  float fx_in_slopes;
  float fy_in_slopes;
  float cx;
  float cy;
  float flying_share;  ///< A pixel may be flying if both steps beside it pass this share of depth.
};

/// A depth frame as the kernels read it. The host derives it once, in double.
struct DepthView {
  const void* depth;          ///< Rows with no gaps between them.
  const Rgba* colors;         ///< One per depth pixel, or null.
  const uint8_t* confidence;  ///< One per depth pixel, or null.
  int32_t width;
  int32_t height;
  DepthType type;
  bool weighted;     ///< Not all samples have the full weight. A batch's views agree on it.
  bool by_sensor;    ///< Weighting::kSensor.
  bool clipped;      ///< `region` or `z_limit` may leave out some voxels.
  bool only_clears;  ///< It sees no block, since the first pass did not use its readings.
  bool on_device;    ///< The images are in GPU memory.
  float min_raw;     ///< Stored values from min_raw to max_raw are readings. It is positive.
  float max_raw;
  float samples_per_raw;
  float seen_limit;  ///< At most kSeenLimit, or beyond all distances with free space.

  Int3 camera_block;  ///< From the volume's anchor.
  Float3 origin;      ///< The first voxel of the camera's block.
  Float3 step_x;      ///< From a voxel to its neighbour.
  Float3 step_y;
  Float3 step_z;

  VoxelBox region;  ///< From the anchor's first voxel.
  float z_limit;    ///< Deeper voxels take no sample.

  // For the search, in voxel indices from the first voxel of the camera's block. The point
  // (u, v, z) lies at camera + (ray + ray_du * u + ray_dv * v) * z.
  Float3 camera;
  Float3 ray;
  Float3 ray_du;
  Float3 ray_dv;

  SensorTerms sensor;  ///< Set if `by_sensor`.
};

TSDF_HOST_DEVICE inline int pixelCount(const DepthView& view) { return view.width * view.height; }

TSDF_HOST_DEVICE inline float rawAt(const DepthView& view, int pixel) {
  return view.type == DepthType::kUint16
             ? static_cast<float>(static_cast<const uint16_t*>(view.depth)[pixel])
             : static_cast<const float*>(view.depth)[pixel];
}

TSDF_HOST_DEVICE inline bool isReading(const DepthView& view, float raw) {
  return raw >= view.min_raw && raw <= view.max_raw;
}

/// The first voxel of a block. The subtraction is in integers, so far coordinates lose nothing.
TSDF_HOST_DEVICE inline Float3 blockOrigin(const DepthView& view, Int3 block_from_anchor) {
  const Float3 voxels = ((block_from_anchor - view.camera_block) * kBlockSide).as<float>();
  return view.origin + ((view.step_x * voxels.x + view.step_y * voxels.y) + view.step_z * voxels.z);
}

TSDF_HOST_DEVICE inline Float3 columnOffset(const DepthView& view, int x, int y) {
  return view.step_x * static_cast<float>(x) + view.step_y * static_cast<float>(y);
}

TSDF_HOST_DEVICE inline Float3 sliceOffset(const DepthView& view, int z) {
  return view.step_z * static_cast<float>(z);
}

/// The pixel that holds `(blockOrigin + columnOffset) + sliceOffset`, or -1.
TSDF_HOST_DEVICE inline int pixelOf(const DepthView& view, Float3 point) {
#ifdef __CUDA_ARCH__
  // This is nvcc's own correctly rounded reciprocal, without its slow test for subnormal numbers.
  float guess = 0;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(guess) : "f"(point.z));
  const float inverse_z = __fmaf_rn(guess, __fmaf_rn(-point.z, guess, 1.0F), guess);
  const float u = point.x * inverse_z;
  const float v = point.y * inverse_z;
  // This form avoids slow conversions: 2^23 plus u, rounded down, has floor(u) in its low bits.
  const uint32_t column = __float_as_uint(__fadd_rd(u, 0x1p23F)) - __float_as_uint(0x1p23F);
  const uint32_t row = __float_as_uint(__fadd_rd(v, 0x1p23F)) - __float_as_uint(0x1p23F);
  const bool inside = (point.z > 0.0F) & (column < static_cast<uint32_t>(view.width)) &
                      (row < static_cast<uint32_t>(view.height));
  return inside ? static_cast<int>(row * view.width + column) : -1;
#else
  const float inverse_z = 1.0F / point.z;
  const float u = point.x * inverse_z;
  const float v = point.y * inverse_z;
  const bool inside = point.z > 0.0F && u >= 0.0F && u < static_cast<float>(view.width) &&
                      v >= 0.0F && v < static_cast<float>(view.height);
  return inside ? static_cast<int>(v) * view.width + static_cast<int>(u) : -1;
#endif
}

/// False if isClipped() holds for none of the block's voxels.
TSDF_HOST_DEVICE inline bool mayBeClipped(const DepthView& view, Int3 block) {
  const float extent =
      kBlockSide * sumOfMagnitudes(Float3{view.step_x.z, view.step_y.z, view.step_z.z});
  return !view.region.holds(VoxelBox::of(block)) ||
         blockOrigin(view, block).z + extent > view.z_limit;
}

/// Whether a voxel takes no sample, whatever its distance. It still helps to make its block seen.
TSDF_HOST_DEVICE inline bool isClipped(const DepthView& view, Int3 block, Int3 in_block) {
  const Float3 point = (blockOrigin(view, block) + columnOffset(view, in_block.x, in_block.y)) +
                       sliceOffset(view, in_block.z);
  return !view.region.holds(block * kBlockSide + in_block) || point.z > view.z_limit;
}

/// How far a voxel at depth `z` lies in front of a pixel's reading.
TSDF_HOST_DEVICE inline float distanceOf(const DepthView& view, float raw, float z) {
  return isReading(view, raw) ? raw * view.samples_per_raw - z : kNoDistance;
}

TSDF_HOST_DEVICE inline bool takesSample(float distance) { return distance >= kBehindLimit; }

/// A frame sees a block if any of the block's voxels has such a distance.
TSDF_HOST_DEVICE inline bool makesSeen(const DepthView& view, float distance) {
  return distance >= kBehindLimit && distance <= view.seen_limit;
}

TSDF_HOST_DEVICE inline bool seesFreeSpace(const DepthView& view) {
  return view.seen_limit > kSeenLimit;
}

TSDF_HOST_DEVICE inline bool takesColor(float distance) {
  return distance >= kBehindLimit && distance <= kSampleLimit;
}

TSDF_HOST_DEVICE inline int32_t sampleOf(float distance) {
  return roundToInt(lesser(distance, kSampleLimit));
}

constexpr uint8_t kFullConfidence = 255;

/// The share of its weight that a pixel keeps. It is exactly 1 at full confidence.
TSDF_HOST_DEVICE inline float shareOf(uint8_t confidence) {
  return static_cast<float>(confidence) / kFullConfidence;
}

TSDF_HOST_DEVICE inline int32_t weightOfConfidence(uint8_t confidence) {
  return greater(roundToInt(kFullWeight * shareOf(confidence)), 1);
}

TSDF_HOST_DEVICE inline int32_t constantWeightAt(const DepthView& view, int pixel) {
  return view.confidence != nullptr ? weightOfConfidence(view.confidence[pixel]) : kFullWeight;
}

}  // namespace tsdf
