#pragma once

// Turns a layer of some blocks into bytes that compress well, and back. docs/volume-format.md
// specifies the encoding.

#include <span>
#include <string>

#include "rules/block.h"

namespace tsdf {

std::string encodeDistances(std::span<const BlockView> blocks);
/// A block with no colours counts as zeros.
std::string encodeColors(std::span<const BlockView> blocks);

/// These fill whole blocks. They throw InputError with `message` if the bytes are not such a layer
/// or hold sums that no samples can give.
void decodeLayer(std::span<const uint8_t> bytes, std::span<Voxel> out, const std::string& message);
void decodeLayer(std::span<const uint8_t> bytes, std::span<ColorVoxel> out,
                 const std::string& message);

}  // namespace tsdf
