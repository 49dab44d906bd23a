#include "surface/editing/placement.h"

#include <vector>

#include "volume/mesh/triangle.h"

namespace tsdf {
namespace {

struct Facet {
  Double3 normal;
  double area_m2;
};

/// The sum of the normals, by area, of the facets whose cosine with `direction` is at least that.
Double3 facingNear(const std::vector<Facet>& facets, Double3 direction, double least_cosine) {
  Double3 sum{};
  for (const auto& [normal, area_m2] : facets) {
    if (dot(normal, direction) >= least_cosine) sum = sum + normal * area_m2;
  }
  return sum;
}

}  // namespace

Double3 findUp(const Mesh& mesh, Double3 held_up) {
  constexpr size_t kMostFacets = 50000;
  constexpr size_t kCandidates = 200;
  constexpr double kCos10Degrees = 0.985;
  std::vector<Facet> facets;
  double area_m2 = 0;
  for (size_t i = 0; i < mesh.triangles.size(); i += 1 + mesh.triangles.size() / kMostFacets) {
    const Double3 facing = facingOf(mesh, mesh.triangles[i]);
    area_m2 += length(facing) / 2;
    if (dot(normalized(facing), held_up) > 0.5)
      facets.push_back({normalized(facing), length(facing) / 2});
  }
  Double3 up = held_up;
  double best_m2 = 0;
  for (size_t i = 0; i < facets.size(); i += 1 + facets.size() / kCandidates) {
    const Double3 facing = facingNear(facets, facets[i].normal, kCos10Degrees);
    // A camera that looks down tilts toward the walls too, so the nearer direction counts for more.
    const double support_m2 = dot(facing, held_up) * dot(normalized(facing), held_up);
    if (support_m2 > best_m2) up = normalized(facing);
    best_m2 = std::max(best_m2, support_m2);
  }
  // A ball has under 1% of its area in any such cone.
  if (length(facingNear(facets, up, kCos10Degrees)) < 0.03 * area_m2) return held_up;
  for (int round = 0; round < 8 && best_m2 > 0; ++round)
    up = normalized(facingNear(facets, up, kCos10Degrees));
  return up;
}

ViewDirections guessViewDirections(const Mesh& mesh, Double3 usual_up) {
  Double3 facing{};
  double all = 0;
  for (const Triangle& triangle : mesh.triangles) {
    facing = facing + facingOf(mesh, triangle);
    all += length(facingOf(mesh, triangle));
  }
  facing = facing / std::max(all, 1e-300);
  // A world that is a camera's own frame has y down and z ahead, and its scans face against both.
  if (facing.z < -0.1 && dot(facing, usual_up) < 0.05) usual_up = {0, -1, 0};
  if (facing.y > 0.1 && dot(facing, usual_up) < 0.5 * facing.y) usual_up = {0, 1, 0};
  return {findUp(mesh, usual_up), length(facing) > 0.1 ? -normalized(facing) : Double3{}};
}

Mat3<double> rotationBetween(Double3 from, Double3 to) {
  if (dot(from, to) > -1 + 1e-12) return Quaternion{1 + dot(from, to), cross(from, to)}.rotation();
  // Opposite directions take half a turn about any axis across them.
  return Quaternion{0, cross(from, unitVector<double>(std::fabs(from.z) < 0.9 ? 2 : 1))}.rotation();
}

void moveMesh(Mesh& mesh, const Pose& motion, double scale) {
  for (Vertex& vertex : mesh.vertices) {
    vertex.position_m = motion * vertex.position_m * scale;
    vertex.normal = (motion.rotation * vertex.normal.as<double>()).as<float>();
  }
}

}  // namespace tsdf
