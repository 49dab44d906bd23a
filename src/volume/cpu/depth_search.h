#pragma once

#include "rules/depth_rule.h"
#include "volume/cpu/block_store.h"

namespace tsdf {

/// The search works on bands of this many rows.
constexpr int kSearchBandRows = 32;

/// Appends the blocks that rows [top, bottom) may make seen. Some come more than once.
void findCandidateBlocks(const DepthView& view, int top, int bottom, ByShard<PackedKey>& found);

}  // namespace tsdf
