#include <tsdf/device.cuh>

__global__ void sampleOrigin(tsdf::DeviceView volume, tsdf::Sample* sample) {
  *sample = tsdf::sampleAt(volume, 0, 0, 0);
}
