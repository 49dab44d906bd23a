#include "volume/raycast/upright.h"

#include <optional>

#include "volume/mesh/triangle.h"

namespace tsdf {
namespace {

constexpr size_t kMostFacets = 50000;
constexpr double kCos10Degrees = 0.985;

struct Facet {
  Double3 normal;
  double area;
};

/// The sum of the normals, by area, of the facets whose cosine with `direction` is at least that.
Double3 facingNear(const std::vector<Facet>& facets, Double3 direction, double least_cosine) {
  Double3 sum{};
  for (const auto& [normal, area] : facets) {
    if (dot(normal, direction) >= least_cosine) sum = sum + normal * area;
  }
  return sum;
}

std::optional<Double3> normalOfFloors(std::vector<Facet> facets, Double3 held_up) {
  constexpr size_t kCandidates = 200;
  double all_area = 0;
  for (const Facet& facet : facets) all_area += facet.area;
  if (held_up.z < -0.5 &&
      facingNear(facets, {0, 0, 1}, kCos10Degrees).z >
          std::max(0.03 * all_area, 2 * length(facingNear(facets, {0, 0, -1}, kCos10Degrees))))
    held_up = {0, 0, 1};
  std::erase_if(facets, [&](const Facet& facet) { return dot(facet.normal, held_up) <= 0.5; });
  Double3 up = held_up;
  double best = 0;
  for (size_t i = 0; i < facets.size(); i += 1 + facets.size() / kCandidates) {
    const Double3 facing = facingNear(facets, facets[i].normal, kCos10Degrees);
    // A camera that looks down tilts toward the walls too, so the nearer direction counts for more.
    const double support = dot(facing, held_up) * dot(normalized(facing), held_up);
    if (support > best) up = normalized(facing);
    best = std::max(best, support);
  }
  // A ball has under 1% of its area in any such cone.
  if (best == 0 || length(facingNear(facets, up, kCos10Degrees)) < 0.03 * all_area)
    return std::nullopt;
  for (int round = 0; round < 8; ++round) up = normalized(facingNear(facets, up, kCos10Degrees));
  return up;
}

/// The world's axis whose cosine with a direction is over that, or else that direction.
Double3 snappedToAxis(Double3 direction, double least_cosine) {
  for (int axis = 0; axis < 3; ++axis) {
    if (std::fabs(direction[axis]) > least_cosine)
      return unitVector<double>(axis) * (direction[axis] > 0 ? 1.0 : -1.0);
  }
  return direction;
}

}  // namespace

Double3 findUp(const Mesh& mesh, Double3 held_up) {
  std::vector<Facet> facets;
  for (size_t i = 0; i < mesh.triangles.size(); i += 1 + mesh.triangles.size() / kMostFacets) {
    const Double3 facing = facingOf(mesh, mesh.triangles[i]);
    facets.push_back({normalized(facing), length(facing) / 2});
  }
  return normalOfFloors(std::move(facets), held_up).value_or(held_up);
}

ViewDirections uprightDirections(const RayScene& scene, const ViewDirections& held) {
  std::vector<Facet> facets;
  for (const SurfaceCell& cell : cellsSpreadOver(scene)) {
    Double3 slope{};
    for (int corner = 0; corner < 8; ++corner) {
      const Int3 step = cornerOfCell(corner);
      const double level = cell.block->levels[SurfaceBlock::levelIndex(cell.in_block + step)];
      slope = slope + (step * 2 - Int3{1, 1, 1}).as<double>() * level;
    }
    facets.push_back({normalized(slope), 1});
  }
  const std::optional<Double3> up = normalOfFloors(std::move(facets), held.up);
  // A road that rises by up to 4 degrees does not tilt the picture.
  return {up ? snappedToAxis(*up, 0.9975) : snappedToAxis(held.up, 0.85), held.facing};
}

}  // namespace tsdf
