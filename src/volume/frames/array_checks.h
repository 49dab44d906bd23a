#pragma once

// Each of these throws InputError that starts with `name`, the argument or field at fault.

#include "rules/backend/device_access.h"
#include "volume/frames/pose.h"

namespace tsdf {

Pose checkedPose(const Transform& transform, const std::string& name);

/// An array as its caller describes it: `count` items, or rows, of `item_bytes` each.
struct ArrayShape {
  size_t count;
  size_t item_bytes;
  size_t alignment;
  size_t stride_bytes = 0;  ///< 0 for no gaps.
};

/// Checks that a volume can reach the array, as far as can be known, and returns its true stride.
/// `gpu` is null for a volume on the CPU.
size_t checkedArray(const void* start, const ArrayShape& shape, const Memory& memory,
                    DeviceAccess* gpu, const std::string& name);

}  // namespace tsdf
