#include "wall.h"

#include <tsdf/volume.h>

#if __has_include("map/sparse_volume.h")
#error "The library's private headers are on its users' include path."
#endif

float distanceToWall(double z_m) {
  const std::vector<float> depths_m(size_t{64} * 48, 1.0F);
  tsdf::DepthImage image(depths_m.data(), 64, 48);
  image.intrinsics = {50, 50, 31.5, 23.5};
  tsdf::Volume volume;
  volume.integrate(image);
  return volume.query({{0, 0, z_m}}).front().distance_m;
}
