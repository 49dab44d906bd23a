#pragma once

#include "datasets/dataset.h"

namespace tsdf {

/// Reads a 3x3, 3x4 or 4x4 matrix, "fx fy cx cy" or "width height fx fy cx cy".
Camera readCamera(const Path& file);

/// The camera of --intrinsics if that is given, else that of `file` if there is one, else `usual`.
/// Notes which.
Camera chooseCamera(const DatasetOptions& options, const Path& file,
                    const std::optional<Camera>& usual, Dataset& dataset);

}  // namespace tsdf
