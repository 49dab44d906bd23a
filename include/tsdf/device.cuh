#pragma once

// Reading a volume from your own kernels. Link tsdf::device, and compile the files that call this
// with relocatable device code: set CUDA_SEPARABLE_COMPILATION on their target.

#include "tsdf/live.h"
#include "tsdf/sample.h"

#if defined(__NVCC__) && !defined(__CUDACC_RDC__)
#error "tsdf/device.cuh needs nvcc -rdc=true. Set CUDA_SEPARABLE_COMPILATION ON for this target."
#endif

namespace tsdf {

/// What Volume::query() gives at that point in the world, bit for bit, whatever flags the caller is
/// compiled with. Any thread may call it, on the GPU that holds the volume.
__device__ Sample sampleAt(const DeviceView& volume, double x_m, double y_m, double z_m);

/// The same for Volume::clearance().
__device__ Clearance clearanceAt(const ClearanceView& field, double x_m, double y_m, double z_m);

}  // namespace tsdf
