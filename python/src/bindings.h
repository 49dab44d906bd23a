#pragma once

#include "calls.h"

namespace tsdf::python {

/// Depth images as the library takes them. Python keeps their tensors alive for as long as they
/// live.
struct ImageBatch {
  std::vector<DepthImage> images;
  /// How the given poses became the cameras' own.
  std::shared_ptr<const InputOptions> convention{};
  /// The images point at these.
  std::shared_ptr<const std::vector<std::string>> names{};
};

/// What a volume keeps of the datasets that it was fused from, for its texture.
struct FusedFrames {
  std::shared_ptr<const FusionPlan> plan;
};

/// The keywords of each function that has a table of options.
nb::dict keywords();

void bindImages(nb::module_& module);
void bindMeshes(nb::module_& module);
/// Comparing, merging, scoring, and dense grids.
void bindAnalysis(nb::module_& module);
void bindSuites(nb::module_& module);
/// Forgetting, distances, mesh updates and occupancy maps.
void bindLive(nb::module_& module);

}  // namespace tsdf::python
