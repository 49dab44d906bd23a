#pragma once

#include <limits>
#include <optional>
#include <span>

#include "base/hash.h"
#include "rules/backend/block_stream.h"
#include "rules/backend/device_access.h"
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
  void takeBlock(BlockKey key, double voxel_size_m) {
    take(key.as<double>() * (voxel_size_m * kBlockSide));
    take((key.as<double>() + Double3{1, 1, 1}) * (voxel_size_m * kBlockSide));
  }
  [[nodiscard]] Bounds widened(double margin_m) const {
    const Double3 margin{margin_m, margin_m, margin_m};
    return {min_m - margin, max_m + margin};
  }
  [[nodiscard]] bool meets(const Bounds& other) const {
    const Double3 low = greaterEach(min_m, other.min_m);
    return lesserEach(low, lesserEach(max_m, other.max_m)) == low;
  }
  [[nodiscard]] bool empty() const { return min_m.x > max_m.x; }
  [[nodiscard]] bool holds(Double3 point_m) const {
    return lesserEach(min_m, point_m) == min_m && greaterEach(max_m, point_m) == max_m;
  }
  [[nodiscard]] Double3 centre() const { return (min_m + max_m) * 0.5; }
  [[nodiscard]] Double3 size() const { return max_m - min_m; }
};

template <typename T>
std::array<T, 3> arrayOf(Vec3<T> vector) {
  return {vector.x, vector.y, vector.z};
}

template <typename T>
Vec3<T> vectorOf(const std::array<T, 3>& array) {
  return {array[0], array[1], array[2]};
}

inline std::optional<Bounds> boundsOf(const std::optional<Region>& box) {
  return box ? std::optional(Bounds{vectorOf(box->min_m), vectorOf(box->max_m)}) : std::nullopt;
}

struct VolumeSummary {
  uint64_t blocks = 0;
  uint64_t voxels = 0;  ///< The voxels that have weight.
  uint64_t colored_blocks = 0;
  uint32_t max_weight = 0;
  uint32_t max_color_weight = 0;
  Bounds bounds;  ///< The box around the blocks.
  Hash digest;
  Hash color_digest;
};

/// Counts and hashes blocks as they pass. docs/volume-format.md defines the digests.
class Summarizer {
 public:
  explicit Summarizer(const VolumeSettings& settings);

  void add(std::span<const BlockView> blocks);
  void add(std::span<const BlockSummary> blocks);
  [[nodiscard]] VolumeSummary result() const;

 private:
  double voxel_size_m_;
  VolumeSummary summary_;
  Hasher digest_;
  Hasher color_digest_;
};

/// Summarises a volume from whatever reads it anyway, which spares it a reading of its own.
class SummarizedSource {
 public:
  SummarizedSource(BlockSource blocks, const VolumeSettings& settings)
      : blocks_(std::move(blocks)), summarizer_(settings) {}

  /// The stream must not outlive this object.
  [[nodiscard]] std::unique_ptr<BlockStream> blocks();
  /// Reads the volume, unless a stream has got to its end or the summary was set.
  [[nodiscard]] const VolumeSummary& summary();
  [[nodiscard]] bool hasSummary() const { return summary_.has_value(); }
  void setSummary(const VolumeSummary& summary) { summary_ = summary; }

 private:
  BlockSource blocks_;
  Summarizer summarizer_;
  uint64_t blocks_added_ = 0;
  std::optional<VolumeSummary> summary_;
};

/// The greatest weight in any voxel, by distance or by colour. Needs at least one block.
uint64_t heaviestWeight(std::span<const BlockView> blocks);

VolumeSummary summarize(BlockStream& blocks, const VolumeSettings& settings);

}  // namespace tsdf
