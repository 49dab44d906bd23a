#pragma once

#include <vector>

#include "surface/editing/backdrop.h"

namespace tsdf {

/// A sample of a surface that may be part of a backdrop.
struct PlaneSample {
  Double3 position_m;
  Double3 normal;
  /// Its weight in a fit.
  double weight;
  /// Planes are looked for through the seeds, and ranked by how many they hold.
  bool is_seed;
};

/// Whether the sample is part of the backdrop's own surface.
bool liesOn(const Backdrop& backdrop, const PlaneSample& sample, double voxel_size_m);

/// The few large planes among the samples, the one with the most seeds first.
std::vector<Backdrop> findPlanes(std::vector<PlaneSample> samples, double voxel_size_m);

}  // namespace tsdf
