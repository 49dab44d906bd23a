#pragma once

#include <functional>
#include <span>

#include "rules/backend/mesh.h"

namespace tsdf {

/// A part of a mesh whose size is known, and which is made only if it is wanted.
struct MeshPart {
  size_t vertices = 0;
  size_t triangles = 0;
  /// The part's vertices lie in these blocks, or up to half a voxel beyond.
  std::span<const BlockView> blocks;
  std::function<Mesh()> make;
};

/// The part is valid during the call.
using MeshTaker = std::function<void(const MeshPart&)>;

/// Marching cubes on the CPU, over some sorted blocks. What a block owns of the mesh comes out
/// right if the window also has the blocks from one step before it to two steps after, on every
/// axis.
class MeshWindow {
 public:
  /// Blocks outside [first, end) serve only as neighbours.
  MeshWindow(std::span<const BlockView> blocks, size_t first, size_t end, const MeshRule& rule);

  /// Numbers the vertices of the blocks [begin, end) from `first_vertex` on, and returns the next
  /// number. Call it once for each block that is written, or is one step after such a block.
  uint64_t number(size_t begin, size_t end, uint64_t first_vertex);

  /// Gives what the blocks [begin, end) own, in parts of about `part_bytes`.
  void write(size_t begin, size_t end, size_t part_bytes, const MeshTaker& take) const;

 private:
  [[nodiscard]] Mesh make(size_t begin, size_t end, const MeshPart& sizes) const;

  Array<Neighbors> neighbors_;
  Array<SliceSigns> signs_;
  Array<uint64_t> cubes_;
  Array<SliceEdges> edges_;
  Array<SliceCounts> counts_;
  /// The numbers of vertices and triangles that each block owns.
  Array<SliceCounts> sizes_;
  MarchingCubes steps_;
};

}  // namespace tsdf
