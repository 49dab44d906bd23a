#pragma once

// What a surfel adds to the voxels near it. Voxels are counted from the anchor's first.

#include "rules/scans/scan_rule.h"

namespace tsdf {

/// Four cells cover a voxel's face, so a dense scan's rays are one full observation.
constexpr int32_t kSurfelWeight = kFullWeight / 4;
constexpr int kSurfelRadiusVoxels = 2;
/// A leaf has no neighbours to share a voxel with, so it is a full observation at its centre.
constexpr int32_t kLeafBoost = 4;
/// A leaf's patch reaches 2.4 voxels along its plane, so that the leaves of a bush join up.
constexpr float kLeafNarrowing = -0.3F;

/// A patch is thin and light, and a ray through free space adds a whole observation of the greatest
/// distance. Beside such rays surfels count this many times, or a passer-by would never show.
TSDF_HOST_DEVICE inline int32_t surfelGain(const ScanView& view) {
  return view.free_space && !view.along_rays ? 16 : 1;
}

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

/// Calls `visit` for each voxel that the line `start + direction * t` crosses, for t from 0 to
/// `length` (Amanatides and Woo 1987). Voxel centres are at whole coordinates.
template <typename Visit>
TSDF_HOST_DEVICE void walkVoxels(Float3 start, Float3 direction, float length, Visit visit) {
  // t is in fixed point: a step is then a few integer operations, with no branch to mispredict.
  const auto fixed = [](float t) { return static_cast<int64_t>(t * 65536.0F); };
  Int3 voxel = floorToInt(start + Float3{0.5F, 0.5F, 0.5F});
  const auto sign = [&](int axis) { return direction[axis] < 0 ? -1 : 1; };
  const auto pace = [&](int axis) { return 1.0F / greater(std::fabs(direction[axis]), 1e-9F); };
  const Int3 step{sign(0), sign(1), sign(2)};
  const Float3 paces{pace(0), pace(1), pace(2)};
  const Float3 ahead = voxel.as<float>() + step.as<float>() * 0.5F - start;
  const auto first_border = [&](int axis) { return fixed(std::fabs(ahead[axis]) * paces[axis]); };
  const Vec3<int64_t> between{fixed(paces.x), fixed(paces.y), fixed(paces.z)};
  Vec3<int64_t> next{first_border(0), first_border(1), first_border(2)};
  for (const int64_t end = fixed(length);;) {
    visit(voxel);
    const int64_t nearest = lesser(next.x, lesser(next.y, next.z));
    if (nearest > end) return;
    // All bits are set for each axis whose border comes now.
    const Vec3<int64_t> now{(next.x - nearest - 1) >> 63, (next.y - nearest - 1) >> 63,
                            (next.z - nearest - 1) >> 63};
    voxel = voxel + Vec3<int64_t>{step.x & now.x, step.y & now.y, step.z & now.z}.as<int32_t>();
    next = next + Vec3<int64_t>{between.x & now.x, between.y & now.y, between.z & now.z};
  }
}

TSDF_HOST_DEVICE inline bool usesPlane(const ScanView& view, const Surfel& surfel) {
  if (surfel.is_leaf) return true;
  return hasNormal(surfel) && (!view.along_rays || view.viewing == Viewing::kUnknown);
}

/// The distance to a surfel's plane in the 4x4x4 voxels around it, or in every `kStride`th of them.
/// Those beyond its radius have no weight. A leaf with no normal faces the sensor.
template <int kStride>
struct StridedPatch {
  static constexpr int kVoxels = 64 / kStride;

  TSDF_HOST_DEVICE static Int3 stepTo(int i) { return {i & 3, i >> 2 & 3, i >> 4}; }

  // The loop has no branches, so that a CPU vectorises it.
  TSDF_HOST_DEVICE StridedPatch(const ScanView& view, const Surfel& surfel, int start = 0) {
    const SurfelPlace place(view, surfel);
    const Int3 from_own = floorToInt(place.offset) - Int3{1, 1, 1};
    const float leaf = surfel.is_leaf ? 1.0F : 0.0F;
    const Float3 normal = hasNormal(surfel) ? surfel.normal : -rayTo(view, surfel).direction;
    const float narrowing = surfel.is_leaf ? kLeafNarrowing : surfel.narrowing;
    const float samples_per_voxel = view.samples_per_voxel;
    first = place.voxel + from_own;
    for (int i = 0; i < kVoxels; ++i) {
      const Float3 way = (from_own + stepTo(start + i * kStride)).as<float>() - place.offset;
      const float across = dot(way, normal);
      const float square = dot(way, way);
      const float closeness = 1.0F - (square + (square - across * across) * narrowing) *
                                         (1.0F / (kSurfelRadiusVoxels * kSurfelRadiusVoxels));
      // A leaf's weight falls steeply, or the leaves around it would average it away.
      const float falloff = closeness * closeness;
      const float share = lesser(falloff * (1.0F - leaf + leaf * kLeafBoost * falloff * falloff),
                                 float{kLeafBoost});
      const int32_t sample = roundToInt(across * samples_per_voxel);
      samples[i] = lesser(sample, int32_t{kMaxSample});
      weights[i] =
          greater(roundToInt(kSurfelWeight * share), 1) &
          -(static_cast<int32_t>(closeness > 0) & static_cast<int32_t>(sample >= -kMaxSample));
    }
  }

  int32_t samples[kVoxels];
  int32_t weights[kVoxels];
  Int3 first{};
};

using PlanePatch = StridedPatch<1>;

/// The distance along the ray, for the voxels that it crosses within the band.
template <typename Visit>
TSDF_HOST_DEVICE void forEachRaySample(const ScanView& view, const Surfel& surfel, Visit visit) {
  const Ray ray = rayTo(view, surfel);
  if (ray.direction == Float3{}) return;
  const SurfelPlace place(view, surfel);
  const float before = lesser(view.truncation_voxels, ray.voxels);
  const Float3 samples_per_voxel = ray.direction * view.samples_per_voxel;
  // A distance along the ray overstates the true one, so beside planes it has the least say.
  const int32_t weight = view.along_rays ? kSurfelWeight : 1;
  walkVoxels(place.offset - ray.direction * before, ray.direction, before + view.truncation_voxels,
             [&](Int3 near) {
               const int32_t sample =
                   roundToInt(dot(place.offset - near.as<float>(), samples_per_voxel));
               visit(place.voxel + near, greater(lesser(sample, int32_t{kMaxSample}), -kMaxSample),
                     weight);
             });
}

/// Whether forEachSample() gives just the samples of the surfel's PlanePatch.
TSDF_HOST_DEVICE inline bool addsWholePatch(const ScanView& view, const Surfel& surfel) {
  return usesPlane(view, surfel) && !view.free_space &&
         view.region.holds(VoxelBox::around(SurfelPlace(view, surfel).voxel, kSurfelRadiusVoxels));
}

/// Takes the samples of a surfel or a bridge one after another. A GPU shares them among threads.
struct SerialSampler {
  template <typename Visit>
  TSDF_HOST_DEVICE static void overPlane(const ScanView& view, const Surfel& surfel, Visit visit) {
    const PlanePatch patch(view, surfel);
    uint64_t taken = 0;
    for (int i = PlanePatch::kVoxels - 1; i >= 0; --i)
      taken = 2 * taken + static_cast<uint64_t>(patch.weights[i] != 0);
    for (; taken != 0; taken &= taken - 1) {
      const int i = lowestBit(taken);
      visit(patch.first + PlanePatch::stepTo(i), patch.samples[i], patch.weights[i]);
    }
  }

  template <typename Visit>
  TSDF_HOST_DEVICE static void alongRay(const ScanView& view, const Surfel& surfel, Visit visit) {
    forEachRaySample(view, surfel, visit);
  }

  /// Calls `visit(y, z)` for the rows of a box.
  template <typename Visit>
  TSDF_HOST_DEVICE static void overRows(Int3 first, Int3 last, Visit visit) {
    for (int z = first.z; z <= last.z; ++z) {
      for (int y = first.y; y <= last.y; ++y) visit(y, z);
    }
  }
};

/// Calls `visit(voxel, sample, weight)` for each sample of a surfel.
template <typename Visit, typename Sampler = SerialSampler>
TSDF_HOST_DEVICE void forEachSample(const ScanView& view, const Surfel& surfel, Visit visit,
                                    const Sampler& sampler = {}) {
  const int reach = static_cast<int>(view.truncation_voxels) + kSurfelRadiusVoxels;
  const VoxelBox near = VoxelBox::around(SurfelPlace(view, surfel).voxel, reach);
  if (!view.region.meets(near)) return;
  if (view.free_space && rayTo(view, surfel).voxels > view.clear_voxels) return;
  const auto visit_region = [&, is_inside = view.region.holds(near)](Int3 voxel, int32_t sample,
                                                                     int32_t weight) {
    if (is_inside || view.region.holds(voxel)) visit(voxel, sample, weight * surfelGain(view));
  };
  if (usesPlane(view, surfel)) {
    sampler.overPlane(view, surfel, visit_region);
  } else {
    sampler.alongRay(view, surfel, visit_region);
  }
}

/// Calls `visit` for each voxel that the surfel's ray shows to be free. It stops where it comes
/// close to the surfel's plane, or with no plane well short, so as not to wear away what it grazes.
template <typename Visit>
TSDF_HOST_DEVICE void forEachFreeVoxel(const ScanView& view, const Surfel& surfel, Visit visit) {
  const Ray ray = rayTo(view, surfel);
  if (ray.direction == Float3{}) return;
  const float facing = greater(std::fabs(dot(surfel.normal, ray.direction)), 1e-6F);
  // Free space must meet the surfel's own samples, or unknown voxels would lie in between.
  const float from_plane = view.free_space ? kSurfelRadiusVoxels - 0.5F : kSurfelRadiusVoxels + 1;
  const float near_plane = hasNormal(surfel) ? from_plane / facing : 0.25F * ray.voxels;
  const float least_gap = view.free_space ? from_plane : view.truncation_voxels + 1;
  const float length = lesser(ray.voxels - greater(near_plane, least_gap), view.clear_voxels);
  if (length <= 0) return;
  const SurfelPlace place(view, surfel);
  walkVoxels(place.offset - ray.direction * ray.voxels, ray.direction, length, [&](Int3 near) {
    if (view.region.holds(place.voxel + near)) visit(place.voxel + near);
  });
}

/// Calls `visit(block, first_z, last_z, voxels)` for a surfel's voxel and its neighbours, which its
/// own scan must not clear: the rays that pass a post cross the voxels that hold it. `voxels` has a
/// bit for each of them in those slices of the block.
template <typename Visit>
TSDF_HOST_DEVICE void forEachShieldedBlock(const ScanView& view, const Surfel& surfel,
                                           Visit visit) {
  const VoxelBox near = VoxelBox::around(SurfelPlace(view, surfel).voxel, 1);
  const BlockKey from = blockOf(near.first);
  const BlockKey to = blockOf(near.last);
  for (int corner = 0; corner < 8; ++corner) {
    const BlockKey block = from + cornerOfCell(corner);
    if (block.x > to.x || block.y > to.y || block.z > to.z) continue;
    const Int3 first = greaterEach(near.first - block * kBlockSide, Int3{});
    const Int3 last = lesserEach(near.last - block * kBlockSide, Int3{7, 7, 7});
    const uint64_t row = (uint64_t{2} << last.x) - (uint64_t{1} << first.x);
    uint64_t voxels = 0;
    for (int y = first.y; y <= last.y; ++y) voxels |= row << kBlockSide * y;
    visit(block, first.z, last.z, voxels);
  }
}

/// What a voxel takes that any of a scan's rays crosses. It is added once for the scan, and not for
/// each ray: thousands pass through a voxel beside the sensor.
constexpr Voxel kFreeSpace = makeVoxel(int64_t{kFullWeight} * kMaxSample, kFullWeight);

}  // namespace tsdf
