#pragma once

// The range and the voxel size of a dataset whose layout has none. They come from the whole
// dataset, so that every choice of frames gets the same grid.

#include "base/observer.h"
#include "io/datasets/dataset.h"
#include "pipeline/options/fusion_options.h"

namespace tsdf {

/// Gives the dataset the defaults that suit its readings, as far as the options leave them open.
void deriveDefaults(Dataset& dataset, const DatasetOptions& input, const FusionOptions& options,
                    const Observer& observer);

/// Throws InputError if the options and the defaults together leave no range.
DepthRange chooseRange(const Dataset& dataset, const DatasetOptions& input,
                       const FusionOptions& options);

double defaultVoxelM(const Dataset& dataset);

}  // namespace tsdf
