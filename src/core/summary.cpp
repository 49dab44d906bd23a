#include "core/summary.h"

#include "base/parallel.h"

namespace tsdf {
namespace {

struct BlockSummary {
  uint32_t voxels = 0;
  uint32_t max_weight = 0;
  uint32_t max_color_weight = 0;
  Hash hash;
  Hash color_hash;
};

BlockSummary summarizeBlock(const BlockView& block) {
  BlockSummary summary;
  summary.hash = hashBytes(block.voxels, kBlockVoxels * sizeof(Voxel));
  // Signed, since baseline x86-64 compares those four at a time.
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

Summarizer::Summarizer(const VolumeSettings& settings)
    : block_size_m_(settings.voxel_size_m * kBlockSide) {
  for (Hasher* hasher : {&digest_, &color_digest_}) {
    hasher->add(settings.voxel_size_m);
    hasher->add(settings.truncation_m);
  }
}

void Summarizer::add(std::span<const BlockView> blocks) {
  std::vector<BlockSummary> parts(blocks.size());
  parallelFor(blocks.size(), 32, [&](size_t i) { parts[i] = summarizeBlock(blocks[i]); });
  for (size_t i = 0; i < blocks.size(); ++i) {
    const BlockSummary& part = parts[i];
    const BlockKey key = blocks[i].key;
    ++summary_.blocks;
    summary_.voxels += part.voxels;
    summary_.max_weight = std::max(summary_.max_weight, part.max_weight);
    summary_.bounds.take(key.as<double>() * block_size_m_);
    summary_.bounds.take((key.as<double>() + Double3{1, 1, 1}) * block_size_m_);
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

VolumeSummary summarize(BlockStream& blocks, const VolumeSettings& settings) {
  Summarizer summarizer(settings);
  for (BlockChunk chunk; !(chunk = blocks.next()).blocks.empty(); chunk = {}) {
    summarizer.add(chunk.blocks);
  }
  return summarizer.result();
}

}  // namespace tsdf
