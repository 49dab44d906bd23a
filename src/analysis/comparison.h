#pragma once

// Two fields, voxel by voxel. They must line up, but their truncations may differ.

#include "analysis/field.h"
#include "tsdf/analysis.h"

namespace tsdf {

/// Fills in the counts and the differences. Weights and colours are compared only where both
/// fields have sums.
Comparison measureDifferences(const Field& a, const Field& b, const ComparisonOptions& options);

/// `a - b`, where both are observed. Its truncation spans every possible difference.
Field differenceOf(const Field& a, const Field& b, const ComparisonOptions& options);

/// The distances of `a`, and of `b` where `a` has none. Their colour is errorColor() of the
/// difference as a share of `scale_m`, or magenta where only one side is observed.
Field coloredByDifference(const Field& a, const Field& b, const ComparisonOptions& options,
                          double scale_m);

}  // namespace tsdf
