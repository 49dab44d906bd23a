#pragma once

// A dense grid as NumPy's .npz, with the arrays that docs/volumes.md lists.

#include "blocks/dense_grid.h"

namespace tsdf {

/// `name` is that of the array of distances.
std::string encodeNpz(const DenseGrid& grid, const std::string& name);

/// The truncation is 0 if the file does not give it. Throws InputError, starting with `where`.
DenseGrid decodeNpz(std::span<const uint8_t> bytes, const std::string& where);

}  // namespace tsdf
