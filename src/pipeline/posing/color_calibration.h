#pragma once

#include "pipeline/options/plan.h"

namespace tsdf {

/// Fits the colour camera's intrinsics and its place beside the depth camera, so that the photos of
/// some of the jobs agree on the surface (after Zhou and Koltun 2014). Returns the two options for
/// that. Returns nothing if it does not help clearly, if the user gave the camera, or if there are
/// no photos from one pinhole camera. The jobs must be of one dataset.
std::optional<InputOptions> calibrateColor(std::span<const FrameJob> jobs);

/// Gives a plan of one dataset that camera, unless it was tried before. Returns its options, if
/// any.
std::optional<InputOptions> fitColorCamera(FusionPlan& plan);

}  // namespace tsdf
