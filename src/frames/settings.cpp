#include "frames/settings.h"

namespace tsdf {

VolumeSettings validated(VolumeSettings settings) {
  if (!(settings.voxel_size_m >= 1e-9 && settings.voxel_size_m <= 1e9)) {
    throw InputError(concat("the voxel size is ", settings.voxel_size_m,
                            ". Give a positive length in metres, such as 0.01."));
  }
  if (settings.truncation_m == 0) settings.truncation_m = 4 * settings.voxel_size_m;
  const double voxels = settings.truncation_m / settings.voxel_size_m;
  if (!(voxels >= 1 && voxels <= 64)) {
    throw InputError(concat("the truncation is ", settings.truncation_m, " m, which is ", voxels,
                            " voxels; it must be from 1 to 64. Give it in metres, such as ",

                            4 * settings.voxel_size_m, "."));
  }
  return settings;
}

}  // namespace tsdf
