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
  return {uprightDirections(mesh, SensorHabits(usual_up)).up,
          length(facing) > 0.1 ? -normalized(facing) : Double3{}};
}

void moveMesh(Mesh& mesh, const Pose& motion, double scale) {
  for (Vertex& vertex : mesh.vertices) {
    vertex.position_m = motion * vertex.position_m * scale;
    vertex.normal = (motion.rotation * vertex.normal.as<double>()).as<float>();
  }
}

}  // namespace tsdf
