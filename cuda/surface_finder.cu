#include "cuda/surface_finder.cuh"

#include <algorithm>

namespace tsdf::cuda {
namespace {

/// A thread takes one cell.
constexpr int kThreads = kBlockVoxels;
constexpr size_t kRoundBlocks = 512;

/// Calls `visit(voxel)` for the thread's share of a cube with that side.
template <typename Visit>
__device__ void overCube(int side, const Visit& visit) {
  for (auto i = static_cast<int>(threadIdx.x); i < side * side * side; i += kThreads)
    visit(Int3{i % side, i / side % side, i / (side * side)});
}

/// A thread block takes one order, which lies in host memory.
__global__ void __launch_bounds__(kThreads)
    makeSurfaceBlocks(BlockTable table, MeshRule rule, SurfaceFinder::Order* orders) {
  constexpr Int3 kOnes{1, 1, 1};
  __shared__ int64_t neighbors[27];
  __shared__ SurfaceBlock block;
  SurfaceFinder::Order& order = orders[blockIdx.x];
  const auto neighbor_at = [&](Int3 step) -> int64_t& {
    return neighbors[dot(step + kOnes, Int3{1, 3, 9})];
  };
  overCube(3, [&](Int3 at) {
    neighbor_at(at - kOnes) = table.find(packKey(unpackKey(order.key) + at - kOnes));
  });
  __syncthreads();

  // A voxel's place in the pool is negative if its block is not stored.
  const auto place_of = [&](Int3 voxel) {
    return neighbor_at(blockOf(voxel)) * kBlockVoxels + indexInBlock(voxel);
  };
  overCube(SurfaceBlock::kSide, [&](Int3 at) {
    const int64_t place = place_of(at - kOnes);
    block.levels[SurfaceBlock::levelIndex(at - kOnes)] =
        SurfaceBlock::levelOf(place >= 0 ? table.voxels[place] : 0, rule);
  });
  __syncthreads();

  const Int3 cell = voxelInBlock(static_cast<int>(threadIdx.x));
  const bool is_crossed = block.isCrossed(cell) != 0 && !block.isLipAt(cell, rule);
  reinterpret_cast<uint32_t*>(block.crossed)[threadIdx.x / kWarpThreads] =
      __ballot_sync(~0U, is_crossed);
  if (__syncthreads_or(is_crossed) == 0) return;

  overCube(SurfaceBlock::kColorSide, [&](Int3 voxel) {
    const int64_t place = table.colors != nullptr ? place_of(voxel) : -1;
    block.colors[SurfaceBlock::colorIndex(voxel)] =
        place >= 0 ? meanColorOf(table.colors[place]) : 0;
  });
  __syncthreads();
  for (unsigned i = threadIdx.x; i < sizeof block / sizeof(uint64_t); i += kThreads)
    reinterpret_cast<uint64_t*>(&order.block)[i] = reinterpret_cast<const uint64_t*>(&block)[i];
  if (threadIdx.x == 0) order.is_crossed = true;
}

}  // namespace

void SurfaceFinder::find(const BlockTable& table, std::span<const PackedKey> keys,
                         const MeshRule& rule, const Stream& stream, const SurfaceTaker& take) {
  if (!orders_) orders_ = makePinned<Order>(kRoundBlocks);
  for (size_t first = 0; first < keys.size(); first += kRoundBlocks) {
    const std::span<Order> orders(orders_.get(), std::min(kRoundBlocks, keys.size() - first));
    for (size_t i = 0; i < orders.size(); ++i) {
      orders[i].key = keys[first + i];
      orders[i].is_crossed = false;
    }
    stream.launch(makeSurfaceBlocks, static_cast<unsigned>(orders.size()), kThreads, table, rule,
                  orders.data());
    stream.wait();
    for (const Order& order : orders) {
      if (order.is_crossed) take(order.key, order.block);
    }
  }
}

}  // namespace tsdf::cuda
