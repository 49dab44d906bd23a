#pragma once

#include <nanobind/nanobind.h>

namespace tsdf::python {

/// Forgetting, distances, mesh updates and occupancy maps.
void bindLive(nanobind::module_& module);

}  // namespace tsdf::python
