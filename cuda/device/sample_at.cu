#include "cuda/device_field.cuh"
#include "tsdf/device.cuh"

namespace tsdf {

__device__ Sample sampleAt(const DeviceView& volume, double x_m, double y_m, double z_m) {
  cuda::DeviceField field;
  memcpy(&field, &volume, sizeof field);
  // A view that no volume made is all zeros.
  if (field.table.slots == nullptr) return unobservedSample();
  return sampleField(field.grid, field.table, {x_m, y_m, z_m});
}

__device__ Clearance clearanceAt(const ClearanceView& field, double x_m, double y_m, double z_m) {
  cuda::DeviceClearance inside;
  memcpy(&inside, &field, sizeof inside);
  if (inside.table.slots == nullptr) return noClearance();
  return sampleClearance(inside.field, inside.table, {x_m, y_m, z_m});
}

}  // namespace tsdf
