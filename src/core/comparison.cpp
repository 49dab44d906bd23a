#include "core/comparison.h"

#include <map>

#include "core/block_pairs.h"

namespace tsdf {
namespace {

constexpr size_t kWorstKept = 5;
constexpr size_t kBins = 1 << 16;

class Comparer {
 public:
  Comparer(const VolumeSettings& a, const VolumeSettings& b, double tolerance_m)
      : a_(a),
        b_(b),
        tolerance_m_(tolerance_m),
        bin_m_((a.truncation_m + b.truncation_m) / kBins) {}

  void add(const BlockPair& pair) {
    for (int i = 0; i < kBlockVoxels; ++i) {
      const Voxel a = pair.a.voxels != nullptr ? pair.a.voxels[i] : 0;
      const Voxel b = pair.b.voxels != nullptr ? pair.b.voxels[i] : 0;
      if (a == 0 && b == 0) continue;
      if (a == 0 || b == 0) {
        ++(a == 0 ? result_.only_in_b : result_.only_in_a);
        remember(-1, pair.a.key, i, a, b);
        continue;
      }
      ++result_.in_both;
      const bool recolored = addColors(pair.a.colors != nullptr ? pair.a.colors[i] : ColorVoxel{},
                                       pair.b.colors != nullptr ? pair.b.colors[i] : ColorVoxel{});
      if (a != b || a_.truncation_m != b_.truncation_m) {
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
    for (const auto& [rank, voxel] : worst_) result_.worst.push_back(voxel);
    return result_;
  }

 private:
  double addDistances(Voxel a, Voxel b) {
    // Where the truncations differ, only the narrower band can be compared.
    const double band_m = std::min(a_.truncation_m, b_.truncation_m);
    const double difference_m =
        std::fabs(std::clamp(distanceM(a, a_.truncation_m), -band_m, band_m) -
                  std::clamp(distanceM(b, b_.truncation_m), -band_m, band_m));
    ++result_.changed;
    result_.over_tolerance += difference_m > tolerance_m_ ? 1 : 0;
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

  static double observations(Voxel voxel) { return weightOf(voxel) / double{kFullWeight}; }

  void remember(double rank, BlockKey key, int index, Voxel a, Voxel b) {
    if (worst_.size() == kWorstKept && rank <= worst_.rbegin()->first) return;
    const auto distance = [](Voxel voxel, const VolumeSettings& settings) {
      return voxel != 0 ? std::optional(distanceM(voxel, settings.truncation_m)) : std::nullopt;
    };
    worst_.emplace(
        rank, VoxelDifference{voxelCentre(key, voxelInBlock(index)) * a_.voxel_size_m,
                              distance(a, a_), distance(b, b_), observations(a), observations(b)});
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
  double tolerance_m_;
  double bin_m_;
  Comparison result_;
  double squares_m2_ = 0;
  std::vector<uint64_t> histogram_ = std::vector<uint64_t>(kBins + 1);
  std::multimap<double, VoxelDifference, std::greater<>> worst_;
};

}  // namespace

Comparison compareVolumes(BlockStream& a, const VolumeSettings& settings_a, BlockStream& b,
                          const VolumeSettings& settings_b, double tolerance_m) {
  Comparer comparer(settings_a, settings_b, tolerance_m);
  BlockPairs pairs(a, b);
  for (std::vector<BlockPair> chunk; !(chunk = pairs.next()).empty();) {
    for (const BlockPair& pair : chunk) comparer.add(pair);
  }
  return comparer.finish();
}

}  // namespace tsdf
