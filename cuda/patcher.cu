#include <algorithm>

#include "cuda/patcher.cuh"
#include "rules/live/patch.h"

namespace tsdf::cuda {
namespace {

constexpr int kPatchThreads = 96;

__device__ const CubeCases kPatchCases = makeCubeCases();

__host__ __device__ uint32_t wordsOf(const Patcher::Order& order) {
  return static_cast<uint32_t>((order.vertices * sizeof(Vertex) +
                                order.triangles * sizeof(PatchTriangle) + sizeof(uint4) - 1) /
                               sizeof(uint4));
}

struct AcrossGroup {
  template <typename Step>
  __device__ void operator()(int count, const Step& step) const {
    for (auto i = static_cast<int>(threadIdx.x); i < count; i += kPatchThreads) step(i);
    __syncthreads();
  }
};

struct PatchOutput {
  uint4* device_words;
  uint4* host_words;
  uint32_t capacity;
  uint32_t* used;
};

/// A group takes one block. It builds the patch in the GPU's memory and then sends it in whole
/// words, since small stores would each cross the bus alone.
__global__ void __launch_bounds__(kPatchThreads)
    makePatches(const __grid_constant__ BlockTable table, BlockKey anchor, MeshRule mesh_rule,
                Patcher::Order* orders, PatchOutput out) {
  __shared__ PatchMaker maker;
  __shared__ Patcher::Order order;
  const AcrossGroup for_each{};
  const MarchingCubes rule = patchRule(&kPatchCases, mesh_rule);
  for_each(1, [&](int) { order = orders[blockIdx.x]; });
  maker.measure(table, order.key, anchor, rule, for_each);
  if (maker.triangleCount() == 0) return;
  for_each(1, [&](int) {
    order.vertices = static_cast<uint16_t>(maker.vertexCount());
    order.triangles = static_cast<uint16_t>(maker.triangleCount());
    order.first_word = atomicAdd(out.used, wordsOf(order));
    orders[blockIdx.x] = order;
  });
  if (order.first_word + wordsOf(order) > out.capacity) return;

  auto* vertices = reinterpret_cast<Vertex*>(out.device_words + order.first_word);
  maker.write(rule, vertices, reinterpret_cast<PatchTriangle*>(vertices + order.vertices),
              for_each);
  for (uint32_t word = order.first_word + threadIdx.x; word < order.first_word + wordsOf(order);
       word += kPatchThreads)
    out.host_words[word] = out.device_words[word];
}

}  // namespace

PinnedArray<uint4>& Patcher::unusedBuffer() {
  for (PinnedArray<uint4>& buffer : buffers_) {
    if (buffer.memory().use_count() <= 1) return buffer;
  }
  buffers_[1] = std::exchange(buffers_[0], {});
  return buffers_[0];
}

MeshPatches Patcher::make(const BlockTable& table, std::span<const PackedKey> keys, BlockKey anchor,
                          const MeshRule& rule, const Stream& stream) {
  const std::span<Order> orders(orders_.reserve(keys.size()), keys.size());
  std::transform(keys.begin(), keys.end(), orders.begin(),
                 [](PackedKey key) { return Order{key, 0, 0, 0}; });
  PinnedArray<uint4>& buffer = unusedBuffer();
  used_words_.reserve(1, stream);
  // The first try says how much memory the patches need. Pinning memory is slow, so it starts with
  // enough for a usual frame's.
  for (size_t needed = (size_t{4} << 20) / sizeof(uint4);;) {
    uint4* host_words = buffer.reserve(needed);
    words_.reserve(buffer.size(), stream);
    stream.clear(used_words_.data(), sizeof(uint32_t));
    stream.launch(makePatches, static_cast<unsigned>(keys.size()), kPatchThreads, table, anchor,
                  rule, orders.data(),
                  PatchOutput{words_.data(), host_words, static_cast<uint32_t>(buffer.size()),
                              used_words_.data()});
    stream.wait();
    for (const Order& order : orders)
      needed = std::max<size_t>(needed, order.first_word + wordsOf(order));
    if (needed <= buffer.size()) break;
  }
  MeshPatches result{{}, buffer.memory()};
  result.patches.reserve(orders.size());
  for (const Order& order : orders) {
    const auto* vertices =
        reinterpret_cast<const Vertex*>(buffer.memory().get() + order.first_word);
    result.patches.push_back(
        {{vertices, order.vertices},
         {reinterpret_cast<const PatchTriangle*>(vertices + order.vertices), order.triangles}});
  }
  return result;
}

}  // namespace tsdf::cuda
