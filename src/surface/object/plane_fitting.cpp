#include "surface/object/plane_fitting.h"

#include <algorithm>

#include "base/parallel.h"
#include "volume/blocks/summary.h"
#include "volume/frames/eigen_decomposition.h"

namespace tsdf {
namespace {

struct PlaneRule {
  /// A floor, a table and two walls.
  static constexpr size_t kMostPlanes = 4;
  static constexpr size_t kTrials = 48;
  /// Each round of fitting reaches farther from a seed whose normal was some degrees off.
  static constexpr int kRounds = 6;
  /// A plane holds at least this share of all samples.
  static constexpr double kLeastShare = 0.03;
  /// The normals of a noisy floor are within 35 degrees of its own.
  static constexpr double kLeastCosine = 0.82;
  /// A backdrop's roughness is so many standard deviations of its samples, within these limits.
  static constexpr double kRoughnessSigmas = 3;
  static constexpr double kLeastRoughnessVoxels = 1;
  static constexpr double kMostRoughnessVoxels = 5;
};

/// The weighted least-squares plane of the samples that lie on `guess`.
Backdrop refitted(const Backdrop& guess, std::span<const PlaneSample> samples, double voxel_m) {
  double weights = 0;
  Double3 sum_m{};
  double products_m2[3][3] = {};
  for (const PlaneSample& sample : samples) {
    if (!liesOn(guess, sample, voxel_m)) continue;
    const Double3 way_m = sample.position_m - guess.point_m;
    weights += sample.weight;
    sum_m = sum_m + way_m * sample.weight;
    for (int i = 0; i < 9; ++i)
      products_m2[i / 3][i % 3] += sample.weight * way_m[i / 3] * way_m[i % 3];
  }
  if (weights == 0) return guess;
  const Double3 mean_m = sum_m / weights;
  for (int i = 0; i < 9; ++i) {
    double& product_m2 = products_m2[i / 3][i % 3];
    product_m2 = product_m2 / weights - mean_m[i / 3] * mean_m[i % 3];
  }
  const auto [variances_m2, axes] = decomposeSymmetric(products_m2);
  const Double3 normal = vectorOf(axes[0]);
  const double sigma_m = std::sqrt(std::max(variances_m2[0], 0.0));
  return {
      guess.point_m + mean_m, dot(normal, guess.normal) < 0 ? -normal : normal,
      std::clamp(PlaneRule::kRoughnessSigmas * sigma_m, PlaneRule::kLeastRoughnessVoxels * voxel_m,
                 PlaneRule::kMostRoughnessVoxels * voxel_m)};
}

/// Grows a plane from each of some seeds, and returns the one that holds the most seeds.
std::optional<Backdrop> planeWithMostSeeds(std::span<const PlaneSample> samples, double voxel_m) {
  std::vector<PlaneSample> seeds;
  std::ranges::copy_if(samples, std::back_inserter(seeds), &PlaneSample::is_seed);
  if (seeds.empty()) return std::nullopt;
  std::vector<Backdrop> planes(std::min(seeds.size(), PlaneRule::kTrials));
  std::vector<ptrdiff_t> counts(planes.size());
  parallelFor(planes.size(), [&](size_t trial) {
    const PlaneSample& seed = seeds[trial * seeds.size() / planes.size()];
    Backdrop& plane = planes[trial] = {seed.position_m, seed.normal};
    // A rough plane would win by slanting across a table and what lies flat on it.
    for (int round = 0; round < PlaneRule::kRounds; ++round) {
      plane = refitted(plane, samples, voxel_m);
      plane.roughness_m = 0;
    }
    counts[trial] = std::ranges::count_if(
        seeds, [&](const PlaneSample& other) { return liesOn(plane, other, voxel_m); });
  });
  Backdrop best = planes[std::ranges::max_element(counts) - counts.begin()];
  for (int round = 0; round < PlaneRule::kRounds; ++round) best = refitted(best, samples, voxel_m);
  return best;
}

}  // namespace

bool liesOn(const Backdrop& backdrop, const PlaneSample& sample, double voxel_size_m) {
  return std::fabs(backdrop.heightM(sample.position_m)) <
             std::max(backdrop.roughness_m, 2 * voxel_size_m) &&
         dot(sample.normal, backdrop.normal) > PlaneRule::kLeastCosine;
}

std::vector<Backdrop> findPlanes(std::vector<PlaneSample> samples, double voxel_size_m) {
  const double least_samples = PlaneRule::kLeastShare * static_cast<double>(samples.size());
  std::vector<Backdrop> planes;
  for (size_t i = 0; i < PlaneRule::kMostPlanes; ++i) {
    const std::optional<Backdrop> plane = planeWithMostSeeds(samples, voxel_size_m);
    if (!plane) break;
    const size_t held = std::erase_if(
        samples, [&](const PlaneSample& sample) { return liesOn(*plane, sample, voxel_size_m); });
    if (static_cast<double>(held) >= least_samples) planes.push_back(*plane);
  }
  return planes;
}

}  // namespace tsdf
