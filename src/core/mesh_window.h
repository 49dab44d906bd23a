#pragma once

#include <functional>
#include <span>

#include "backend/mesh.h"

namespace tsdf {

using MeshTaker = std::function<void(Mesh)>;

/// Marching cubes on the CPU, over some sorted blocks. What a block owns of the mesh comes out
/// right if the window also has the blocks from one step before it to two steps after, on every
/// axis.
class MeshWindow {
 public:
  /// Blocks before `first` serve only as neighbours.
  MeshWindow(std::span<const BlockView> blocks, size_t first, const MeshRule& rule);

  /// Numbers the vertices of the blocks [begin, end) from `first_vertex` on, and returns the next
  /// number. Call it once for each block that is written, or is one step after such a block.
  uint64_t number(size_t begin, size_t end, uint64_t first_vertex);

  /// Gives what the blocks [begin, end) own, in parts of about `part_bytes`.
  void write(size_t begin, size_t end, size_t part_bytes, const MeshTaker& take) const;

 private:
  Array<Neighbors> neighbors_;
  Array<SliceSigns> signs_;
  Array<uint64_t> cubes_;
  Array<SliceEdges> edges_;
  Array<SliceCounts> counts_;
  /// Each block's own.
  Array<SliceCounts> sizes_;
  MarchingCubes steps_;
};

}  // namespace tsdf
