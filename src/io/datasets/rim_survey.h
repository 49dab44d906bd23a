#pragma once

#include "io/datasets/dataset.h"
#include "sensor/photo_rim.h"

namespace tsdf {

/// The black rim of the dataset's photos, if they have one that would colour readings. It takes
/// photos from the whole dataset, whichever frames are fused. Most datasets need only their first.
std::optional<PhotoRim> surveyRim(const Dataset& dataset);

}  // namespace tsdf
