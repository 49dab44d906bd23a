#pragma once

#include "rules/scans/range_image.h"
#include "volume/cpu/block_store.h"

namespace tsdf {

/// The surfels and bridges of one scan that may touch a shard, and have yet to be added to it.
struct NearSurfels {
  const ScanView* view;
  const Surfel* surfels;
  std::span<const uint32_t> numbers;
  std::span<const SurfelTriangle> bridges;
};

/// Adds their samples that fall in the shard, until the store is full. It drops those
/// that are done from `scans`.
void addToShard(std::span<NearSurfels> scans, bool remove, size_t shard, BlockStore& store);

}  // namespace tsdf
