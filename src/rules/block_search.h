#pragma once

// Which blocks a depth frame may see. These functions may name too many blocks but never too few,
// so they can be tuned without changing a result.

#include "rules/sensor_rule.h"

namespace tsdf {

/// Pixels [left, right) x [top, bottom), whose readings lie from `nearest` to `farthest` samples.
struct DepthTile {
  int left;
  int top;
  int right;
  int bottom;
  float nearest;
  float farthest;
};

/// One side of a plane, for testing whole blocks.
struct HalfSpace {
  Float3 normal;  ///< Per voxel.
  float offset;

  /// `centre` is a block's centre, in voxels from the camera.
  [[nodiscard]] TSDF_HOST_DEVICE bool holds(Float3 centre) const {
    return dot(normal, centre) + offset >= 0.0F;
  }
};

/// A pyramid from the camera through a tile, cut off at two depths.
class Frustum {
 public:
  /// A block's voxel centres lie this many voxels to each side of its centre.
  static constexpr float kBlockReach = 3.5F;

  /// Holds the centres of the blocks that come within `reach` voxels of the pyramid on every axis.
  /// A negative reach gives the centres of the cubes that lie wholly inside it.
  TSDF_HOST_DEVICE Frustum(const DepthView& view, const DepthTile& tile, float reach) {
    const Float3 x{view.step_x.x, view.step_y.x, view.step_z.x};
    const Float3 y{view.step_x.y, view.step_y.y, view.step_z.y};
    const Float3 z{view.step_x.z, view.step_y.z, view.step_z.z};
    const auto side = [reach](Float3 normal, float offset) {
      return HalfSpace{normal, offset + reach * sumOfMagnitudes(normal)};
    };
    sides_[0] = side(z, -tile.nearest);
    sides_[1] = side(-z, tile.farthest);
    sides_[2] = side(x - z * static_cast<float>(tile.left), 0.0F);
    sides_[3] = side(z * static_cast<float>(tile.right) - x, 0.0F);
    sides_[4] = side(y - z * static_cast<float>(tile.top), 0.0F);
    sides_[5] = side(z * static_cast<float>(tile.bottom) - y, 0.0F);
  }

  [[nodiscard]] TSDF_HOST_DEVICE bool holds(Float3 centre) const {
    bool inside = true;
    for (const HalfSpace& side : sides_) inside &= side.holds(centre);
    return inside;
  }

 private:
  HalfSpace sides_[6]{};
};

/// A block's centre, in voxels from the camera.
TSDF_HOST_DEVICE inline Float3 blockCentre(const DepthView& view, Int3 block_from_anchor) {
  constexpr Float3 kMiddle{Frustum::kBlockReach, Frustum::kBlockReach, Frustum::kBlockReach};
  return ((block_from_anchor - view.camera_block) * kBlockSide).as<float>() + kMiddle - view.camera;
}

/// A margin in voxels for the rounding of both the search and the rule, out to depth `z` in a tile.
TSDF_HOST_DEVICE inline float roundingSlack(const DepthView& view, float z) {
  const float longest_ray = sumOfMagnitudes(view.ray) +
                            sumOfMagnitudes(view.ray_du) * static_cast<float>(view.width) +
                            sumOfMagnitudes(view.ray_dv) * static_cast<float>(view.height);
  return 0.01F + 2e-6F * longest_ray * z;
}

/// The widest band of any block that a reading at that depth, or a nearer one, can make seen.
TSDF_HOST_DEVICE inline float widestReach(const DepthView& view, float depth) {
  if (!view.by_sensor) return 0;
  const SensorTerms& sensor = view.sensor;
  // A block's centre lies within 7 voxels of all its own.
  const float beyond = greater(sensor.most_reach, -kBehindLimit) + 7 / sensor.voxels_per_sample;
  // The margin is for rounding.
  return 1.001F * reachAt(sensor, depth + beyond);
}

/// How far along its ray a reading with that slant, or a greater one, is near its own plane.
TSDF_HOST_DEVICE inline float grazingReach(const DepthView& view, float slant) {
  // The margin is for rounding.
  return view.by_sensor ? 1.001F * seenBySlant(view.sensor) / slant : 0.0F;
}

/// The depth of the farthest voxel that a reading at that depth, or a nearer one, can make seen.
TSDF_HOST_DEVICE inline float endOfBand(const DepthView& view, float depth) {
  return depth +
         greater(-kBehindLimit, greater(widestReach(view, depth), grazingReach(view, kLeastSlant)));
}

/// The whole field of view, from the camera to the farthest voxel that can take a sample.
TSDF_HOST_DEVICE inline DepthTile wholeView(const DepthView& view) {
  // The margin is for the rounding of a SensorPixel's depth.
  const float deepest = 1.00001F * view.max_raw * view.samples_per_raw + kLeastPixelDepth;
  // In a block that is seen, the sensor rule's samples reach farther behind a slanted plane.
  constexpr float kMostReaches = SensorRule::kTailInReaches * kUnitSlant / kLeastSlant;
  const float behind = greater(-kBehindLimit, kMostReaches * widestReach(view, deepest));
  return {0, 0, view.width, view.height, 0.0F, lesser(deepest + behind, view.z_limit)};
}

TSDF_HOST_DEVICE inline Frustum blocksInView(const DepthView& view) {
  const DepthTile all = wholeView(view);
  return {view, all, Frustum::kBlockReach + roundingSlack(view, all.farthest)};
}

TSDF_HOST_DEVICE inline float samplesPerVoxel(const DepthView& view) {
  return length(Float3{view.step_x.z, view.step_y.z, view.step_z.z});
}

/// Readings further apart than this are searched separately: they lie on different surfaces.
TSDF_HOST_DEVICE inline float longestSpan(const DepthView& view) {
  return 1.5F * kBlockSide * samplesPerVoxel(view);
}

/// The depths at which a tile's readings make a block seen, in a volume with no free space.
TSDF_HOST_DEVICE inline DepthTile bandAround(const DepthView& view, DepthTile readings,
                                             float least_slant) {
  const float reach =
      greater(widestReach(view, readings.farthest), grazingReach(view, least_slant));
  readings.nearest = greater(readings.nearest - greater(view.seen_limit, reach), 0.0F);
  readings.farthest += greater(-kBehindLimit, reach);
  return readings;
}

/// The same with free space, which starts at the camera. It is cut into slabs a block deep, since
/// the box around one long pyramid would be mostly empty.
class FreeSlabs {
 public:
  /// Free space is searched in square tiles of this many pixels.
  static constexpr int kTileSide = 32;

  TSDF_HOST_DEVICE FreeSlabs(const DepthView& view, int left, int top, float farthest)
      : all_{left,
             top,
             lesser(left + kTileSide, view.width),
             lesser(top + kTileSide, view.height),
             0.0F,
             lesser(endOfBand(view, farthest), view.z_limit)},
        depth_(kBlockSide * samplesPerVoxel(view)) {}

  [[nodiscard]] TSDF_HOST_DEVICE int count() const {
    return floorToInt(all_.farthest / depth_) + 1;
  }

  TSDF_HOST_DEVICE DepthTile operator[](int number) const {
    DepthTile slab = all_;
    slab.nearest = static_cast<float>(number) * depth_;
    slab.farthest = lesser(static_cast<float>(number + 1) * depth_, all_.farthest);
    return slab;
  }

 private:
  DepthTile all_;
  float depth_;
};

/// The blocks that have a voxel within a tile's pixels and depths.
class TileBlocks {
 public:
  TSDF_HOST_DEVICE TileBlocks(const DepthView& view, const DepthTile& band)
      : band_(band),
        slack_(roundingSlack(view, band_.farthest)),
        frustum_(view, band_, Frustum::kBlockReach + slack_) {
    const Float3 left = view.ray_du * static_cast<float>(band_.left);
    const Float3 right = view.ray_du * static_cast<float>(band_.right);
    const Float3 top = view.ray_dv * static_cast<float>(band_.top);
    const Float3 bottom = view.ray_dv * static_cast<float>(band_.bottom);
    const Float3 low = view.ray + lesserEach(left, right) + lesserEach(top, bottom);
    const Float3 high = view.ray + greaterEach(left, right) + greaterEach(top, bottom);
    // Voxel centres are at whole indices: the first one inside is the ceiling of the low end.
    const Float3 pad{slack_, slack_, slack_};
    const Float3 from = view.camera + lesserEach(low * band_.nearest, low * band_.farthest) - pad;
    const Float3 to = view.camera + greaterEach(high * band_.nearest, high * band_.farthest) + pad;
    first_ = view.camera_block + blockOf(-floorToInt(-from));
    last_ = view.camera_block + blockOf(floorToInt(to));
    first_ = greaterEach(first_, blockOf(view.region.first));
    last_ = lesserEach(last_, blockOf(view.region.last));
  }

  /// The corners of a box that holds them all, from the anchor. It is empty if first > last.
  [[nodiscard]] TSDF_HOST_DEVICE Int3 first() const { return first_; }
  [[nodiscard]] TSDF_HOST_DEVICE Int3 last() const { return last_; }

  /// A closer test for a block of that box.
  [[nodiscard]] TSDF_HOST_DEVICE bool mayHold(const DepthView& view, Int3 block) const {
    return frustum_.holds(blockCentre(view, block));
  }

 private:
  DepthTile band_;
  float slack_;
  Frustum frustum_;
  Int3 first_{};
  Int3 last_{};
};

}  // namespace tsdf
