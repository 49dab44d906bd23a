#include "cuda/mesher.cuh"

#include "cuda/readout.cuh"
#include "cuda/team.cuh"

namespace tsdf::cuda {
namespace {

__device__ const CubeCases kCubeCases = makeCubeCases();

struct FindNeighbors {
  MarchingCubes steps;

  __device__ void operator()(size_t i) const {
    steps.findNeighbors(static_cast<int>(i / Neighbors::kRows),
                        static_cast<int>(i % Neighbors::kRows));
  }
};

struct FindSigns {
  MarchingCubes steps;

  __device__ void operator()(size_t slice) const { steps.findSigns(static_cast<int>(slice)); }
};

struct FindCrossedCubes {
  MarchingCubes steps;

  __device__ void operator()(size_t slice) const {
    steps.cubes[slice] = steps.crossedCubes(static_cast<int>(slice));
  }
};

struct FindEdges {
  MarchingCubes steps;

  __device__ void operator()(size_t slice) const { steps.findEdges(static_cast<int>(slice)); }
};

/// The set bits of some masks in order, each as 64 times its mask's number plus its own. A slice
/// has anything from none to all, so in the steps below a warp shares out those of a whole block.
template <int kMasks>
struct BitList {
  uint16_t bits[kMasks * kSliceVoxels];

  /// Returns how many there are.
  __device__ int fill(const uint64_t* masks) {
    const Warp warp;
    uint64_t left = warp.lane < kMasks ? masks[warp.lane] : 0;
    const int end = warp.runningSum(countBits(left));
    for (int i = end - countBits(left); left != 0; left &= left - 1)
      bits[i++] = static_cast<uint16_t>(warp.lane * kSliceVoxels + lowestBit(left));
    __syncwarp();
    return warp.valueOf(kMasks - 1, end);
  }
};

__global__ void __launch_bounds__(kWarpThreads)
    dropLips(const __grid_constant__ MarchingCubes steps) {
  __shared__ BitList<kBlockSide> list;
  awaitEarlierKernel();
  const auto block = static_cast<int>(blockIdx.x);
  uint64_t* const cubes = steps.cubes + block * kBlockSide;
  const int count = list.fill(cubes);
  for (int i = Warp().lane; i < count; i += kWarpThreads) {
    const int cube = list.bits[i];
    if (steps.isLipAt(block, voxelInBlock(cube)))
      atomicXor(atomicWord(cubes + cube / kSliceVoxels), uint64_t{1} << cube % kSliceVoxels);
  }
}

/// A mesh is written and brought to the host in pieces of this many slices.
constexpr size_t kPieceSlices = size_t{1} << 19;

struct Piece {
  int first_block;
  SliceCounts start;
  Vertex* vertices;
  Triangle* triangles;
};

__global__ void __launch_bounds__(kWarpThreads)
    writeVertices(const __grid_constant__ MarchingCubes steps, Piece piece) {
  __shared__ BitList<3 * kBlockSide> list;
  awaitEarlierKernel();
  const int block = piece.first_block + static_cast<int>(blockIdx.x);
  const int first_slice = block * kBlockSide;
  Vertex* const out = piece.vertices + (steps.counts[first_slice].vertices - piece.start.vertices);
  const int count = list.fill(reinterpret_cast<const uint64_t*>(steps.edges + first_slice));
  for (int i = Warp().lane; i < count; i += kWarpThreads) {
    const int mask = list.bits[i] / kSliceVoxels;
    const Int3 start = voxelInBlock(mask / 3 * kSliceVoxels + list.bits[i] % kSliceVoxels);
    out[i] = steps.vertexOn(block, start, mask % 3);
  }
}

__global__ void __launch_bounds__(kWarpThreads)
    writeTriangles(const __grid_constant__ MarchingCubes steps, Piece piece) {
  constexpr int kCorners = 8;
  __shared__ BitList<kBlockSide> list;
  __shared__ uint64_t inside[kBlockSide][kCorners];
  awaitEarlierKernel();
  const Warp warp;
  const int block = piece.first_block + static_cast<int>(blockIdx.x);
  const int first_slice = block * kBlockSide;
  Triangle* out = piece.triangles + (steps.counts[first_slice].triangles - piece.start.triangles);
  const int count = list.fill(steps.cubes + first_slice);
  if (count == 0) return;
  for (int z = warp.lane / kCorners; z < kBlockSide; z += kWarpThreads / kCorners)
    inside[z][warp.lane % kCorners] = steps.insideAtCorner(first_slice + z, warp.lane % kCorners);
  __syncwarp();

  for (int first = 0; first < count; first += kWarpThreads) {
    const bool has_cube = first + warp.lane < count;
    const int cube = has_cube ? list.bits[first + warp.lane] : 0;
    const CubeCase& triangulation = steps.caseOf(inside[cube / kSliceVoxels], cube % kSliceVoxels);
    const int triangles = has_cube ? triangulation.triangles : 0;
    const int end = warp.runningSum(triangles);
    if (has_cube) steps.writeCube(block, voxelInBlock(cube), triangulation, out + end - triangles);
    out += warp.valueOf(kWarpThreads - 1, end);
  }
}

class DeviceMesher {
 public:
  /// Finds and numbers all vertices and triangles.
  DeviceMesher(DeviceArray<BlockView> views, const MeshRule& rule, const Stream& stream)
      : stream_(stream), views_(std::move(views)) {
    void* cases = nullptr;
    check(cudaGetSymbolAddress(&cases, kCubeCases), "meshing");
    steps_ = {static_cast<const CubeCases*>(cases),
              views_.data(),
              static_cast<int32_t>(views_.size()),
              rule,
              neighbors_.data(),
              signs_.data(),
              cubes_.data(),
              edges_.data(),
              counts_.data()};
    stream.forEach(views_.size() * Neighbors::kRows, FindNeighbors{steps_});
    stream.forEach(slices_, FindSigns{steps_});
    stream.forEach(slices_, FindCrossedCubes{steps_});
    if (rule.lip_step > 0) stream.launchEarly(dropLips, blockCount(slices_), kWarpThreads, steps_);
    stream.forEach(slices_, FindEdges{steps_});
    makeRunningTotals(counts_, stream);
    for (size_t first = 0; first < slices_; first += kPieceSlices) {
      const SliceCounts start = starts_.back();
      SliceCounts& end = starts_.emplace_back();
      stream.copy(&end, counts_.data() + std::min(first + kPieceSlices, slices_), sizeof end);
      stream.wait();
      largest_piece_ = {std::max(largest_piece_.vertices, end.vertices - start.vertices),
                        std::max(largest_piece_.triangles, end.triangles - start.triangles)};
    }
    requireIndexable(std::max(starts_.back().vertices, starts_.back().triangles));
  }

  [[nodiscard]] size_t hostBytes() const {
    return meshBytes(starts_.back().vertices, starts_.back().triangles);
  }
  [[nodiscard]] size_t pieceBytes() const {
    return meshBytes(largest_piece_.vertices, largest_piece_.triangles);
  }

  void writeFirstPiece() {
    vertices_.reserve(largest_piece_.vertices, stream_);
    triangles_.reserve(largest_piece_.triangles, stream_);
    writePiece(0);
    stream_.wait();
  }

  /// Call it once, after writeFirstPiece().
  Mesh download() {
    stream_.activate();
    Mesh mesh{Array<Vertex>(starts_.back().vertices), Array<Triangle>(starts_.back().triangles)};
    for (size_t piece = 0; piece + 1 < starts_.size(); ++piece) {
      if (piece > 0) writePiece(piece);
      const SliceCounts start = starts_[piece];
      const SliceCounts end = starts_[piece + 1];
      stream_.download(mesh.vertices.data() + start.vertices, vertices_.data(),
                       (end.vertices - start.vertices) * sizeof(Vertex));
      stream_.download(mesh.triangles.data() + start.triangles, triangles_.data(),
                       (end.triangles - start.triangles) * sizeof(Triangle));
    }
    return mesh;
  }

 private:
  static unsigned blockCount(size_t slices) { return static_cast<unsigned>(slices / kBlockSide); }

  void writePiece(size_t piece) const {
    const size_t first = piece * kPieceSlices;
    const unsigned blocks = blockCount(std::min(kPieceSlices, slices_ - first));
    const Piece out{static_cast<int>(first / kBlockSide), starts_[piece], vertices_.data(),
                    triangles_.data()};
    stream_.launchEarly(writeVertices, blocks, kWarpThreads, steps_, out);
    stream_.launchEarly(writeTriangles, blocks, kWarpThreads, steps_, out);
  }

  Stream stream_;
  DeviceArray<BlockView> views_;
  size_t slices_ = views_.size() * kBlockSide;
  DeviceArray<Neighbors> neighbors_{views_.size(), stream_};
  DeviceArray<SliceSigns> signs_{slices_, stream_};
  DeviceArray<uint64_t> cubes_{slices_, stream_};
  DeviceArray<SliceEdges> edges_{slices_, stream_};
  DeviceArray<SliceCounts> counts_ = DeviceArray<SliceCounts>::zeros(slices_ + 1, stream_);
  MarchingCubes steps_{};
  /// The counts before each piece, and then the totals.
  std::vector<SliceCounts> starts_{SliceCounts{}};
  SliceCounts largest_piece_{};
  DeviceArray<Vertex> vertices_;
  DeviceArray<Triangle> triangles_;
};

}  // namespace

PendingMesh meshBlocks(const DeviceBlocks& blocks, BlockKey anchor, const MeshRule& rule,
                       size_t host_bytes, const Stream& stream) {
  const size_t work_bytes = size_t{blocks.size()} * kMeshWorkBytesPerBlock;
  if (work_bytes > blocks.spareBytes()) return nullptr;
  const auto mesher =
      std::make_shared<DeviceMesher>(sortedViews(blocks, anchor, stream), rule, stream);
  if (mesher->hostBytes() > host_bytes || mesher->pieceBytes() > blocks.spareBytes() - work_bytes)
    return nullptr;
  mesher->writeFirstPiece();
  return [mesher] { return mesher->download(); };
}

}  // namespace tsdf::cuda
