#pragma once

// What a surfel adds to the voxels near it. Voxels are counted from the anchor's first.

#include "rules/scan_rule.h"

namespace tsdf {

/// Four cells cover a voxel's face, so a dense scan's rays are one full observation.
constexpr int32_t kSurfelWeight = kFullWeight / 4;
constexpr int kSurfelRadiusVoxels = 2;

/// A surfel's voxel, and where it is from that voxel's centre.
struct SurfelPlace {
  TSDF_HOST_DEVICE SurfelPlace(const ScanView& view, const Surfel& surfel) {
    const Int3 own = cellAt(surfel.position, kGridBits);
    voxel = view.sensor_block * kBlockSide + own;
    // A position stands for the middle of its grid unit.
    constexpr float kCentre = 0.5F * (kGridUnits - 1);
    offset =
        ((surfel.position - own * kGridUnits).as<float>() - Float3{kCentre, kCentre, kCentre}) *
        (1.0F / kGridUnits);
  }

  Int3 voxel{};
  Float3 offset{};
};

/// Calls `visit(voxel)` for each that the line `start + direction * t` crosses, for t from 0 to
/// `length` (Amanatides and Woo 1987). Voxel centres are at whole coordinates.
template <typename Visit>
TSDF_HOST_DEVICE void walkVoxels(Float3 start, Float3 direction, float length, Visit visit) {
  constexpr float kNever = 1e30F;
  Int3 voxel = floorToInt(start + Float3{0.5F, 0.5F, 0.5F});
  const auto sign = [&](int axis) { return direction[axis] < 0 ? -1 : 1; };
  const auto pace = [&](int axis) {
    return std::fabs(direction[axis]) > 1e-12F ? 1.0F / std::fabs(direction[axis]) : kNever;
  };
  const Int3 step{sign(0), sign(1), sign(2)};
  const Float3 between{pace(0), pace(1), pace(2)};
  const Float3 ahead = voxel.as<float>() + step.as<float>() * 0.5F - start;
  Float3 next{std::fabs(ahead.x) * between.x, std::fabs(ahead.y) * between.y,
              std::fabs(ahead.z) * between.z};
  while (true) {
    visit(voxel);
    const float first = lesser(next.x, lesser(next.y, next.z));
    if (!(first <= length)) return;
    // Arithmetic in place of branches, which no predictor could learn.
    const auto x = static_cast<int>(next.x == first);
    const int y = static_cast<int>(next.y == first) & (1 - x);
    const int z = 1 - x - y;
    voxel = voxel + Int3{step.x * x, step.y * y, step.z * z};
    next = next + Float3{between.x * static_cast<float>(x), between.y * static_cast<float>(y),
                         between.z * static_cast<float>(z)};
  }
}

TSDF_HOST_DEVICE inline bool usesPlane(const ScanView& view, const Surfel& surfel) {
  return hasNormal(surfel) && (!view.along_rays || view.viewing == Viewing::kUnknown);
}

/// Calls `visit(voxel, sample, weight)` for each sample of a surfel.
template <typename Visit>
TSDF_HOST_DEVICE void forEachSample(const ScanView& view, const Surfel& surfel, Visit visit) {
  const SurfelPlace place(view, surfel);
  const auto sample = [&](Int3 near, float distance_voxels, int32_t weight) {
    const float distance = distance_voxels * view.samples_per_voxel;
    if (distance < -kMaxSample) return;
    visit(place.voxel + near, roundToInt(lesser(distance, float{kMaxSample})), weight);
  };

  if (usesPlane(view, surfel)) {
    const Int3 first = floorToInt(place.offset) - Int3{1, 1, 1};
    for (int i = 0; i < 64; ++i) {
      const Int3 near = first + Int3{i & 3, i >> 2 & 3, i >> 4};
      const Float3 way = near.as<float>() - place.offset;
      const float closeness =
          1.0F - dot(way, way) * (1.0F / (kSurfelRadiusVoxels * kSurfelRadiusVoxels));
      if (closeness <= 0) continue;
      sample(near, dot(way, surfel.normal),
             greater(roundToInt(kSurfelWeight * closeness * closeness), 1));
    }
    return;
  }

  const Ray ray = rayTo(view, surfel);
  if (ray.direction == Float3{}) return;
  const float before = lesser(view.truncation_voxels, ray.voxels);
  // A distance along the ray overstates the true one, so beside planes it has the least say.
  const int32_t weight = view.along_rays ? kSurfelWeight : 1;
  walkVoxels(place.offset - ray.direction * before, ray.direction, before + view.truncation_voxels,
             [&](Int3 near) {
               sample(near, dot(place.offset - near.as<float>(), ray.direction), weight);
             });
}

/// Calls `visit(voxel)` for each that the surfel's ray shows to be free. It stops where it comes
/// close to the surfel's plane, or with no plane well short, so as not to wear away what it grazes.
template <typename Visit>
TSDF_HOST_DEVICE void forEachFreeVoxel(const ScanView& view, const Surfel& surfel, Visit visit) {
  const Ray ray = rayTo(view, surfel);
  if (ray.direction == Float3{}) return;
  const float facing = greater(std::fabs(dot(surfel.normal, ray.direction)), 1e-6F);
  const float near_plane =
      hasNormal(surfel) ? (kSurfelRadiusVoxels + 1) / facing : 0.25F * ray.voxels;
  const float length = ray.voxels - greater(near_plane, view.truncation_voxels + 1);
  if (length <= 0) return;
  const SurfelPlace place(view, surfel);
  walkVoxels(place.offset - ray.direction * ray.voxels, ray.direction, length,
             [&](Int3 near) { visit(place.voxel + near); });
}

/// What carving adds to a stored voxel that any of a scan's rays crosses. Once for the scan, not
/// for each ray: thousands pass through a voxel beside the sensor.
constexpr Voxel kFreeSpace = makeVoxel(int64_t{kFullWeight} * kMaxSample, kFullWeight);

}  // namespace tsdf
