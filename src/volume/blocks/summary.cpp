#include "volume/blocks/summary.h"

#include <utility>

#include "base/parallel.h"

namespace tsdf {
namespace {

BlockSummary summarizeBlock(const BlockView& block) {
  BlockSummary summary;
  summary.key = block.key;
  summary.hash = hashBytes(block.voxels, kBlockVoxels * sizeof(Voxel));
  // The weights are signed here, since baseline x86-64 compares signed numbers four at a time.
  int32_t voxels = 0;
  int32_t max_weight = 0;
  for (const Voxel voxel : std::span(block.voxels, kBlockVoxels)) {
    const auto weight = static_cast<int32_t>(weightOf(voxel));
    voxels += static_cast<int32_t>(weight != 0);
    max_weight = std::max(max_weight, weight);
  }
  summary.voxels = voxels;
  summary.max_weight = max_weight;
  if (block.colors == nullptr) return summary;

  summary.color_hash = hashBytes(block.colors, kBlockVoxels * sizeof(ColorVoxel));
  for (const ColorVoxel& color : std::span(block.colors, kBlockVoxels)) {
    summary.max_color_weight = std::max(summary.max_color_weight, color.weight);
  }
  return summary;
}

}  // namespace

Summarizer::Summarizer(const VolumeSettings& settings) : voxel_size_m_(settings.voxel_size_m) {
  for (Hasher* hasher : {&digest_, &color_digest_}) {
    hasher->add(settings.voxel_size_m);
    hasher->add(settings.truncation_m);
  }
}

void Summarizer::add(std::span<const BlockView> blocks) {
  std::vector<BlockSummary> parts(blocks.size());
  parallelFor(blocks.size(), 32, [&](size_t i) { parts[i] = summarizeBlock(blocks[i]); });
  add(parts);
}

void Summarizer::add(std::span<const BlockSummary> blocks) {
  for (const BlockSummary& part : blocks) {
    if (part.voxels == 0) continue;
    const BlockKey key = part.key;
    ++summary_.blocks;
    summary_.voxels += part.voxels;
    summary_.max_weight = std::max(summary_.max_weight, part.max_weight);
    summary_.bounds.takeBlock(key, voxel_size_m_);
    digest_.add(key);
    digest_.add(part.hash);
    if (part.max_color_weight == 0) continue;
    ++summary_.colored_blocks;
    summary_.max_color_weight = std::max(summary_.max_color_weight, part.max_color_weight);
    color_digest_.add(key);
    color_digest_.add(part.color_hash);
  }
}

VolumeSummary Summarizer::result() const {
  VolumeSummary summary = summary_;
  summary.digest = digest_.result();
  summary.color_digest = color_digest_.result();
  return summary;
}

std::unique_ptr<BlockStream> SummarizedSource::blocks() {
  return streamFrom([this, stream = blocks_(), position = uint64_t{0}]() mutable {
    BlockChunk chunk = stream->next();
    position += chunk.blocks.size();
    if (!summary_ && chunk.blocks.empty()) summary_ = summarizer_.result();
    if (!summary_ && position > blocks_added_)
      summarizer_.add(
          std::span(chunk.blocks).last(position - std::exchange(blocks_added_, position)));
    return chunk;
  });
}

const VolumeSummary& SummarizedSource::summary() {
  for (const auto stream = summary_ ? nullptr : blocks(); !summary_;) stream->next();
  return *summary_;
}

uint64_t heaviestWeight(std::span<const BlockView> blocks) {
  std::vector<uint64_t> weights(blocks.size());
  parallelFor(blocks.size(), 32, [&](size_t at) {
    const BlockView& block = blocks[at];
    uint32_t weight = 0;
    uint32_t color_weight = 0;
    for (int i = 0; i < kBlockVoxels; ++i) weight = std::max(weight, weightOf(block.voxels[i]));
    for (int i = 0; i < kBlockVoxels && block.colors != nullptr; ++i) {
      color_weight = std::max(color_weight, block.colors[i].weight);
    }
    weights[at] = std::max<uint64_t>(weight, uint64_t{color_weight} * kWeightPerColorWeight);
  });
  return std::ranges::max(weights);
}

VolumeSummary summarize(BlockStream& blocks, const VolumeSettings& settings) {
  Summarizer summarizer(settings);
  for (BlockChunk chunk; !(chunk = blocks.next()).blocks.empty(); chunk = {}) {
    summarizer.add(chunk.blocks);
  }
  return summarizer.result();
}

}  // namespace tsdf
