#pragma once

#include <optional>

#include "analysis/field.h"

namespace tsdf {

/// A voxel that is not the same in two volumes.
struct VoxelDifference {
  Double3 centre_m{};
  /// The distance in each volume, or nothing where that volume has not observed the voxel.
  std::optional<double> a_m;
  std::optional<double> b_m;
  double weight_a = 0;  ///< In full observations.
  double weight_b = 0;
};

struct Comparison {
  uint64_t in_both = 0;
  uint64_t only_in_a = 0;
  uint64_t only_in_b = 0;
  /// Voxels of free space that only one side has, which is no fault, since tools differ in that. It
  /// is 0 between two volumes, where every voxel counts.
  uint64_t free_in_one = 0;

  // The fields below describe the voxels that both sides have.
  uint64_t changed = 0;  ///< Any sum differs, or without sums the distance beyond rounding.
  uint64_t over_tolerance = 0;
  uint64_t changed_weights = 0;
  uint64_t changed_colors = 0;
  double max_m = 0;
  double rms_m = 0;
  /// The percentiles are rounded up, by at most 1/32768 of the truncation.
  double median_m = 0;
  double p95_m = 0;
  double p99_m = 0;
  double max_weight_change = 0;  ///< In full observations.
  int max_color_change = 0;      ///< In levels of a mean colour channel, from 0 to 255.

  /// A few voxels: the largest differences first, then those that only one side has.
  std::vector<VoxelDifference> worst;

  [[nodiscard]] bool sameGeometry() const { return changed + only_in_a + only_in_b == 0; }
};

struct ComparisonOptions {
  double tolerance_m = 0;
  bool color = true;
  /// Only the voxels whose centres are in this box are compared.
  std::optional<Bounds> crop{};
};

/// The fields must line up. Their truncations may differ. Weights and colours are compared only
/// where both have sums.
Comparison compareFields(const Field& a, const Field& b, const ComparisonOptions& options = {});

/// `a - b`, where both are observed. Its truncation spans every possible difference.
Field differenceOf(const Field& a, const Field& b);

/// The distances of `a`, and of `b` where `a` has none. Their colour is errorColor() of the
/// difference as a share of `scale_m`, or magenta where only one side is observed.
std::unique_ptr<BlockStream> coloredByDifference(const Field& a, const Field& b, double scale_m);

}  // namespace tsdf
