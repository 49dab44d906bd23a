#include "surface/editing/backdrop.h"

#include <algorithm>

namespace tsdf {

void keepBefore(std::span<const Backdrop> backdrops, Mesh& mesh) {
  for (const Backdrop& backdrop : backdrops) {
    for (Vertex& vertex : mesh.vertices) {
      if (backdrop.heightM(vertex.position_m) < 0)
        vertex.position_m = backdrop.footOf(vertex.position_m);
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
