#pragma once

#include <nanobind/nanobind.h>

namespace tsdf::python {

/// Adds `mesh` and `save_mesh`, which take the command's options.
void bindMeshes(nanobind::module_& module);

}  // namespace tsdf::python
