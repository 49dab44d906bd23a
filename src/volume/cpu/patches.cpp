#include "volume/cpu/patches.h"

#include "base/parallel.h"
#include "rules/live/patch.h"

namespace tsdf {

MeshPatches makePatches(const BlockStore& store, std::span<const PackedKey> keys, BlockKey anchor,
                        const MeshRule& rule) {
  static constexpr CubeCases kCases = makeCubeCases();
  struct Patch {
    Array<Vertex> vertices;
    Array<PatchTriangle> triangles;
  };
  const auto made = std::make_shared<std::vector<Patch>>(keys.size());
  MeshPatches result{std::vector<PatchView>(keys.size()), made};
  const MarchingCubes cubes = patchRule(&kCases, rule);
  const auto in_turn = [](int count, const auto& step) {
    for (int i = 0; i < count; ++i) step(i);
  };
  parallelFor(keys.size(), 8, [&](size_t i) {
    PatchMaker maker;
    maker.measure(store, keys[i], anchor, cubes, in_turn);
    Patch& patch = (*made)[i];
    patch.vertices.resize(maker.vertexCount());
    patch.triangles.resize(maker.triangleCount());
    maker.write(cubes, patch.vertices.data(), patch.triangles.data(), in_turn);
    result.patches[i] = {patch.vertices, patch.triangles};
  });
  return result;
}

}  // namespace tsdf
