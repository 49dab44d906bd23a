#pragma once

#include "datasets/recordings/recording.h"

namespace tsdf {

/// Gives the dataset of a depth topic its unit, its cameras and its colour.
void describeImages(const Recording& recording, const RecordedTopic& depth,
                    const DatasetOptions& options, Dataset& dataset);

}  // namespace tsdf
