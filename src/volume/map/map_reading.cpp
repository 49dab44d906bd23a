// The part of Map that answers questions about the sum.

#include <set>

#include "base/parallel.h"
#include "volume/blocks/stream_adapters.h"
#include "volume/cpu/cpu_backend.h"
#include "volume/frames/array_checks.h"
#include "volume/frames/content_hash.h"
#include "volume/map/map.h"

namespace tsdf {
namespace {

struct HostBlocks {
  const Backend& backend;

  [[nodiscard]] const Voxel* voxelsOf(PackedKey key) const { return backend.hostVoxels(key); }
};

/// Samples a volume that has spilled. The points are sorted by their blocks and taken in groups,
/// and each group reads only the blocks that it needs.
void sampleByKeys(const SparseVolume& volume, const SampleGrid& grid, const SampleBatch& batch) {
  constexpr size_t kGroupBlocks = 1024;
  std::vector<std::pair<BlockKey, size_t>> points;
  for (size_t i = 0; i < batch.count; ++i) {
    Int3 cell{};
    Float3 place{};
    batch.samples[i] = unobservedSample();
    if (placeInGrid(grid, batch.pointAt(i), cell, place))
      points.emplace_back(grid.anchor + blockOf(cell), i);
  }
  std::sort(points.begin(), points.end());

  for (size_t first = 0, end = 0; first < points.size(); first = end) {
    std::set<BlockKey> needed;
    for (; end < points.size(); ++end) {
      if (end > first && points[end].first == points[end - 1].first) continue;
      if (needed.size() >= kGroupBlocks) break;
      for (int corner = 0; corner < 8; ++corner)
        needed.insert(points[end].first + cornerOfCell(corner));
    }
    const BlockKeys keys(needed.begin(), needed.end());
    const std::unique_ptr<BlockStream> blocks = volume.blocks(&keys);
    const std::unique_ptr<Backend> group = makeCpuBackend({});
    for (BlockChunk chunk; !(chunk = blocks->next()).blocks.empty(); chunk = {}) {
      for (BlockView& block : chunk.blocks) block.colors = nullptr;
      group->add(chunk.blocks, grid.anchor);
    }
    parallelFor(end - first, 2048, [&](size_t at) {
      const size_t i = points[first + at].second;
      batch.samples[i] = sampleField(grid, HostBlocks{*group}, batch.pointAt(i));
    });
  }
}

}  // namespace

bool Map::isEmpty() const {
  const auto is_empty = [](const BlockSource& blocks) { return blocks()->next().blocks.empty(); };
  return sums().isEmpty() && std::ranges::all_of(included_, is_empty);
}

std::unique_ptr<BlockStream> Map::blocks() const {
  std::vector<std::unique_ptr<BlockStream>> parts;
  if (included_.empty() || !sums().isEmpty()) parts.push_back(sums().blocks());
  for (const BlockSource& blocks : included_) parts.push_back(blocks());
  if (!begin_pass_) return sumOfBlocks(std::move(parts));
  const uint64_t total = sums().backend().changedSince(0).size() +
                         (runs_->empty() ? 0 : runs_->countBlocks()) + included_blocks_;
  return counted(sumOfBlocks(std::move(parts)), begin_pass_(total));
}

SummarizedSource& Map::summarized() {
  return summarized_ ? *summarized_ : summarized_.emplace([this] { return blocks(); }, settings_);
}

const VolumeSummary& Map::summary() {
  if (!summarized().hasSummary() && gpu() != nullptr && included_.empty() && !hasSpilled()) {
    Summarizer summarizer(settings_);
    gpu()->summarize(longHashRule(), sums().anchor().value_or(BlockKey{}),
                     [&](std::span<const BlockSummary> blocks) { summarizer.add(blocks); });
    summarized().setSummary(summarizer.result());
  }
  return summarized().summary();
}

Bounds Map::boundsWithin(const std::optional<Bounds>& crop) {
  const Bounds& all = summary().bounds;
  if (!crop) return all;
  return {greaterEach(all.min_m, crop->min_m), lesserEach(all.max_m, crop->max_m)};
}

void Map::save(const Path& path) {
  summarized().setSummary(writeVolume(path, header(), *blocks()));
}

StreamedMesh Map::mesh(double min_weight, const std::optional<Bounds>& crop, Crumbs crumbs) {
  const MeshRule rule = surfaceRule(header(), min_weight, crumbs);
  if (included_.empty() && !crop) {
    // The other half is left for edits to the mesh.
    const PendingMesh whole = sums().mesh(min_weight, memory().freeBytes() / 2, crumbs);
    if (whole) return StreamedMesh(whole(), rule);
  }
  spillBeforeReading();
  BlockSource source = [this] { return summarized().blocks(); };
  if (crop) source = croppedTo(*crop, settings_.voxel_size_m, std::move(source));
  return {std::move(source), rule, memory().freeBytes()};
}

SampleGrid Map::sampleGrid() const {
  return SampleGrid::of(settings_.voxel_size_m, settings_.truncation_m,
                        sums().centre().value_or(BlockKey{}));
}

void Map::checkArrays(const PointBatch& points, const void* answers, size_t answer_bytes,
                      const Memory& memory) {
  checkedArray(points.points_m, {points.count, points.pointBytes(), points.pointBytes() / 3},
               memory, gpu(), "points_m");
  checkedArray(answers, {points.count, answer_bytes, alignof(float)}, memory, gpu(), "samples");
  if (!memory.on_device) return;
  requireOnGpu();
  gpu()->waitFor(memory.stream);
}

void Map::query(const SampleBatch& batch, const Memory& memory) {
  checkArrays(batch, batch.samples, sizeof(Sample), memory);
  const bool has_spilled = loaded().hasSpilled();
  const SampleGrid grid = sampleGrid();
  if (has_spilled) {
    sampleByKeys(sums(), grid, batch);
  } else if (gpu() != nullptr) {
    gpu()->sample(grid, batch, memory.on_device);
  } else {
    const HostBlocks blocks{sums().backend()};
    parallelFor(batch.count, 2048,
                [&](size_t i) { batch.samples[i] = sampleField(grid, blocks, batch.pointAt(i)); });
  }
}

DeviceView Map::deviceView() {
  requireOnGpu();
  return gpu()->view(sampleGrid());
}

void Map::requireOnGpu() {
  if (gpu() == nullptr) {
    throw InputError(
        "the volume is on the CPU, where no kernel can read it. Make it with the CUDA back end.");
  }
  loaded().reload();
  if (!hasSpilled()) return;
  throw ResourceError(
      Message("the volume does not all fit on the GPU, so kernels cannot read it there. Raise "
              "{gpu-memory}, free some of the GPU, or query points in host memory."));
}

}  // namespace tsdf
