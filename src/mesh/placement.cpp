#include "mesh/placement.h"

#include <vector>

#include "mesh/triangle.h"

namespace tsdf {
namespace {

struct Patch {
  Double3 normal;
  double area_m2;
};

/// The sum of the normals, by area, of the patches whose cosine with `direction` is at least that.
Double3 facingNear(const std::vector<Patch>& patches, Double3 direction, double least_cosine) {
  Double3 sum{};
  for (const auto& [normal, area_m2] : patches) {
    if (dot(normal, direction) >= least_cosine) sum = sum + normal * area_m2;
  }
  return sum;
}

}  // namespace

Double3 findUp(const Mesh& mesh, Double3 held_up) {
  constexpr size_t kMostPatches = 50000;
  constexpr size_t kCandidates = 200;
  constexpr double kCos10Degrees = 0.985;
  std::vector<Patch> patches;
  double area_m2 = 0;
  for (size_t i = 0; i < mesh.triangles.size(); i += 1 + mesh.triangles.size() / kMostPatches) {
    const Double3 facing = facingOf(mesh, mesh.triangles[i]);
    area_m2 += length(facing) / 2;
    if (dot(normalized(facing), held_up) > 0.5)
      patches.push_back({normalized(facing), length(facing) / 2});
  }
  Double3 up = held_up;
  double best_m2 = 0;
  for (size_t i = 0; i < patches.size(); i += 1 + patches.size() / kCandidates) {
    const Double3 facing = facingNear(patches, patches[i].normal, kCos10Degrees);
    // A camera that looks down tilts toward the walls too, so the nearer direction counts for more.
    const double support_m2 = dot(facing, held_up) * dot(normalized(facing), held_up);
    if (support_m2 > best_m2) up = normalized(facing);
    best_m2 = std::max(best_m2, support_m2);
  }
  // A ball has under 1% of its area in any such cone.
  if (length(facingNear(patches, up, kCos10Degrees)) < 0.03 * area_m2) return held_up;
  for (int round = 0; round < 8 && best_m2 > 0; ++round)
    up = normalized(facingNear(patches, up, kCos10Degrees));
  return up;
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
