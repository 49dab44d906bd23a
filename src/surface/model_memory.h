#pragma once

// Estimates of the memory that the steps from a mesh to a model take.

#include "surface/model_making.h"

namespace tsdf {

inline bool boundsError(const ModelOptions& options) {
  return options.max_error_m || options.max_error_voxels;
}

inline bool decimates(const ModelOptions& options) {
  return options.decimate || options.triangles || boundsError(options);
}

/// The memory of the steps that follow closing, for a mesh of that size.
struct FinishingBytes {
  size_t editing = 0;
  size_t texturing = 0;

  FinishingBytes(size_t mesh_bytes, double voxel_size_m, const ModelOptions& options,
                 const ModelUse& use);
};

/// What closing a mesh within `bounds` takes, and what the steps after that may take.
std::pair<size_t, size_t> bytesFromClosingOn(const Bounds& bounds, size_t mesh_bytes,
                                             double voxel_size_m, const ModelOptions& options,
                                             const ModelUse& use);

}  // namespace tsdf
