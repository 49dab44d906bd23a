#pragma once

#include <nanobind/nanobind.h>

#include "tsdf/options.h"

namespace tsdf::python {

/// What a volume keeps of the datasets that it was fused from, for its texture.
struct FusedFrames {
  std::shared_ptr<const FusionPlan> plan;
};

/// Adds `mesh` and `save_mesh`, which take the command's options.
void bindMeshes(nanobind::module_& module);

}  // namespace tsdf::python
