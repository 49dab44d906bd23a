#include "volume/mesh/mesh_window.h"

#include "base/parallel.h"
#include "base/prefetch.h"
#include "volume/mesh/block_mesher.h"
#include "volume/mesh/slice_signs.h"

namespace tsdf {
namespace {

constexpr CubeCases kCubeCases = makeCubeCases();

/// Calls `work(begin, end)` on pieces of the blocks [first, end), on all threads.
template <typename Work>
void inPieces(size_t first, size_t end, const Work& work) {
  parallelRanges(end - first, 64, [&](size_t from, size_t to) {
    work(static_cast<int>(first + from), static_cast<int>(first + to));
  });
}

}  // namespace

MeshWindow::MeshWindow(std::span<const BlockView> blocks, size_t first, size_t end,
                       const MeshRule& rule)
    : neighbors_(blocks.size()),
      signs_(blocks.size() * kBlockSide),
      cubes_(signs_.size()),
      edges_(signs_.size()),
      counts_(signs_.size()),
      sizes_(blocks.size()),
      steps_{&kCubeCases,   blocks.data(),     static_cast<int32_t>(blocks.size()),
             rule,          neighbors_.data(), signs_.data(),
             cubes_.data(), edges_.data(),     counts_.data()} {
  parallelFor(blocks.size(), 64, [&](size_t block) {
    // The search for neighbours hides the wait for the voxels.
    for (int i = 0; i < kBlockVoxels; i += kBlockSide) prefetchLine(blocks[block].voxels + i);
    if (block < end) steps_.findNeighbors(static_cast<int>(block));
    findBlockSigns(blocks[block].voxels, rule.min_weight, &signs_[block * kBlockSide]);
  });
  inPieces(0, end, [&](int from, int to) { findCubesOfBlocks(steps_, from, to); });
  inPieces(first, end, [&](int from, int to) { findEdgesOfBlocks(steps_, from, to); });
}

uint64_t MeshWindow::number(size_t begin, size_t end, uint64_t first_vertex) {
  uint64_t next_vertex = first_vertex;
  // This count may wrap around, since only differences within a part are used.
  uint32_t next_triangle = 0;
  for (size_t block = begin; block < end; ++block) {
    SliceCounts size{};
    for (SliceCounts& count : std::span(&counts_[block * kBlockSide], kBlockSide)) {
      const SliceCounts own = count;
      count = {static_cast<uint32_t>(next_vertex) + size.vertices, next_triangle + size.triangles};
      size = {size.vertices + own.vertices, size.triangles + own.triangles};
    }
    sizes_[block] = size;
    next_vertex += size.vertices;
    next_triangle += size.triangles;
  }
  requireIndexable(next_vertex);
  return next_vertex;
}

void MeshWindow::write(size_t begin, size_t end, size_t part_bytes, const MeshTaker& take) const {
  while (begin < end) {
    MeshPart part;
    size_t part_end = begin;
    do {
      part.vertices += sizes_[part_end].vertices;
      part.triangles += sizes_[part_end].triangles;
    } while (++part_end < end && meshBytes(part.vertices, part.triangles) < part_bytes);
    requireIndexable(part.triangles);
    part.blocks = {steps_.blocks + begin, part_end - begin};
    part.make = [&] { return make(begin, part_end, part); };
    if (part.vertices + part.triangles > 0) take(part);
    begin = part_end;
  }
}

Mesh MeshWindow::make(size_t begin, size_t end, const MeshPart& sizes) const {
  Mesh mesh{Array<Vertex>(sizes.vertices), Array<Triangle>(sizes.triangles)};
  const SliceCounts start = counts_[begin * kBlockSide];
  inPieces(begin, end, [&](int from, int to) {
    const SliceCounts at = counts_[size_t{kBlockSide} * from];
    writeMeshOfBlocks(steps_, from, to, mesh.vertices.data() + (at.vertices - start.vertices),
                      mesh.triangles.data() + (at.triangles - start.triangles));
  });
  return mesh;
}

}  // namespace tsdf
