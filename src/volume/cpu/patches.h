#pragma once

#include "volume/cpu/block_store.h"

namespace tsdf {

/// As Backend::patches().
MeshPatches makePatches(const BlockStore& store, std::span<const PackedKey> keys, BlockKey anchor,
                        const MeshRule& rule);

}  // namespace tsdf
