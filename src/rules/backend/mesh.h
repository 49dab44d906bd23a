#pragma once

#include <memory>
#include <span>
#include <vector>
#include "base/array.h"
#include "base/message.h"
#include "rules/marching_cubes.h"

namespace tsdf {

struct Mesh {
  Array<Vertex> vertices;
  Array<Triangle> triangles;
};

constexpr size_t meshBytes(size_t vertices, size_t triangles) {
  return vertices * sizeof(Vertex) + triangles * sizeof(Triangle);
}

/// The memory that the steps of marching cubes keep for each block.
constexpr size_t kMeshWorkBytesPerBlock =
    sizeof(BlockView) + sizeof(Neighbors) +
    kBlockSide * (sizeof(SliceSigns) + sizeof(uint64_t) + sizeof(SliceEdges) + sizeof(SliceCounts));

/// Throws ResourceError if a count of vertices or triangles does not fit in 32 bits.
inline void requireIndexable(uint64_t count) {
  if (count < UINT32_MAX) return;
  throw ResourceError(
      Message("the mesh is too large for 32-bit indices. Use a larger {voxel}, or mesh the volume "
              "in pieces."));
}

/// Whether a mesh is to lose the small pieces that little weight supports.
enum class Crumbs : uint8_t { kKeep, kDrop };

struct PatchView {
  std::span<const Vertex> vertices;
  std::span<const PatchTriangle> triangles;
};

struct MeshPatches {
  std::vector<PatchView> patches;
  std::shared_ptr<const void> owner;
};

}  // namespace tsdf
