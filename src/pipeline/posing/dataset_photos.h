#pragma once

#include "pipeline/options/plan.h"
#include "surface/texture/photo_source.h"

namespace tsdf {

bool hasPhotos(const FusionPlan& plan);

/// The colour images of a plan's frames. It fits the colour camera first, unless refining has.
/// Returns null if there are none.
std::unique_ptr<PhotoSource> photosOf(FusionPlan plan);

/// The plan for texturing a stored volume from a dataset. Its frames take the poses that they were
/// fused with, which the ledger finds by their depths.
FusionPlan planPhotos(const std::vector<Path>& datasets, InputOptions reading, GivenOptions given,
                      const Map& map, const Observer& observer);

}  // namespace tsdf
