#pragma once

#include <nanobind/nanobind.h>

namespace tsdf::python {

/// Comparing, merging, scoring, and dense grids.
void bindAnalysis(nanobind::module_& module);

}  // namespace tsdf::python
