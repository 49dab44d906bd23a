#include "analysis/comparison.h"

#include <cstring>
#include <map>

#include "analysis/color_scale.h"
#include "volume/blocks/block_buffer.h"
#include "volume/blocks/block_pairs.h"
#include "volume/blocks/stream_adapters.h"

namespace tsdf {
namespace {

constexpr size_t kWorstKept = 5;
constexpr size_t kBins = 1 << 16;
constexpr Rgba kUnmatched = makeRgba(230, 40, 230);
/// The most that storing a distance as a float can change it, as a share of the truncation.
constexpr double kFloatRounding = 0x1p-22;

template <typename Cell>
Cell cellAt(const Cell* cells, int index) {
  return cells != nullptr ? cells[index] : Cell{};
}

template <typename Cell>
bool sameCells(const Cell* a, const Cell* b) {
  if (a == nullptr || b == nullptr) return a == b;
  return std::memcmp(a, b, kBlockVoxels * sizeof(Cell)) == 0;
}

/// Where the truncations differ, only the narrower band can be compared.
double differenceM(Voxel a, const VolumeSettings& of_a, Voxel b, const VolumeSettings& of_b) {
  const double band_m = std::min(of_a.truncation_m, of_b.truncation_m);
  return std::clamp(distanceM(a, of_a.truncation_m), -band_m, band_m) -
         std::clamp(distanceM(b, of_b.truncation_m), -band_m, band_m);
}

/// Which voxels the options leave out.
class Scope {
 public:
  Scope(const Field& a, const Field& b, const ComparisonOptions& options)
      : voxel_size_m_(a.settings.voxel_size_m),
        shift_m_(a.shift_m),
        crop_(boundsOf(options.bounds)),
        min_weight_(std::min(a.has_sums ? leastWeightFor(options.min_weight, a) : UINT32_MAX,
                             b.has_sums ? leastWeightFor(options.min_weight, b) : UINT32_MAX)),
        a_has_sums_(a.has_sums),
        b_has_sums_(b.has_sums) {}

  [[nodiscard]] bool isWhole() const {
    return !crop_ && (min_weight_ == 1 || (!a_has_sums_ && !b_has_sums_));
  }

  [[nodiscard]] Double3 centreM(BlockKey key, int index) const {
    return voxelCentre(key, voxelInBlock(index)) * voxel_size_m_ + shift_m_;
  }

  /// The heavier side decides, or a voxel near the limit would seem to be on one side only.
  [[nodiscard]] bool holds(BlockKey key, int index, Voxel a, Voxel b) const {
    const uint32_t weight = std::max(a_has_sums_ ? weightOf(a) : 0, b_has_sums_ ? weightOf(b) : 0);
    return (weight == 0 || weight >= min_weight_) && (!crop_ || crop_->holds(centreM(key, index)));
  }

 private:
  double voxel_size_m_;
  Double3 shift_m_;
  std::optional<Bounds> crop_;
  uint32_t min_weight_;
  bool a_has_sums_;
  bool b_has_sums_;
};

/// Makes each voxel, and its colour, from those of two fields.
std::unique_ptr<BlockStream> pairedBlocks(
    const Field& first, const Field& second, const ComparisonOptions& options,
    const std::function<std::pair<Voxel, Rgba>(Voxel, Voxel)>& rule) {
  return streamFrom([both = BlockPairs(first.blocks(), second.blocks()), rule,
                     scope = Scope(first, second, options), buffers = BlockBuffers()]() mutable {
    for (std::vector<BlockPair> pairs; !(pairs = both.next(chunkBlocks(true))).empty();) {
      const auto buffer = buffers.take(pairs.size(), true);
      BlockChunk chunk{{}, buffer, buffer->bytes()};
      for (const auto& [a, b] : pairs) {
        Voxel* voxels = buffer->voxelsAt(chunk.blocks.size());
        ColorVoxel* colors = buffer->colorsAt(chunk.blocks.size());
        for (int i = 0; i < kBlockVoxels; ++i) {
          const Voxel in_a = cellAt(a.voxels, i);
          const Voxel in_b = cellAt(b.voxels, i);
          const auto [voxel, color] =
              scope.holds(a.key, i, in_a, in_b) ? rule(in_a, in_b) : std::pair<Voxel, Rgba>();
          voxels[i] = voxel;
          colors[i] = {};
          colors[i].add(color, isColor(color) ? 1 : 0);
        }
        if (hasWeight(voxels)) chunk.blocks.push_back({a.key, voxels, colors});
      }
      if (!chunk.blocks.empty()) return chunk;
    }
    return BlockChunk{};
  });
}

class Comparer {
 public:
  Comparer(const Field& a, const Field& b, const ComparisonOptions& options)
      : a_(a.settings),
        b_(b.settings),
        scope_(a, b, options),
        options_(options),
        by_sums_(a.has_sums && b.has_sums),
        rounding_m_(std::max(a_.truncation_m, b_.truncation_m) * kFloatRounding),
        bin_m_((a_.truncation_m + b_.truncation_m) / kBins) {}

  void add(const BlockPair& pair) {
    const bool same_units = a_.truncation_m == b_.truncation_m;
    const bool by_color = by_sums_ && options_.color && !sameCells(pair.a.colors, pair.b.colors);
    if (same_units && !by_color && scope_.isWhole() && sameCells(pair.a.voxels, pair.b.voxels)) {
      result_.in_both += kBlockVoxels - std::count(pair.a.voxels, pair.a.voxels + kBlockVoxels, 0);
      return;
    }
    for (int i = 0; i < kBlockVoxels; ++i) {
      const Voxel a = cellAt(pair.a.voxels, i);
      const Voxel b = cellAt(pair.b.voxels, i);
      if (a == 0 && b == 0) continue;
      if (!scope_.holds(pair.a.key, i, a, b)) continue;
      if (a == 0 || b == 0) {
        addUnmatched(pair.a.key, i, a, b);
        continue;
      }
      ++result_.in_both;
      const bool recolored =
          by_color && addColors(cellAt(pair.a.colors, i), cellAt(pair.b.colors, i));
      if (by_sums_ ? a != b || !same_units : std::fabs(differenceM(a, a_, b, b_)) > rounding_m_) {
        remember(addDistances(a, b), pair.a.key, i, a, b);
      } else if (recolored) {
        remember(-2, pair.a.key, i, a, b);
      }
    }
  }

  Comparison finish() {
    if (result_.in_both > 0) {
      result_.rms_m = std::sqrt(squares_m2_ / static_cast<double>(result_.in_both));
    }
    histogram_[0] += result_.in_both - result_.changed;
    result_.median_m = percentile(0.5);
    result_.p95_m = percentile(0.95);
    result_.p99_m = percentile(0.99);
    const auto unchanged =
        static_cast<double>(histogram_[0]) / std::max(1.0, static_cast<double>(result_.in_both));
    result_.changed_p95_m = percentile(unchanged + 0.95 * (1 - unchanged));
    for (const auto& [rank, voxel] : worst_) result_.worst.push_back(voxel);
    return result_;
  }

 private:
  void addUnmatched(BlockKey key, int index, Voxel a, Voxel b) {
    const double distance_m = distanceM(a + b, (a != 0 ? a_ : b_).truncation_m);
    if (!by_sums_ && distance_m >= std::min(a_.truncation_m, b_.truncation_m) - rounding_m_) {
      ++result_.free_in_one;
      return;
    }
    ++(a == 0 ? result_.only_in_b : result_.only_in_a);
    remember(-1, key, index, a, b);
  }

  double addDistances(Voxel a, Voxel b) {
    const double difference_m = std::fabs(differenceM(a, a_, b, b_));
    ++result_.changed;
    result_.over_tolerance += difference_m > options_.tolerance_m.value_or(0) ? 1 : 0;
    result_.max_m = std::max(result_.max_m, difference_m);
    squares_m2_ += difference_m * difference_m;
    ++histogram_[std::min(kBins, static_cast<size_t>(std::ceil(difference_m / bin_m_)))];
    const double weight_change = std::fabs(observations(a) - observations(b));
    result_.changed_weights += weight_change > 0 ? 1 : 0;
    result_.max_weight_change = std::max(result_.max_weight_change, weight_change);
    return difference_m;
  }

  bool addColors(const ColorVoxel& a, const ColorVoxel& b) {
    if (a == b) return false;
    ++result_.changed_colors;
    for (int channel = 0; channel < 3 && a.weight != 0 && b.weight != 0; ++channel) {
      const auto level = [channel](const ColorVoxel& color) {
        return static_cast<int>(channelOf(meanColorOf(color), channel));
      };
      result_.max_color_change = std::max(result_.max_color_change, std::abs(level(a) - level(b)));
    }
    return true;
  }

  [[nodiscard]] double observations(Voxel voxel) const {
    return by_sums_ ? weightOf(voxel) / double{kFullWeight} : 0;
  }

  void remember(double rank, BlockKey key, int index, Voxel a, Voxel b) {
    if (worst_.size() == kWorstKept && rank <= worst_.rbegin()->first) return;
    const auto distance = [](Voxel voxel, const VolumeSettings& settings) {
      return voxel != 0 ? std::optional(distanceM(voxel, settings.truncation_m)) : std::nullopt;
    };
    worst_.emplace(rank, VoxelDifference{arrayOf(scope_.centreM(key, index)), distance(a, a_),
                                         distance(b, b_), observations(a), observations(b)});
    if (worst_.size() > kWorstKept) worst_.erase(std::prev(worst_.end()));
  }

  [[nodiscard]] double percentile(double share) const {
    uint64_t below = 0;
    for (size_t bin = 0; bin <= kBins; ++bin) {
      below += histogram_[bin];
      if (static_cast<double>(below) >= share * static_cast<double>(result_.in_both)) {
        return std::min(static_cast<double>(bin) * bin_m_, result_.max_m);
      }
    }
    return result_.max_m;
  }

  VolumeSettings a_;
  VolumeSettings b_;
  Scope scope_;
  ComparisonOptions options_;
  bool by_sums_;
  double rounding_m_;
  double bin_m_;
  Comparison result_;
  double squares_m2_ = 0;
  std::vector<uint64_t> histogram_ = std::vector<uint64_t>(kBins + 1);
  std::multimap<double, VoxelDifference, std::greater<>> worst_;
};

}  // namespace

Comparison measureDifferences(const Field& a, const Field& b, const ComparisonOptions& options) {
  Comparer comparer(a, b, options);
  BlockPairs pairs(a.blocks(), b.blocks());
  for (std::vector<BlockPair> chunk; !(chunk = pairs.next(SIZE_MAX)).empty();) {
    for (const BlockPair& pair : chunk) comparer.add(pair);
  }
  return comparer.finish();
}

Field differenceOf(const Field& a, const Field& b, const ComparisonOptions& options) {
  const double span_m = a.settings.truncation_m + b.settings.truncation_m;
  const auto rule = [of_a = a.settings, of_b = b.settings, span_m](Voxel in_a, Voxel in_b) {
    const bool in_both = in_a != 0 && in_b != 0;
    return std::pair(in_both ? voxelWithDistance(differenceM(in_a, of_a, in_b, of_b), span_m) : 0,
                     Rgba{});
  };
  return {{a.settings.voxel_size_m, span_m}, a.shift_m, false, [=] {
            return pairedBlocks(a, b, options, rule);
          }};
}

Field coloredByDifference(const Field& a, const Field& b, const ComparisonOptions& options,
                          double scale_m) {
  const auto rule = [of_a = a.settings, of_b = b.settings, scale_m](Voxel in_a, Voxel in_b) {
    if (in_a == 0 && in_b != 0) {
      return std::pair(voxelWithDistance(distanceM(in_b, of_b.truncation_m), of_a.truncation_m),
                       kUnmatched);
    }
    if (in_b == 0) return std::pair(in_a, kUnmatched);
    return std::pair(in_a, errorColor(std::fabs(differenceM(in_a, of_a, in_b, of_b)) / scale_m));
  };
  return {a.settings, a.shift_m, false, [=] { return pairedBlocks(a, b, options, rule); }};
}

}  // namespace tsdf
