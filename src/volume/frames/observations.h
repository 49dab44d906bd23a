#pragma once

// Users count observations, and voxels hold weights. By the constant rule the two are in
// proportion. By the sensor rule a reading's weight depends on its noise, so a usual one stands in.

#include "volume/frames/ledger.h"

namespace tsdf {

/// The least weight of a voxel that counts as observed so many times. It is at least 1, and over
/// kMaxWeight if no voxel can count. Throws InputError for a negative number.
uint32_t leastWeightFor(double observations, const VolumeHeader& header);

}  // namespace tsdf
