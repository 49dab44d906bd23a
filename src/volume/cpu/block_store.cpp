#include "volume/cpu/block_store.h"

#include <atomic>
#include <utility>

#include "base/array.h"
#include "base/parallel.h"
#include "volume/blocks/stream_adapters.h"

namespace tsdf {
namespace {

template <typename Cell>
void addCells(const Cell* added, Cell* sums) {
  for (int i = 0; i < kBlockVoxels; ++i) sums[i] = sums[i] + added[i];
}

}  // namespace

BlockStore::BlockStore(size_t expected_blocks) {
  for (Shard& shard : shards_) shard.index_.reset(expected_blocks / kShards);
}

void* BlockStore::allocate(size_t bytes) {
  static std::atomic<size_t> threads_seen = 0;
  thread_local const size_t thread_number = threads_seen++;
  Arena& arena = arenas_[thread_number % arenas_.size()];
  const std::scoped_lock lock(arena.mutex);
  if (arena.unused_bytes < bytes) {
    arena.slabs.push_back(makePages(kSlabBytes));
    arena.unused_bytes = kSlabBytes;
    // A read before the first write would map the shared zero page, and the write would split it.
    *arena.slabs.back() = std::byte{};
    // The store is full only beyond two slabs a thread: with fewer, spilling would gain nothing.
    const size_t slabs = ++slab_count_;
    if (limit_.free_bytes && slabs > reserved_slabs_ + size_t{2} * threadCount() &&
        limit_.free_bytes(slabs * kSlabBytes) < kSlabBytes)
      full_ = true;
  }
  arena.unused_bytes -= bytes;
  return arena.slabs.back().get() + (kSlabBytes - arena.unused_bytes - bytes);
}

template <typename Cell>
Cell* BlockStore::allocateCells() {
  FreeList& list = freeListOf<Cell>();
  const ptrdiff_t place = list.count.load(std::memory_order_relaxed) > 0 ? --list.count : -1;
  return static_cast<Cell*>(place >= 0 ? list.pieces[place]
                                       : allocate(kBlockVoxels * sizeof(Cell)));
}

Voxel* BlockStore::voxelsOf(StoredBlock& block) {
  block.batch = batch_;
  if (block.voxels == nullptr) block.voxels = allocateCells<Voxel>();
  return block.voxels;
}

ColorVoxel* BlockStore::colorsOf(StoredBlock& block) {
  if (block.colors == nullptr) block.colors = allocateCells<ColorVoxel>();
  return block.colors;
}

const StoredBlock* BlockStore::find(PackedKey key) const {
  const Shard& shard = shards_[shardOf(key)];
  const uint32_t number = shard.find(key);
  return number != KeyIndex::kAbsent && shard.blocks[number].voxels != nullptr
             ? &shard.blocks[number]
             : nullptr;
}

bool BlockStore::isEmpty() const {
  return std::ranges::none_of(shards_, [](const Shard& shard) {
    return std::ranges::any_of(shard.blocks, &StoredBlock::voxels);
  });
}

std::vector<PackedKey> BlockStore::changedSince(uint64_t batch) const {
  std::vector<PackedKey> changed;
  for (const Shard& shard : shards_) {
    for (const StoredBlock& block : shard.blocks) {
      if (block.batch >= batch && block.voxels != nullptr) changed.push_back(block.key);
    }
  }
  return changed;
}

std::vector<PackedKey> BlockStore::forget(const ForgetRule& rule, uint64_t first_batch) {
  beginBatch();
  ByShard<PackedKey> emptied;
  parallelFor(kShards, [&](size_t shard) {
    for (StoredBlock& block : shards_[shard].blocks) {
      const BlockKey key = unpackKey(block.key);
      if (block.batch < first_batch || block.voxels == nullptr || rule.spares(key)) continue;
      bool has_changed = false;
      for (int i = 0; i < kBlockVoxels; ++i)
        has_changed |= rule.apply(key, i, block.voxels, block.colors);
      if (has_changed) block.batch = batch_;
      if (!hasWeight(block.voxels)) emptied[shard].push_back(block.key);
    }
  });
  std::vector<PackedKey> keys;
  for (const auto& some : emptied) keys.insert(keys.end(), some.begin(), some.end());
  return keys;
}

void BlockStore::changeEach(std::span<const PackedKey> keys,
                            const std::function<void(size_t, StoredBlock&)>& change) {
  // The store may pass its limit by what one round adds, so the rounds are kept small.
  const size_t round = size_t{128} * threadCount();
  for (size_t first = 0; first < keys.size(); first += round) {
    // The keys are inserted on one thread, since they cost little beside kilobytes of sums.
    std::vector<std::pair<Shard*, uint32_t>> places;
    for (const PackedKey key : keys.subspan(first, std::min(round, keys.size() - first))) {
      Shard& shard = shards_[shardOf(key)];
      places.emplace_back(&shard, shard.insert(key));
    }
    parallelFor(places.size(), 16,
                [&](size_t i) { change(first + i, places[i].first->blocks[places[i].second]); });
    if (isFull()) makeRoom();
  }
}

void BlockStore::add(std::span<const BlockView> blocks, BlockKey anchor) {
  std::vector<PackedKey> keys;
  keys.reserve(blocks.size());
  for (const BlockView& block : blocks) keys.push_back(packKey(block.key - anchor));
  changeEach(keys, [&](size_t i, StoredBlock& stored) {
    addCells(blocks[i].voxels, voxelsOf(stored));
    if (hasWeight(blocks[i].colors)) addCells(blocks[i].colors, colorsOf(stored));
  });
}

void BlockStore::clear() {
  for (Shard& shard : shards_) shard = Shard();
  for (Arena& arena : arenas_) {
    arena.slabs.clear();
    arena.unused_bytes = 0;
  }
  for (FreeList& list : free_lists_) list.count = 0;
  slab_count_ = 0;
  reserved_slabs_ = 0;
  full_ = false;
}

std::unique_ptr<BlockStream> BlockStore::streamBefore(uint64_t batch, BlockKey anchor) const {
  ByShard<BlockView> filled;
  parallelFor(kShards, [&](size_t shard) {
    for (const StoredBlock& block : shards_[shard].blocks) {
      if (block.batch < batch && block.voxels != nullptr && hasWeight(block.voxels))
        filled[shard].push_back({anchor + unpackKey(block.key), block.voxels, block.colors});
    }
  });
  std::vector<BlockView> views;
  for (const auto& blocks : filled) views.insert(views.end(), blocks.begin(), blocks.end());
  std::ranges::sort(views, std::less(), &BlockView::key);
  return streamOfViews(std::move(views));
}

}  // namespace tsdf
