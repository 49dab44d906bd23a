#include "volume/cpu/depth_integrator.h"

#include "base/parallel.h"
#include "volume/cpu/depth_search.h"
#include "volume/cpu/depth_update.h"

namespace tsdf {

void DepthIntegrator::integrate(std::span<const DepthView> batch, Pass pass, BlockStore& store) {
  // This bounds the memory of the sensor rule's pixels. Larger batches are no quicker.
  constexpr size_t kMostPixels = size_t{1} << 23;
  while (!batch.empty()) {
    size_t count = 0;
    for (size_t pixels = 0; count < batch.size() && pixels < kMostPixels; ++count)
      pixels += batch[count].by_sensor ? pixelCount(batch[count]) : 0;
    integrateAtOnce(batch.first(count), pass, store);
    batch = batch.subspan(count);
  }
}

void DepthIntegrator::integrateAtOnce(std::span<const DepthView> batch, Pass pass,
                                      BlockStore& store) {
  prepare(batch);
  if (pass == Pass::kCarve) {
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
  const size_t grain = std::clamp<size_t>(work.size() / (size_t{32} * threadCount()), 2, 32);
  parallelFor(work.size(), grain, [&](size_t i) {
    if (store.isFull()) return;
    updateBlock(frames_.data(), pass, *work[i], store);
    work[i]->frames = 0;
  });
}

void DepthIntegrator::prepare(std::span<const DepthView> batch) {
  frames_.clear();
  for (const DepthView& view : batch) frames_.emplace_back(view);
  if (!batch.front().by_sensor) return;

  sensor_pixels_.resize(std::max(sensor_pixels_.size(), batch.size()));
  parallelFor(batch.size(), [&](size_t frame) {
    DepthView& view = frames_[frame].view;
    sensor_pixels_[frame].resize(pixelCount(view));
    view.sensor.pixels = sensor_pixels_[frame].data();
    makeSensorPixels(view);
  });
}

void DepthIntegrator::markCandidates(BlockStore& store) {
  // With few frames, each is cut into strips, so that every thread has some.
  const size_t strips = divideRoundingUp(size_t{2} * threadCount(), frames_.size());
  const size_t tasks = frames_.size() * strips;
  candidates_.resize(std::max(candidates_.size(), tasks));
  parallelFor(tasks, [&](size_t task) {
    const DepthView& view = frames_[task / strips].view;
    const size_t bands = divideRoundingUp(view.height, kSearchBandRows);
    const auto row_of = [&](size_t strip) {
      return static_cast<int>(strip * bands / strips) * kSearchBandRows;
    };
    for (auto& keys : candidates_[task]) keys.clear();
    findCandidateBlocks(view, row_of(task % strips), row_of(task % strips + 1), candidates_[task]);
  });

  parallelFor(BlockStore::kShards, 2, [&](size_t shard_number) {
    BlockStore::Shard& shard = store.shard(shard_number);
    std::vector<uint32_t> marked = std::move(marked_[shard_number]);
    for (size_t task = 0; task < tasks; ++task) {
      const uint64_t frame_bit = uint64_t{1} << task / strips;
      for (const PackedKey key : candidates_[task][shard_number]) {
        const uint32_t number = shard.insert(key);
        if (shard.blocks[number].frames == 0) marked.push_back(number);
        shard.blocks[number].frames |= frame_bit;
      }
    }
    // Neighbours read the same pixels, so they go one after another.
    std::ranges::sort(marked, {}, [&](uint32_t number) { return shard.blocks[number].key; });
    marked_[shard_number] = std::move(marked);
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
