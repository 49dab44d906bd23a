#include "tsdf/analysis.h"

#include "analysis/evaluation.h"
#include "analysis/verdict.h"
#include "api/volume_state.h"

namespace tsdf {

Mesh meshOf(const TriangleMesh& mesh, const std::string& name) {
  const auto require = [&](bool holds, const char* fault) {
    if (!holds) throw InputError(concat(name, ": ", fault));
  };
  const size_t count = mesh.vertices_m.size();
  require(mesh.normals.empty() || mesh.normals.size() == count,
          "it has not as many normals as vertices. Give one for each, or none.");
  Mesh result;
  for (size_t i = 0; i < count; ++i) {
    const Double3 position_m = vectorOf(mesh.vertices_m[i]);
    require(std::isfinite(sumOfMagnitudes(position_m)), "a vertex is not finite. Leave it out.");
    result.vertices.push_back(
        {position_m, mesh.normals.empty() ? Float3{} : vectorOf(mesh.normals[i]), 0});
  }
  for (const auto& [a, b, c] : mesh.triangles) {
    require(std::max({a, b, c}) < count,
            "a triangle names a vertex that is not there. Count them from 0.");
    result.triangles.push_back({{a, b, c}});
  }
  return result;
}

Comparison compare(const Volume& a, const Volume& b, const ComparisonOptions& options) {
  Comparison result;
  VolumeState::withBoth(a, &VolumeState::read, b, [&](Map& map_a, Map& map_b) {
    result = judge(fieldOf(map_a), fieldOf(map_b), options, {}, asField).result;
  });
  return result;
}

Evaluation evaluate(const TriangleMesh& mesh, const TriangleMesh& reference,
                    const EvaluationOptions& options) {
  CulledEvaluation result;
  runForCaller([&] {
    Mesh moved = meshOf(mesh, "mesh");
    result = evaluateMesh(moved, meshOf(reference, "reference"), options);
  });
  return static_cast<const Evaluation&>(result);
}

}  // namespace tsdf
