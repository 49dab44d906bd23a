#pragma once

// What a bridge adds to the voxels near it: the distance to its plane, in the prism over it.

#include "rules/scans/bridges.h"
#include "rules/scans/scan_samples.h"

namespace tsdf {

/// A bridge is a guess, so any scan that has points there outweighs it.
constexpr int32_t kBridgeWeight = kSurfelWeight / 4;
/// A cube that the plane cuts has its corners within the square root of 3 voxels of the plane.
constexpr float kBridgeBandVoxels = 1.9F;
/// Noise tilts neighbouring prisms apart. This overlap leaves no voxel out between them.
constexpr float kBridgeOverlapVoxels = 0.3F;

/// How many bridges of one scan can reach one voxel. They pass within 3 voxels of it, which from
/// BridgeLimits::kLeastRange is 24 rows, and up to 63 columns near the image's top. A triangle lies
/// within 8 pixels of the one that finds it, and each pixel finds two.
constexpr uint64_t kMostBridgesAtVoxel = uint64_t{2} * (2 * (24 + 8)) * (2 * (63 + 8));

/// The voxels that a bridge adds to, row by row. They are counted from `origin`.
struct Prism {
  /// A face of the prism, as the x at which it cuts each row of voxels.
  class Side {
   public:
    /// The face lies `margin` outside of `point`.
    TSDF_HOST_DEVICE Side(Float3 inward, Float3 point, float margin)
        : far_inward_(inward.x >= 0 ? 1e9F : -1e9F) {
      // A face along the rows is tilted a little, so that it cuts them far outside the box.
      const float per_x = (inward.x >= 0 ? -1.0F : 1.0F) / greater(std::fabs(inward.x), 1e-6F);
      x_per_y_ = inward.y * per_x;
      x_per_z_ = inward.z * per_x;
      x_at_origin_ = (margin - dot(inward, point)) * per_x;
    }

    TSDF_HOST_DEVICE void clip(int y, int z, float& from_x, float& to_x) const {
      const float x =
          (x_at_origin_ + x_per_z_ * static_cast<float>(z)) + x_per_y_ * static_cast<float>(y);
      from_x = greater(from_x, lesser(x, far_inward_));
      to_x = lesser(to_x, greater(x, far_inward_));
    }

   private:
    /// The face leaves a row from its cut to this x, which is beyond every box.
    float far_inward_;
    float x_per_y_;
    float x_per_z_;
    float x_at_origin_;
  };

  /// The first and the last x. The run is empty if the first is the greater.
  struct Run {
    int32_t first;
    int32_t last;
  };

  [[nodiscard]] TSDF_HOST_DEVICE Run runAt(int y, int z) const {
    auto from_x = static_cast<float>(box.first.x);
    auto to_x = static_cast<float>(box.last.x);
    for (const Side& side : sides) side.clip(y, z, from_x, to_x);
    return {-floorToInt(-from_x), floorToInt(to_x)};
  }

  [[nodiscard]] TSDF_HOST_DEVICE int32_t sampleAt(Int3 near) const {
    const int32_t sample = roundToInt(dot(near.as<float>() - on_plane, samples_per_voxel));
    return greater(lesser(sample, int32_t{kMaxSample}), -kMaxSample);
  }

  Int3 origin;
  VoxelBox box;
  Side sides[5];
  Float3 on_plane;
  Float3 samples_per_voxel;
  int32_t weight;
};

class Bridge {
 public:
  TSDF_HOST_DEVICE Bridge(const ScanView& view, const Surfel& a, const Surfel& b, const Surfel& c)
      : colors_{a.color, b.color, c.color} {
    const SurfelPlace place(view, a);
    origin_ = place.voxel;
    corners_[0] = place.offset;
    corners_[1] = place.offset + (b.position - a.position).as<float>() * (1.0F / kGridUnits);
    corners_[2] = place.offset + (c.position - a.position).as<float>() * (1.0F / kGridUnits);
    normal_ = normalized(cross(corners_[1] - corners_[0], corners_[2] - corners_[0]));
    toward_sensor_ = dot(normal_, a.position.as<float>() - view.sensor) > 0 ? -1.0F : 1.0F;
  }

  /// A box that holds all of its samples.
  [[nodiscard]] TSDF_HOST_DEVICE VoxelBox box() const {
    const Float3 margin =
        greaterEach(normal_, -normal_) * kBridgeBandVoxels + Float3{1, 1, 1} * kBridgeOverlapVoxels;
    const Float3 low = lesserEach(corners_[0], lesserEach(corners_[1], corners_[2]));
    const Float3 high = greaterEach(corners_[0], greaterEach(corners_[1], corners_[2]));
    return {origin_ - floorToInt(margin - low), origin_ + floorToInt(high + margin)};
  }

  [[nodiscard]] TSDF_HOST_DEVICE bool hasArea() const { return !(normal_ == Float3{}); }

  /// Needs hasArea().
  [[nodiscard]] TSDF_HOST_DEVICE Prism prism(const ScanView& view) const {
    const Float3 normal = normal_ * toward_sensor_;
    const float behind = lesser(kBridgeBandVoxels, view.truncation_voxels);
    const VoxelBox all = box();
    return {origin_,
            {greaterEach(all.first, view.region.first) - origin_,
             lesserEach(all.last, view.region.last) - origin_},
            {{normal, corners_[0], behind},
             {-normal, corners_[0], kBridgeBandVoxels},
             sideAlong(0, 1),
             sideAlong(1, 2),
             sideAlong(2, 0)},
            corners_[0],
            normal * view.samples_per_voxel,
            kBridgeWeight * surfelGain(view)};
  }

  /// Calls `visit(voxel, sample, weight)` for each of its samples.
  template <typename Visit, typename Sampler = SerialSampler>
  TSDF_HOST_DEVICE void forEachSample(const ScanView& view, Visit visit,
                                      const Sampler& sampler = {}) const {
    if (!hasArea()) return;
    const Prism near = prism(view);
    sampler.overRows(near.box.first, near.box.last, [&](int y, int z) {
      const Prism::Run run = near.runAt(y, z);
      for (int x = run.first; x <= run.last; ++x)
        visit(origin_ + Int3{x, y, z}, near.sampleAt({x, y, z}), near.weight);
    });
  }

  [[nodiscard]] TSDF_HOST_DEVICE bool hasColor() const {
    return isColor(colors_[0] & colors_[1] & colors_[2]);
  }

  /// The colour of the corner that is nearest to a voxel.
  [[nodiscard]] TSDF_HOST_DEVICE Rgba colorAt(Int3 voxel) const {
    const Float3 place = (voxel - origin_).as<float>();
    const auto square = [&](int i) { return dot(corners_[i] - place, corners_[i] - place); };
    if (square(0) <= lesser(square(1), square(2))) return colors_[0];
    return square(1) <= square(2) ? colors_[1] : colors_[2];
  }

 private:
  [[nodiscard]] TSDF_HOST_DEVICE Prism::Side sideAlong(int from, int to) const {
    return {normalized(cross(normal_, corners_[to] - corners_[from])), corners_[from],
            kBridgeOverlapVoxels};
  }

  Int3 origin_{};        ///< The first corner's voxel.
  Float3 corners_[3]{};  ///< From that voxel's centre.
  Rgba colors_[3];
  Float3 normal_{};  ///< The corners run anticlockwise around it.
  float toward_sensor_ = 1;
};

}  // namespace tsdf
