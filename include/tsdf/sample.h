#pragma once

#include <array>
#include <vector>

namespace tsdf {

/// What a volume holds at a point, interpolated between the 8 voxel centres around it.
///
/// A point is unobserved unless all 8 have been seen, as most of free space and all that is deep
/// behind a surface have not. Then `weight` is 0, `distance_m` is NaN and `gradient` is zero.
struct Sample {
  /// Positive in front of the surface, and within plus or minus the truncation distance.
  float distance_m;
  /// The gradient of `distance_m` in world axes. It points to free space, and is not normalised.
  float gradient[3];
  /// The least weight among the 8 voxels, in full observations.
  float weight;
};

/// A box of voxels. In both arrays x runs fastest, then y, then z.
struct Grid {
  std::array<int, 3> size{};
  /// The centre of the first voxel.
  std::array<double, 3> origin_m{};
  /// NaN where unobserved.
  std::vector<float> distances_m;
  /// In full observations.
  std::vector<float> weights;
};

/// A volume on the GPU as your own kernels read it: pass it to them by value, and include
/// tsdf/device.cuh. It is valid until the volume is changed or destroyed, so let them finish first.
struct DeviceView {
  /// Private to the library, and different from one release to the next.
  alignas(8) unsigned char opaque[128] = {};
};

}  // namespace tsdf
