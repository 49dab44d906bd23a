#pragma once

#include <limits>
#include <span>

#include "backend/block_stream.h"
#include "core/hash.h"
#include "tsdf/settings.h"

namespace tsdf {

/// A box that is empty until it takes a point.
struct Bounds {
  static constexpr double kFar = std::numeric_limits<double>::infinity();
  Double3 min_m{kFar, kFar, kFar};
  Double3 max_m{-kFar, -kFar, -kFar};

  void take(Double3 point_m) {
    min_m = lesserEach(min_m, point_m);
    max_m = greaterEach(max_m, point_m);
  }
  [[nodiscard]] bool empty() const { return min_m.x > max_m.x; }
  [[nodiscard]] bool holds(Double3 point_m) const {
    return lesserEach(min_m, point_m) == min_m && greaterEach(max_m, point_m) == max_m;
  }
  [[nodiscard]] Double3 centre() const { return (min_m + max_m) * 0.5; }
  [[nodiscard]] Double3 size() const { return max_m - min_m; }
};

struct VolumeSummary {
  uint64_t blocks = 0;
  uint64_t voxels = 0;  ///< Those with weight.
  uint64_t colored_blocks = 0;
  uint32_t max_weight = 0;
  uint32_t max_color_weight = 0;
  Bounds bounds;  ///< Of the blocks.
  Hash digest;
  Hash color_digest;
};

/// Counts and hashes blocks as they pass. docs/volume-format.md defines the digests.
class Summarizer {
 public:
  explicit Summarizer(const VolumeSettings& settings);

  void add(std::span<const BlockView> blocks);
  [[nodiscard]] VolumeSummary result() const;

 private:
  double block_size_m_;
  VolumeSummary summary_;
  Hasher digest_;
  Hasher color_digest_;
};

/// Passes a stream on, and summarises it on the way.
class SummarizedStream final : public BlockStream {
 public:
  SummarizedStream(std::unique_ptr<BlockStream> blocks, const VolumeSettings& settings)
      : blocks_(std::move(blocks)), summarizer_(settings) {}

  BlockChunk next() override {
    BlockChunk chunk = blocks_->next();
    summarizer_.add(chunk.blocks);
    return chunk;
  }
  /// Of the blocks so far.
  [[nodiscard]] VolumeSummary summary() const { return summarizer_.result(); }

 private:
  std::unique_ptr<BlockStream> blocks_;
  Summarizer summarizer_;
};

VolumeSummary summarize(BlockStream& blocks, const VolumeSettings& settings);

}  // namespace tsdf
