#include "core/mesher.h"

#include <deque>
#include <limits>
#include <span>

#include "base/parallel.h"
#include "core/cpu/slice_signs.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

constexpr CubeCases kCubeCases = makeCubeCases();

template <typename Step>
void forEachSlice(size_t first_block, size_t end_block, const Step& step) {
  parallelRanges(end_block - first_block, 32, [&](size_t begin, size_t end) {
    const auto last = static_cast<int>((first_block + end) * kBlockSide);
    for (auto slice = static_cast<int>((first_block + begin) * kBlockSide); slice < last; ++slice) {
      step(slice);
    }
  });
}

/// Replaces each count with the total of those before it. The last entry is spare.
void makeRunningTotals(std::span<SliceCounts> counts, uint64_t earlier_vertices) {
  uint64_t vertices = 0;
  uint64_t triangles = 0;
  for (SliceCounts& count : counts) {
    const SliceCounts own = count;
    count = {static_cast<uint32_t>(vertices), static_cast<uint32_t>(triangles)};
    vertices += own.vertices;
    triangles += own.triangles;
  }
  if (std::max(earlier_vertices + vertices, triangles) > std::numeric_limits<uint32_t>::max()) {
    throw ResourceError("the mesh is too large for 32-bit indices. Use a larger --voxel.");
  }
}

/// The part that `window[first..end)` owns. The window must also hold the layer of blocks before
/// them in x and the two layers after.
Mesh meshWindow(std::span<const BlockView> window, size_t first, size_t end, const MeshRule& rule,
                uint64_t earlier_vertices) {
  const size_t slices = window.size() * kBlockSide;
  Array<Neighbors> neighbors(window.size());
  Array<SliceSigns> signs(slices);
  Array<uint64_t> cubes(slices);
  Array<SliceEdges> edges(slices);
  Array<SliceCounts> counts(slices + 1);
  counts.back() = {};
  const MarchingCubes steps{&kCubeCases,     window.data(),     static_cast<int32_t>(window.size()),
                            rule.min_weight, rule.voxel_size_m, neighbors.data(),
                            signs.data(),    cubes.data(),      edges.data(),
                            counts.data()};

  parallelFor(window.size(), 64, [&](size_t block) {
    steps.findNeighbors(static_cast<int>(block));
    findBlockSigns(window[block].voxels, rule.min_weight, &signs[block * kBlockSide]);
  });
  forEachSlice(0, window.size(), [&](int slice) { steps.findCubes(slice); });
  forEachSlice(first, window.size(), [&](int slice) { steps.findEdges(slice); });
  makeRunningTotals(std::span(counts).subspan(first * kBlockSide), earlier_vertices);

  Mesh part;
  part.vertices.resize(counts[end * kBlockSide].vertices);
  part.triangles.resize(counts[end * kBlockSide].triangles);
  forEachSlice(first, end, [&](int slice) {
    steps.writeVertices(slice, part.vertices.data() + counts[slice].vertices);
    steps.writeTriangles(slice, static_cast<uint32_t>(earlier_vertices),
                         part.triangles.data() + counts[slice].triangles);
  });
  return part;
}

/// The blocks of a stream that the mesher still needs.
class Window {
 public:
  /// False at the end of the stream.
  bool extend(BlockStream& stream) {
    BlockChunk chunk = stream.next();
    if (chunk.blocks.empty()) return false;
    blocks_.insert(blocks_.end(), chunk.blocks.begin(), chunk.blocks.end());
    owners_.emplace_back(chunk.blocks.back().key.x, std::move(chunk.owner));
    return true;
  }

  void dropBefore(int64_t x) {
    blocks_.erase(blocks_.begin(), blocks_.begin() + static_cast<ptrdiff_t>(firstAt(x)));
    while (!owners_.empty() && owners_.front().first < x) owners_.pop_front();
  }

  [[nodiscard]] size_t firstAt(int64_t x) const {
    return std::ranges::partition_point(blocks_, [x](const BlockView& b) { return b.key.x < x; }) -
           blocks_.begin();
  }
  [[nodiscard]] std::span<const BlockView> blocks() const { return blocks_; }

 private:
  std::vector<BlockView> blocks_;
  std::deque<std::pair<int32_t, std::shared_ptr<const void>>> owners_;  // With their last x.
};

}  // namespace

MeshRule meshRule(const VolumeSettings& settings, double min_weight) {
  if (!(min_weight >= 0)) {
    throw InputError(concat("the least weight is ", min_weight,
                            ". Give a number of observations that is 0 or more."));
  }
  const double units = std::clamp(std::ceil(min_weight * kFullWeight), 1.0, kMaxWeight + 1.0);
  return {settings.voxel_size_m, static_cast<uint32_t>(units)};
}

void meshInParts(BlockStream& blocks, const MeshRule& rule, size_t window_blocks,
                 const std::function<void(Mesh)>& take) {
  Window window;
  uint64_t vertices = 0;
  int64_t next_x = std::numeric_limits<int32_t>::min();
  for (bool more = true; more;) {
    more = window.extend(blocks);
    if (window.blocks().empty() || (more && window.blocks().size() < window_blocks)) continue;
    // The last layer may not be whole yet, and the two before it are needed as neighbours.
    const int64_t end_x = int64_t{window.blocks().back().key.x} + (more ? -2 : 1);
    if (window.firstAt(end_x) <= window.firstAt(next_x)) continue;
    Mesh part =
        meshWindow(window.blocks(), window.firstAt(next_x), window.firstAt(end_x), rule, vertices);
    vertices += part.vertices.size();
    next_x = end_x;
    window.dropBefore(next_x - 1);
    take(std::move(part));
  }
}

Mesh extractMesh(BlockStream& blocks, const MeshRule& rule, size_t window_blocks) {
  Mesh mesh;
  meshInParts(blocks, rule, window_blocks, [&](Mesh part) {
    if (mesh.vertices.empty() && mesh.triangles.empty()) {
      mesh = std::move(part);
      return;
    }
    mesh.vertices.insert(mesh.vertices.end(), part.vertices.begin(), part.vertices.end());
    mesh.triangles.insert(mesh.triangles.end(), part.triangles.begin(), part.triangles.end());
  });
  return mesh;
}

}  // namespace tsdf
