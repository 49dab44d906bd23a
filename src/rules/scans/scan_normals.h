#pragma once

// Normals from a surfel's neighbours in its own scan. A LiDAR's rings lie anything from a fraction
// of a voxel to many voxels apart, so windows of 4, 8, 16 and 32 voxels are tried in turn, and the
// first whose surfels spread over a plane decides. A window is the 2x2x2 nearest cells of a grid.

#include "rules/scans/scan_rule.h"

namespace tsdf {

constexpr int kNormalLevels = 4;
/// Wider windows often span two surfaces, so a bridge's normal comes before theirs.
constexpr int kLevelsBeforeBridges = 1;

TSDF_HOST_DEVICE constexpr int cellBitsAt(int level) { return kGridBits + 1 + level; }

/// The count, sums and sums of products of positions. They may wrap around: what is computed from
/// them is small, and so comes out exact. The alignment lets a GPU load two words at once.
struct alignas(16) Moments {
  uint64_t of[10];

  TSDF_HOST_DEVICE static Moments one(Int3 position) {
    const Vec3<uint64_t> p = position.as<int64_t>().as<uint64_t>();
    return {{1, p.x, p.y, p.z, p.x * p.x, p.y * p.y, p.z * p.z, p.x * p.y, p.x * p.z, p.y * p.z}};
  }
};

/// How a window's surfels lie around one of them, in voxels.
struct Spread {
  Float3 mean;
  Mat3<float> covariance;
};

TSDF_HOST_DEVICE inline Spread spreadAround(Int3 position, const Moments& window) {
  const Vec3<uint64_t> p = position.as<int64_t>().as<uint64_t>();
  const Vec3<uint64_t> sum{window.of[1], window.of[2], window.of[3]};
  const Vec3<uint64_t> offsets = sum - p * window.of[0];
  const float per_count = 1.0F / (static_cast<float>(window.of[0]) * kGridUnits);
  const Float3 mean = offsets.as<int64_t>().as<float>() * per_count;
  const auto entry = [&](int a, int b, int word) {
    const auto products = static_cast<int64_t>(window.of[word] - p[a] * sum[b] - p[b] * offsets[a]);
    return static_cast<float>(products) * (per_count / kGridUnits) - mean[a] * mean[b];
  };
  const float xy = entry(0, 1, 7);
  const float xz = entry(0, 2, 8);
  const float yz = entry(1, 2, 9);
  return {mean, {{entry(0, 0, 4), xy, xz}, {xy, entry(1, 1, 5), yz}, {xz, yz, entry(2, 2, 6)}}};
}

/// The direction of least variance is the adjugate's direction of most, which squaring brings out.
TSDF_HOST_DEVICE inline Float3 thinnestDirection(Mat3<float> power) {
  for (int squaring = 0; squaring < 3; ++squaring) {
    const float trace = power.x.x + power.y.y + power.z.z;
    if (!(trace > 1e-20F)) return {};
    power = power * (1.0F / trace);
    power = power * power;
  }
  if (power.x.x >= power.y.y && power.x.x >= power.z.z) return normalized(power.x);
  return normalized(power.y.y >= power.z.z ? power.y : power.z);
}

/// Gives the surfel the window's normal, turned toward the sensor, if that can be trusted.
TSDF_HOST_DEVICE inline void fitNormal(const ScanView& view, const Moments& window, int level,
                                       Surfel& surfel) {
  constexpr uint64_t kLeastSurfels = 4;
  // Width (within the plane) is a share of the cell, and thickness (across it) a share of width.
  constexpr float kLeastWidth = 0.14F;
  constexpr float kMostThickness = 0.9F;
  constexpr float kMostOffPlaneVoxels = 1.0F;
  // One ring that bends around a corner spans a plane too: the one that holds its rays.
  constexpr float kLeastFacing = 0.02F;

  if (window.of[0] < kLeastSurfels) return;
  const Spread spread = spreadAround(surfel.position, window);
  const Mat3<float>& covariance = spread.covariance;
  const Mat3<float> cofactors = adjugate(covariance);
  const float least_width = kLeastWidth * static_cast<float>(2 << level);
  // Many windows hold a mere line, which this bound on `narrower` shows with little work.
  if (3 * (cofactors.x.x + cofactors.y.y + cofactors.z.z) <
      least_width * least_width * (covariance.x.x + covariance.y.y + covariance.z.z))
    return;
  const Float3 normal = thinnestDirection(cofactors);
  const float across = dot(normal, covariance * normal);
  // The other two variances follow from their sum and their product.
  const float sum = covariance.x.x + covariance.y.y + covariance.z.z - across;
  const float product = dot(normal, cofactors * normal);
  const float narrower = 0.5F * (sum - std::sqrt(greater(sum * sum - 4.0F * product, 0.0F)));

  const float facing = dot(normal, rayTo(view, surfel).direction);
  if (narrower >= least_width * least_width &&
      across <= kMostThickness * kMostThickness * narrower &&
      std::fabs(dot(normal, spread.mean)) <= kMostOffPlaneVoxels &&
      std::fabs(facing) >= kLeastFacing) {
    surfel.normal = facing < 0 ? normal : -normal;
    // The closer its neighbours, the less a patch must reach to meet them, and overhang an edge.
    const float density = static_cast<float>(window.of[0]) / static_cast<float>(8 << 2 * level);
    surfel.narrowing = kSparseNarrowing + 1.7F * lesser(density, 1.0F);
  }
}

/// The lowest cell of a surfel's window.
TSDF_HOST_DEVICE inline Int3 firstOfWindow(const Surfel& surfel, int level) {
  const int half_cell = 1 << (cellBitsAt(level) - 1);
  return cellAt(surfel.position - Int3{half_cell, half_cell, half_cell}, cellBitsAt(level));
}

/// Carving needs normals with either method, to keep off the ground.
TSDF_HOST_DEVICE inline bool estimatesNormals(const ScanView& view, bool carving) {
  return view.viewing != Viewing::kUnknown && (carving || view.free_space || !view.along_rays);
}

}  // namespace tsdf
