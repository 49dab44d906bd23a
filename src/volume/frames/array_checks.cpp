#include "volume/frames/array_checks.h"

#include "base/text.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

/// No array is this long, so a size beyond it is a negative number or garbage.
constexpr size_t kMostBytes = size_t{1} << 46;
constexpr size_t kMostStrideBytes = (size_t{1} << 31) - 1;

void requirePlace(const void* byte, bool on_device, DeviceAccess& gpu, const std::string& name) {
  using Place = DeviceAccess::Place;
  const Place place = gpu.placeOf(byte);
  if (place == Place::kManaged || place == (on_device ? Place::kThisGpu : Place::kHost)) return;
  if (!on_device) {
    throw InputError(name + ": the array is in GPU memory, but was passed as host memory. Mark " +
                     "it as device memory.");
  }
  if (place == Place::kOtherGpu) {
    throw InputError(name + ": the array is on another GPU than the volume. Copy it over, or " +
                     "make the volume while that GPU is current.");
  }
  throw InputError(name + ": the array was passed as device memory, but it is not, or not all " +
                   "of it. Check its size and stride, or pass it as host memory.");
}

}  // namespace

Pose checkedPose(const Transform& transform, const std::string& name) {
  const auto& [x, y, z, last] = transform.rows;
  const Pose pose{{{x[0], x[1], x[2]}, {y[0], y[1], y[2]}, {z[0], z[1], z[2]}}, {x[3], y[3], z[3]}};
  requireRigid(pose, name);
  if (!(sumOfMagnitudes(Double3{last[0], last[1], last[2]}) + std::fabs(last[3] - 1) < 1e-4)) {
    throw InputError(concat(name, ": the last row is ", last[0], ", ", last[1], ", ", last[2], ", ",
                            last[3], ", and must be 0, 0, 0, 1. If that is the translation, ",
                            "transpose the matrix."));
  }
  return pose;
}

size_t checkedArray(const void* start, const ArrayShape& shape, const Memory& memory,
                    DeviceAccess* gpu, const std::string& name) {
  if (memory.on_device && gpu == nullptr) {
    throw InputError(name + ": the array is in GPU memory, and the volume is on the CPU. Copy " +
                     "it to the host, or make the volume with the CUDA back end.");
  }
  const size_t stride = shape.stride_bytes != 0 ? shape.stride_bytes : shape.item_bytes;
  if (shape.count == 0) return stride;
  if (start == nullptr) throw InputError(name + ": the pointer is null. Point it at the data.");
  if (stride < shape.item_bytes || stride > kMostStrideBytes || stride % shape.alignment != 0) {
    throw InputError(concat(name, ": the stride is ", stride, ". Give it in bytes: a multiple of ",
                            shape.alignment, " from ", shape.item_bytes, " up, or 0 for no gaps."));
  }
  if (shape.count > kMostBytes / stride) {
    throw InputError(concat(name, ": no array holds ", shape.count, " items. Check the count."));
  }
  if (reinterpret_cast<uintptr_t>(start) % shape.alignment != 0) {
    throw InputError(concat(name, ": the address is not a multiple of ", shape.alignment,
                            ". Copy the data to an array of its own type."));
  }
  if (gpu == nullptr) return stride;
  requirePlace(start, memory.on_device, *gpu, name);
  if (memory.on_device) {
    const size_t bytes = (shape.count - 1) * stride + shape.item_bytes;
    requirePlace(static_cast<const std::byte*>(start) + bytes - 1, true, *gpu, name);
  }
  return stride;
}

}  // namespace tsdf
