#include "surface/editing/placement.h"

#include "volume/mesh/triangle.h"

namespace tsdf {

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
