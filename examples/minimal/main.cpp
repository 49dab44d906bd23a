// Fuses one depth image of a wall, asks how far a point is from it, and writes the mesh.

#include <tsdf/volume.h>

#include <cmath>
#include <iostream>

int main() try {
  const std::vector<std::uint16_t> depth_mm(640 * 480, 1000);
  tsdf::DepthImage image(depth_mm.data(), 640, 480);
  image.intrinsics = {525, 525, 319.5, 239.5};

  tsdf::VolumeSettings settings;
  settings.voxel_size_m = 0.02;
  tsdf::Volume volume(settings);
  volume.integrate(image);

  const tsdf::Sample sample = volume.query({{0, 0, 0.97}}).front();
  std::cout << "the wall is " << sample.distance_m << " m away\n";
  volume.saveMesh("wall.ply");
  return std::abs(sample.distance_m - 0.03) < 0.001 ? 0 : 1;
} catch (const tsdf::Error& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
