#include <algorithm>
#include <bit>

#include "cuda/block_table.cuh"

namespace tsdf::cuda {
namespace {

/// Searches leave slots that never get a block, and probes stay short in a sparse table.
constexpr size_t kSlotsPerBlock = 4;

__global__ void reportAndReset(Counters* counters, Counters* report) {
  *report = *counters;
  *counters = {counters->used_slots, counters->blocks, 0, 0, 0, 0};
}

struct ReinsertBlock {
  BlockTable table;

  __device__ void operator()(size_t block) const {
    Slot* slot = table.insert(table.block_keys[block]);
    if (slot != nullptr) slot->block_plus_1 = static_cast<uint32_t>(block) + 1;
  }
};

/// The first `kept` elements stay, and the rest are zero.
template <typename T>
void growZeroed(DeviceArray<T>& array, size_t kept, size_t size, const Stream& stream) {
  DeviceArray<T> grown(size, stream);
  stream.copy(grown.data(), array.data(), kept * sizeof(T));
  stream.clear(grown.data() + kept, (size - kept) * sizeof(T));
  array = grown;
}

}  // namespace

DeviceBlocks::DeviceBlocks(size_t initial_blocks, const Stream& stream)
    : stream_(stream),
      counters_(DeviceArray<Counters>::zeros(1, stream)),
      last_batch_(makePinned<Counters>(1)) {
  growPool(initial_blocks);
  rebuildTable(std::bit_ceil(initial_blocks * kSlotsPerBlock));
}

BlockTable DeviceBlocks::table() const {
  return {slots_.data(),        static_cast<uint32_t>(slots_.size() - 1),
          marked_slots_.data(), counters_.data(),
          block_keys_.data(),   voxels_.data(),
          colors_.data(),       static_cast<uint32_t>(block_keys_.size() - size_)};
}

void DeviceBlocks::addColorLayer() {
  if (colors_.size() == 0) colors_ = DeviceArray<ColorVoxel>::zeros(voxels_.size(), stream_);
}

void DeviceBlocks::clear() {
  stream_.clear(voxels_.data(), voxels_.size() * sizeof(Voxel));
  stream_.clear(colors_.data(), colors_.size() * sizeof(ColorVoxel));
  stream_.clear(counters_.data(), sizeof(Counters));
  size_ = 0;
  rebuildTable(slots_.size());
  stream_.wait();
}

void DeviceBlocks::closeBatch() const {
  stream_.launch(reportAndReset, 1, 1, counters_.data(), last_batch_.get());
}

bool DeviceBlocks::settle() {
  stream_.wait();
  const Counters batch = *last_batch_;
  const bool fitted = table().fits(batch);
  size_ = batch.blocks;
  const size_t needed_blocks = size_t{size_} + (fitted ? 0 : batch.wanted_blocks);
  if (needed_blocks > block_keys_.size()) {
    growPool(std::max(2 * block_keys_.size(), needed_blocks + needed_blocks / 2));
  }
  // A rebuild also drops the marks of a batch that did not fit.
  const bool crowded = batch.table_full != 0 || 2 * size_t{batch.used_slots} > slots_.size();
  if (crowded || !fitted) rebuildTable(slots_.size() * (crowded ? 4 : 1));
  return fitted;
}

void DeviceBlocks::growPool(size_t blocks) {
  const size_t kept_voxels = size_t{size_} * kBlockVoxels;
  growZeroed(voxels_, kept_voxels, blocks * kBlockVoxels, stream_);
  if (colors_.size() > 0) growZeroed(colors_, kept_voxels, blocks * kBlockVoxels, stream_);
  growZeroed(block_keys_, size_, blocks, stream_);
}

void DeviceBlocks::rebuildTable(size_t slots) {
  marked_slots_.reserve(slots, stream_);
  slots_ = DeviceArray<Slot>::zeros(slots, stream_);
  stream_.clear(&counters_.data()->used_slots, sizeof(uint32_t));
  stream_.forEach(size_, ReinsertBlock{table()});
}

}  // namespace tsdf::cuda
