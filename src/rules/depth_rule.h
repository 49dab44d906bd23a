#pragma once

// What a depth image adds to a voxel. docs/fusion.md states the rule in words.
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

/// A depth frame as the kernels read it. The host derives it once, in double.
struct DepthView {
  const void* depth;          ///< Rows with no gaps between them.
  const Rgba* colors;         ///< One per depth pixel, or null.
  const uint8_t* confidence;  ///< One per depth pixel, or null.
  float* weights;             ///< pixelWeightAt() of each pixel. The back end fills it in.
  int32_t width;
  int32_t height;
  DepthType type;
  bool weighted;   ///< The samples take their weights from `weights`. A batch's views agree on it.
  bool by_sensor;  ///< Weighting::kSensor.
  bool clipped;    ///< `region` or `z_limit` may leave out some voxels.
  bool only_clears;  ///< It sees no block, since the first pass did not use its readings.
  bool on_device;    ///< The images are in GPU memory.
  float min_raw;     ///< Stored values from min_raw to max_raw are readings. It is positive.
  float max_raw;
  float samples_per_raw;
  float seen_limit;  ///< kSeenLimit, or beyond all distances if the volume holds free space.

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

  // For weighted views.
  Float3 camera_ray;  ///< Through (u, v) = (0, 0), in the camera's axes, with z = 1.
  float inverse_fx;
  float inverse_fy;
  float reference_raw;  ///< The stored value of the reference depth.
  float fade_from;      ///< The distance at which a weight has faded to nothing.
  float fade_per_sample;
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
  const float inverse_z = 1.0F / point.z;
  const float u = point.x * inverse_z;
  const float v = point.y * inverse_z;
#ifdef __CUDA_ARCH__
  // This form avoids slow conversions: 2^23 plus u, rounded down, has floor(u) in its low bits.
  const uint32_t column = __float_as_uint(__fadd_rd(u, 0x1p23F)) - __float_as_uint(0x1p23F);
  const uint32_t row = __float_as_uint(__fadd_rd(v, 0x1p23F)) - __float_as_uint(0x1p23F);
  const bool inside = point.z > 0.0F && column < static_cast<uint32_t>(view.width) &&
                      row < static_cast<uint32_t>(view.height);
  return inside ? static_cast<int>(row * view.width + column) : -1;
#else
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

/// A pixel's normal comes from the pixels this far to each side.
constexpr int kNormalReach = 3;

/// The stored values of a pixel and of those four. Outside the image they are 0.
struct PixelCross {
  float centre;
  float left;
  float right;
  float above;
  float below;
};

/// kFullWeight * cos(incidence) * min(1, reference / depth), or 0 where the pixel has no reading.
/// It has no branches, so that a CPU's compiler vectorises a loop over it.
TSDF_HOST_DEVICE inline float sensorWeightOf(const DepthView& view, int column, int row,
                                             PixelCross raw) {
  // Lengths are in reference depths.
  const auto point = [&](int right, int down, float value) {
    return Float3{view.camera_ray.x + (static_cast<float>(column + right) + 0.5F) * view.inverse_fx,
                  view.camera_ray.y + (static_cast<float>(row + down) + 0.5F) * view.inverse_fy,
                  1.0F} *
           (value / view.reference_raw);
  };
  // The centre stands in for a neighbour that has no reading.
  const auto neighbor = [&](int right, int down, float value) {
    const int reach = isReading(view, value) ? kNormalReach : 0;
    return point(right * reach, down * reach, reach != 0 ? value : raw.centre);
  };
  const Float3 centre = point(0, 0, raw.centre);
  const Float3 normal = cross(neighbor(1, 0, raw.right) - neighbor(-1, 0, raw.left),
                              neighbor(0, 1, raw.below) - neighbor(0, -1, raw.above));
  const float cosine = std::fabs(dot(normal, centre)) / (length(normal) * length(centre));
  const float weight = kFullWeight * lesser(cosine, 1.0F) / greater(centre.z, 1.0F);
  // With no normal the cosine is NaN, which fails the test.
  return isReading(view, raw.centre) && cosine <= 2.0F ? weight : 0.0F;
}

constexpr uint8_t kFullConfidence = 255;

/// The share of its weight that a pixel keeps. It is exactly 1 at full confidence.
TSDF_HOST_DEVICE inline float shareOf(uint8_t confidence) {
  return static_cast<float>(confidence) / kFullConfidence;
}

TSDF_HOST_DEVICE inline float sensorWeightAt(const DepthView& view, int column, int row) {
  const auto raw = [&](int x, int y) {
    return x >= 0 && x < view.width && y >= 0 && y < view.height ? rawAt(view, y * view.width + x)
                                                                 : 0.0F;
  };
  return sensorWeightOf(
      view, column, row,
      {raw(column, row), raw(column - kNormalReach, row), raw(column + kNormalReach, row),
       raw(column, row - kNormalReach), raw(column, row + kNormalReach)});
}

TSDF_HOST_DEVICE inline float pixelWeightAt(const DepthView& view, int column, int row) {
  const float weight = view.by_sensor ? sensorWeightAt(view, column, row) : float{kFullWeight};
  if (view.confidence == nullptr) return weight;
  return weight * shareOf(view.confidence[row * view.width + column]);
}

/// A pixel's weight, which Weighting::kSensor fades from one voxel behind the surface on.
TSDF_HOST_DEVICE inline int32_t fadedWeight(const DepthView& view, float pixel_weight,
                                            float distance) {
  const float fade = lesser((distance - view.fade_from) * view.fade_per_sample, 1.0F);
  return greater(roundToInt(pixel_weight * fade), 1);
}

}  // namespace tsdf
