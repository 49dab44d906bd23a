#include "volume/cpu/depth_integrator.h"

#include <utility>

#include "base/parallel.h"
#include "volume/cpu/depth_search.h"
#include "volume/cpu/depth_update.h"

namespace tsdf {
namespace {

/// Orders the blocks by their shard's cube, and within it along a Z-order curve. Blocks that read
/// the same pixels then come soon after one another, from whichever side the camera looks.
uint64_t placeOnCurve(PackedKey key) {
  static_assert(BlockStore::kCubeBits == 3);
  constexpr uint8_t kSpread[] = {0, 1, 8, 9, 64, 65, 72, 73};
  const Int3 block = unpackKey(key);
  const uint32_t in_cube =
      kSpread[block.x & 7] << 2 | kSpread[block.y & 7] << 1 | kSpread[block.z & 7];
  return uint64_t{hashOf(packKey(blockOf(block)))} << 9 | in_cube;
}

}  // namespace

void DepthIntegrator::integrate(std::span<const DepthView> batch, Pass pass, BlockStore& store) {
  // Larger batches gain less than the fresh pages of their prepared pixels cost.
  const size_t most_pixels = std::clamp<size_t>(threadCount(), 4, 8) << 20;
  while (!batch.empty()) {
    size_t count = 0;
    for (size_t pixels = 0;
         count < batch.size() && pixels < most_pixels && batch[count].type == batch[0].type;
         ++count)
      pixels += pixelCount(batch[count]);
    integrateAtOnce(batch.first(count), pass, store);
    batch = batch.subspan(count);
  }
}

void DepthIntegrator::integrateAtOnce(std::span<const DepthView> batch, Pass pass,
                                      BlockStore& store) {
  prepare(batch, pass);
  if (pass == Pass::kCarve) {
    parallelFor(frames_.size(), [&](size_t frame) { makeSensorPixels(frames_[frame].view); });
    markStoredInView(store);
  } else {
    markCandidates(store);
  }

  std::vector<StoredBlock*> work;
  for (size_t shard = 0; shard < BlockStore::kShards; ++shard) {
    for (const uint32_t number : marked_[shard]) work.push_back(&store.shard(shard).blocks[number]);
    marked_[shard].clear();
  }
  update(work, pass, store);
  while (store.isFull()) {
    store.makeRoom();
    work.clear();
    for (size_t shard = 0; shard < BlockStore::kShards; ++shard) {
      for (StoredBlock& block : store.shard(shard).blocks) {
        if (block.frames != 0) work.push_back(&block);
      }
    }
    update(work, pass, store);
  }
}

void DepthIntegrator::update(std::span<StoredBlock* const> work, Pass pass,
                             BlockStore& store) const {
  const size_t grain = std::clamp<size_t>(work.size() / (size_t{32} * threadCount()), 8, 64);
  parallelRanges(work.size(), grain, [&](size_t begin, size_t end) {
    if (!store.isFull())
      updateBlocks(frames_.data(), pass, work.subspan(begin, end - begin), store);
  });
}

void DepthIntegrator::prepare(std::span<const DepthView> batch, Pass pass) {
  const bool colored = pass != Pass::kCarve && std::ranges::any_of(batch, &DepthView::colors);
  const auto words_of = [&](const DepthView& view) {
    return PreparedView::wordsFor(view, colored);
  };
  size_t words = 0;
  for (const DepthView& view : batch) words += words_of(view);
  if (words > words_.size()) words_ = Array<uint32_t>(words);

  frames_.clear();
  uint32_t* unused = words_.data();
  for (const DepthView& view : batch)
    frames_.emplace_back(view, std::exchange(unused, unused + words_of(view)), colored);
}

void DepthIntegrator::markCandidates(BlockStore& store) {
  // With few frames, each is cut into strips, so that every thread has some.
  const size_t strips = divideRoundingUp(size_t{2} * threadCount(), frames_.size());
  const size_t tasks = frames_.size() * strips;
  candidates_.resize(std::max(candidates_.size(), tasks));
  parallelFor(frames_.size(), [&](size_t frame) {
    const DepthView& view = frames_[frame].view;
    // The search follows at once, while the pixels are in the cache.
    makeSensorPixels(view);
    const size_t bands = divideRoundingUp(view.height, kSearchBandRows);
    const auto row_of = [&](size_t strip) {
      return static_cast<int>(strip * bands / strips) * kSearchBandRows;
    };
    parallelFor(strips, [&](size_t strip) {
      ByShard<PackedKey>& found = candidates_[frame * strips + strip];
      for (auto& keys : found) keys.clear();
      findCandidateBlocks(view, row_of(strip), row_of(strip + 1), found);
    });
    frames_[frame].pairWithColors();
  });

  parallelFor(BlockStore::kShards, 2, [&](size_t shard_number) {
    BlockStore::Shard& shard = store.shard(shard_number);
    std::vector<std::pair<uint64_t, uint32_t>> marked;
    for (size_t task = 0; task < tasks; ++task) {
      const uint64_t frame_bit = uint64_t{1} << task / strips;
      for (const PackedKey key : candidates_[task][shard_number]) {
        const uint32_t number = shard.insert(key);
        if (shard.blocks[number].frames == 0) marked.emplace_back(placeOnCurve(key), number);
        shard.blocks[number].frames |= frame_bit;
      }
    }
    std::ranges::sort(marked);
    for (const auto& [place, number] : marked) marked_[shard_number].push_back(number);
  });
}

void DepthIntegrator::markStoredInView(BlockStore& store) {
  std::vector<Frustum> views;
  views.reserve(frames_.size());
  for (const PreparedView& frame : frames_) views.push_back(blocksInView(frame.view));
  parallelFor(BlockStore::kShards, [&](size_t shard) {
    std::vector<StoredBlock>& blocks = store.shard(shard).blocks;
    for (uint32_t number = 0; number < blocks.size(); ++number) {
      StoredBlock& block = blocks[number];
      if (block.voxels == nullptr) continue;
      for (size_t frame = 0; frame < frames_.size(); ++frame) {
        const Float3 centre = blockCentre(frames_[frame].view, unpackKey(block.key));
        block.frames |= static_cast<uint64_t>(views[frame].holds(centre)) << frame;
      }
      if (!hasWeight(block.voxels)) block.frames = 0;
      if (block.frames != 0) marked_[shard].push_back(number);
    }
  });
}

}  // namespace tsdf
