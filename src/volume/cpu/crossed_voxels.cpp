#include "volume/cpu/crossed_voxels.h"

#include <algorithm>
#include <atomic>

#include "base/parallel.h"
#include "rules/scans/scan_samples.h"

namespace tsdf {

CrossedVoxels::Marks::Slices& CrossedVoxels::Marks::at(PackedKey key) {
  const uint32_t number = index.insert(key);
  if (number < keys.size()) return blocks[number];
  keys.push_back(key);
  return blocks.emplace_back();
}

void CrossedVoxels::Marks::markRay(const ScanView& view, const Surfel& surfel,
                                   const BlockStore* store) {
  BlockKey block{kKeyReach, 0, 0};
  Slices elsewhere{};
  Slices* slices = &elsewhere;
  forEachFreeVoxel(view, surfel, [&](Int3 voxel) {
    if (!(blockOf(voxel) == block)) {
      block = blockOf(voxel);
      slices = store == nullptr || store->find(packKey(block)) != nullptr ? &at(packKey(block))
                                                                          : &elsewhere;
    }
    (*slices)[voxel.z & 7] |= uint64_t{1} << indexInBlock(voxel) % kSliceVoxels;
  });
}

void CrossedVoxels::Marks::shield(const ScanView& view, const Surfel& surfel) {
  forEachShieldedBlock(view, surfel, [&](BlockKey block, int first_z, int last_z, uint64_t voxels) {
    const uint32_t number = index.find(packKey(block));
    for (int z = first_z; z <= last_z && number != KeyIndex::kAbsent; ++z) {
      const std::atomic_ref<uint64_t> slice(blocks[number][z]);
      if ((slice.load(std::memory_order_relaxed) & voxels) != 0)
        slice.fetch_and(~voxels, std::memory_order_relaxed);
    }
  });
}

void CrossedVoxels::apply(const ScanView& view, std::span<const Surfel> surfels, Pass pass,
                          BlockStore& store) {
  constexpr size_t kTaskSurfels = 256;
  marks_.resize(threadCount());
  std::atomic<size_t> next = 0;
  parallelFor(marks_.size(), [&](size_t worker) {
    Marks& marks = marks_[worker];
    marks.index.reset(marks.keys.size());
    marks.keys.clear();
    marks.blocks.clear();
    for (size_t first = 0; (first = next.fetch_add(kTaskSurfels)) < surfels.size();) {
      for (const Surfel& surfel :
           surfels.subspan(first, std::min(kTaskSurfels, surfels.size() - first)))
        marks.markRay(view, surfel, pass == Pass::kAdd ? nullptr : &store);
    }
  });
  for (const Marks& more : std::span(marks_).subspan(1)) {
    for (size_t i = 0; i < more.keys.size(); ++i) {
      Marks::Slices& all = marks_[0].at(more.keys[i]);
      std::ranges::transform(all, more.blocks[i], all.begin(), std::bit_or());
    }
  }
  parallelFor(surfels.size(), kTaskSurfels, [&](size_t i) { marks_[0].shield(view, surfels[i]); });
  addTo(store, pass);
}

void CrossedVoxels::addTo(BlockStore& store, Pass pass) const {
  const Marks& marks = marks_[0];
  const Voxel added = pass == Pass::kRemove ? 0 - kFreeSpace : kFreeSpace;
  store.changeEach(marks.keys, [&](size_t i, StoredBlock& block) {
    if (marks.blocks[i] == Marks::Slices{}) return;
    if (pass == Pass::kCarve && (block.voxels == nullptr || !hasWeight(block.voxels))) return;
    Voxel* voxels = store.voxelsOf(block);
    for (const uint64_t slice : marks.blocks[i]) {
      for (uint64_t left = slice; left != 0; left &= left - 1) voxels[lowestBit(left)] += added;
      voxels += kSliceVoxels;
    }
  });
}

}  // namespace tsdf
