#pragma once

// Dense grids as .npz, .vti, or the .bin of andyzeng/tsdf-fusion. The extension tells which.

#include "base/outputs.h"
#include "volume/blocks/dense_grid.h"

namespace tsdf {

bool isGridPath(const Path& path);
/// Throws InputError unless isGridPath().
Output gridOutput(const Path& path);

/// What the file's arrays take once they are unpacked, as its header states. It loads the library
/// that reads the format.
uint64_t unpackedBytesOfGrid(const Path& path);

/// Unobserved voxels come as NaN, and there are no weights. Throws InputError.
DenseGrid readGrid(const Path& path);

/// `name` is that of the array of distances. Returns a warning, or nothing.
[[nodiscard]] std::string writeGrid(const Path& path, const DenseGrid& grid,
                                    const std::string& name = "tsdf");

/// `name` is that of the array of distances.
std::string encodeNpz(const DenseGrid& grid, const std::string& name);

/// The truncation is 0 if the file does not give it. Throws InputError, starting with `where`.
DenseGrid decodeNpz(std::span<const uint8_t> bytes, const std::string& where);

}  // namespace tsdf
