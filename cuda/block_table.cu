#include <algorithm>
#include <array>
#include <bit>

#include "cuda/block_table.cuh"

namespace tsdf::cuda {
namespace {

/// A thread takes one of the counters.
__global__ void reportAndReset(Counters* counters, uint32_t number, BatchReport* report) {
  awaitEarlierKernel();
  uint32_t& counter = reinterpret_cast<uint32_t*>(counters)[threadIdx.x];
  report->words[threadIdx.x] = uint64_t{number} << 32 | counter;
  if (threadIdx.x * sizeof(uint32_t) >= offsetof(Counters, marked)) counter = 0;
}

Counters awaitReport(const BatchReport& report, uint32_t number, const Stream& stream) {
  stream.waitUntil([&] {
    return std::ranges::all_of(report.words, [&](uint64_t word) { return word >> 32 == number; });
  });
  std::array<uint32_t, BatchReport::kWords> counters{};
  for (int i = 0; i < BatchReport::kWords; ++i)
    counters[i] = static_cast<uint32_t>(report.words[i]);
  return std::bit_cast<Counters>(counters);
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
      last_batch_(makePinned<BatchReport>(1)) {
  for (volatile uint64_t& word : last_batch_->words) word = 0;
  growPool(initial_blocks, false);
  rebuildTable(slotsFor(initial_blocks));
}

// Searches leave slots that never get a block, and probes stay short in a sparse table.
size_t DeviceBlocks::slotsFor(size_t blocks) { return std::bit_ceil(4 * blocks); }

BlockTable DeviceBlocks::table(Pass pass) const {
  return {slots_.data(),
          static_cast<uint32_t>(slots_.size() - 1),
          pass == Pass::kRemove,
          marked_slots_.data(),
          counters_.data(),
          block_keys_.data(),
          voxels_.as<Voxel>(),
          colors_.as<ColorVoxel>(),
          static_cast<uint32_t>(capacity() - size_),
          batch_,
          block_batches_.data()};
}

void DeviceBlocks::keepFirst(uint32_t blocks, size_t end) {
  const size_t kept_voxels = size_t{blocks} * kBlockVoxels;
  const size_t dropped_voxels = (end - blocks) * kBlockVoxels;
  stream_.clear(voxels_.as<Voxel>() + kept_voxels, dropped_voxels * sizeof(Voxel));
  if (!colors_.empty())
    stream_.clear(colors_.as<ColorVoxel>() + kept_voxels, dropped_voxels * sizeof(ColorVoxel));
  const Counters counters{0, blocks, 0, 0, 0, 0};
  stream_.copy(counters_.data(), &counters, sizeof counters);
  size_ = blocks;
  rebuildTable(slots_.size());
  stream_.wait();
}

void DeviceBlocks::closeBatch() {
  stream_.launchEarly(reportAndReset, 1, BatchReport::kWords, counters_.data(), ++reports_,
                      last_batch_.get());
}

bool DeviceBlocks::finishBatch(size_t* frames) {
  const Counters batch = awaitReport(*last_batch_, reports_, stream_);
  const bool fitted = table().fits(batch);
  size_ = batch.blocks;
  ++batch_;
  if (!fitted) makeRoom(batch, frames);
  // A rebuild drops the slots that have no block, and the marks of a batch that did not fit.
  if (!fitted || 2 * size_t{batch.used_slots} > slots_.size())
    rebuildTable(std::max(slots_.size(), slotsFor(capacity())));
  return fitted;
}

void DeviceBlocks::growPool(size_t blocks, bool colored) {
  voxels_.growTo(blocks * kBlockVoxels * sizeof(Voxel));
  if (colored) colors_.growTo(blocks * kBlockVoxels * sizeof(ColorVoxel));
  if (blocks == capacity()) return;
  growZeroed(block_keys_, size_, blocks, stream_);
  growZeroed(block_batches_, size_, blocks, stream_);
}

void DeviceBlocks::rebuildTable(size_t slots) {
  marked_slots_.reserve(slots, stream_);
  slots_.reserve(slots, stream_);
  stream_.clear(slots_.data(), slots * sizeof(Slot));
  stream_.clear(&counters_.data()->used_slots, sizeof(uint32_t));
  stream_.forEach(size_, ReinsertBlock{table()});
}

}  // namespace tsdf::cuda
