#pragma once

#include <array>
#include <atomic>
#include <vector>

#include "rules/vec3.h"

namespace tsdf {

/// A sum that any thread may add to. It counts in fixed steps, which add up the same in any order.
class SharedSum {
 public:
  void add(float value) {
    steps_.fetch_add(static_cast<int64_t>(value * kStepsPerUnit), std::memory_order_relaxed);
  }
  /// Returns the sum, and starts again from 0.
  double take() { return static_cast<double>(steps_.exchange(0)) / kStepsPerUnit; }

 private:
  static constexpr float kStepsPerUnit = 1 << 20;

  std::atomic<int64_t> steps_ = 0;
};

/// Finds the colour that most photos show at each of some points, without holding their votes. The
/// first round takes the mean. In each further one, a vote counts less the farther it was from that
/// (Geman and McClure's weight), so the result moves to the majority.
class ColorVote {
 public:
  explicit ColorVote(size_t points = 0) : sums_(points), results_(points) {}

  /// Any thread may call it. Each round needs the same votes. A colour that the camera clipped is
  /// only a lower bound, so a majority of those outvotes nothing brighter.
  void add(uint32_t point, Float3 levels, float weight, bool is_clipped);
  void endRound();
  /// Whether a photo that shows these levels there disagrees with most others.
  [[nodiscard]] bool outvotes(uint32_t point, Float3 levels) const;

 private:
  struct Sums {
    std::array<SharedSum, 3> levels;
    SharedSum squares;
    SharedSum weight;
    SharedSum clipped_weight;
    std::atomic<int> voters = 0;
  };

  struct Result {
    Float3 levels{};
    /// The mean square of the votes' differences in a channel. It is huge before the first round.
    float variance = 1e12F;
    int voters = 0;
    bool is_clipped = false;
  };

  std::vector<Sums> sums_;
  std::vector<Result> results_;
};

}  // namespace tsdf
