#pragma once

#include "slam/slam_frame.h"

namespace tsdf {

/// Lists the features whose descriptors are at most so many bits off, and returns their count. Each
/// entry holds those bits in its high half, and the feature's number in the low one. `alike` must
/// have room for all.
size_t listAlike(const Descriptor& descriptor, std::span<const Feature> features, int most_bits,
                 uint32_t* alike);

}  // namespace tsdf
