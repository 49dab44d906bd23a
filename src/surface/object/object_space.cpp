#include "surface/object/object_space.h"

#include "base/spread.h"

namespace tsdf {

ObjectSpace::ObjectSpace(const Mesh& object, std::span<const Backdrop> backdrops,
                         double voxel_size_m)
    : origin_m_(object.vertices[0].position_m),
      voxel_size_m_(voxel_size_m),
      backdrops_(backdrops.begin(), backdrops.end()),
      hull_(hullOf(object)) {}

bool ObjectSpace::holds(Double3 place_m) const {
  constexpr float kMarginVoxels = 2;
  const auto is_clear_of = [&](const Backdrop& backdrop) {
    return backdrop.heightM(place_m) >= backdrop.roughness_m;
  };
  return std::ranges::all_of(backdrops_, is_clear_of) &&
         hull_.distanceOf(inVoxels(place_m)) < kMarginVoxels;
}

Float3 ObjectSpace::inVoxels(Double3 place_m) const {
  return ((place_m - origin_m_) / voxel_size_m_).as<float>();
}

ConvexBound ObjectSpace::hullOf(const Mesh& object) const {
  constexpr size_t kMostVertices = 10000;
  const std::optional<Backdrop> support = nearestBackdrop(backdrops_, object);
  std::vector<Float3> points;
  for (const Vertex& vertex : spreadEvenly(object.vertices, kMostVertices)) {
    points.push_back(inVoxels(vertex.position_m));
    if (support) points.push_back(inVoxels(support->footOf(vertex.position_m)));
  }
  return {points, {}};
}

}  // namespace tsdf
