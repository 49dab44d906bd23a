#pragma once

#include <memory>

#include "rules/backend/distance_pages.h"
#include "volume/cpu/block_store.h"

namespace tsdf {

/// The store must outlive the result.
std::unique_ptr<DistancePages> makeHostPages(const BlockStore& store);

}  // namespace tsdf
