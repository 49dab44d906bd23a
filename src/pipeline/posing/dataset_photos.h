#pragma once

#include "pipeline/options/plan.h"
#include "surface/texture/photo_source.h"

namespace tsdf {

bool hasPhotos(const FusionPlan& plan);

/// The colour images of a plan's frames. It fits the colour camera first, unless refining has.
/// Returns null if there are none.
std::unique_ptr<PhotoSource> photosOf(FusionPlan plan);

/// The plan for texturing a stored volume from a dataset. Its frames take the poses that they were
/// fused with, which the ledger finds by their depths. A search for ghosts needs no colours.
FusionPlan planPhotos(const std::vector<Path>& datasets, InputOptions reading, GivenOptions given,
                      const Map& map, bool needs_colors, const Observer& observer);

/// Fits the colour camera's intrinsics and its place beside the depth camera, so that the photos of
/// some of the jobs agree on the surface (after Zhou and Koltun 2014). Returns the two options for
/// that. Returns nothing if it does not help clearly, if the user gave the camera, or if there are
/// no photos from one pinhole camera. The jobs must be of one dataset.
std::optional<InputOptions> calibrateColor(std::span<const FrameJob> jobs);

/// Gives a plan of one dataset that camera, unless it was tried before. Returns its options, if
/// any.
std::optional<InputOptions> fitColorCamera(FusionPlan& plan);

}  // namespace tsdf
