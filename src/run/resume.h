#pragma once

#include "run/fusion.h"

namespace tsdf {

/// What an interrupted fusion left in `volume`, which may be empty, and how to go on from there.
std::string adviseOnResuming(const FusionPlan& plan, const FusionOptions& options,
                             const Fusion& fusion, const Path& volume);

}  // namespace tsdf
