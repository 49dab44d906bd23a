#include "surface/texture/color_vote.h"

#include "base/parallel.h"
#include "sensor/exposure.h"

namespace tsdf {
namespace {

struct VoteConstants {
  /// Of two photos, neither is the majority.
  static constexpr int kLeastVoters = 3;
  /// A vote counts a quarter if its squared difference is so many variances, plus that of noise.
  static constexpr float kQuarterVariances = 2;
  static constexpr float kNoiseVariance = 50;
};

float meanSquareOf(Float3 levels) { return dot(levels, levels) / 3; }

}  // namespace

void ColorVote::add(uint32_t point, Float3 levels, float weight, bool is_clipped) {
  const Result& last = results_[point];
  const float square = meanSquareOf(levels - last.levels);
  const float scale =
      VoteConstants::kQuarterVariances * last.variance + VoteConstants::kNoiseVariance;
  const float closeness = scale / (scale + square);
  weight *= closeness * closeness;
  Sums& sums = sums_[point];
  for (int i = 0; i < 3; ++i) sums.levels[i].add(weight * (levels[i] - last.levels[i]));
  sums.squares.add(weight * square);
  sums.weight.add(weight);
  if (is_clipped) sums.clipped_weight.add(weight);
  sums.voters.fetch_add(1, std::memory_order_relaxed);
}

void ColorVote::endRound() {
  parallelFor(sums_.size(), 4096, [&](size_t point) {
    Sums& sums = sums_[point];
    const double weight = std::max(sums.weight.take(), 1e-6);
    const Double3 moved{sums.levels[0].take(), sums.levels[1].take(), sums.levels[2].take()};
    const Float3 move = (moved / weight).as<float>();
    const auto square = static_cast<float>(sums.squares.take() / weight);
    results_[point] = {results_[point].levels + move, std::max(square - meanSquareOf(move), 0.0F),
                       sums.voters.exchange(0), 2 * sums.clipped_weight.take() > weight};
  });
}

bool ColorVote::outvotes(uint32_t point, Float3 levels) const {
  const Result& result = results_[point];
  if (result.is_clipped && meanSquareOf(levels) > meanSquareOf(result.levels)) return false;
  const float margin =
      outvotingMargin(std::sqrt(meanSquareOf(result.levels)), std::sqrt(result.variance));
  return result.voters >= VoteConstants::kLeastVoters &&
         meanSquareOf(levels - result.levels) > margin * margin;
}

}  // namespace tsdf
