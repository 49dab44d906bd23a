#include "surface/editing/backdrop.h"

#include <algorithm>

namespace tsdf {

void keepOn(std::span<const Backdrop> backdrops, std::span<const Vertex> before,
            double voxel_size_m, Mesh& mesh) {
  // Closing a solid puts its base only this near to the plane.
  const double near_m = 0.05 * voxel_size_m;
  for (const Backdrop& backdrop : backdrops) {
    for (size_t i = 0; i < mesh.vertices.size(); ++i) {
      Double3& position_m = mesh.vertices[i].position_m;
      if (backdrop.heightM(position_m) < 0 ||
          (!before.empty() && backdrop.heightM(before[i].position_m) < near_m))
        position_m = backdrop.footOf(position_m);
    }
  }
}

std::optional<Backdrop> nearestBackdrop(std::span<const Backdrop> backdrops, const Mesh& object) {
  if (backdrops.empty()) return std::nullopt;
  return std::ranges::min(backdrops, {}, [&](const Backdrop& backdrop) {
    double least_m = INFINITY;
    for (const Vertex& vertex : object.vertices)
      least_m = std::min(least_m, backdrop.heightM(vertex.position_m));
    return least_m;
  });
}

}  // namespace tsdf
