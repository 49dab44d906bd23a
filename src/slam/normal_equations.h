#pragma once

#include "slam/twist.h"

namespace tsdf {

/// Sums the weighted products of residuals and their derivatives. It takes them a batch at a time,
/// in a fixed number of lanes, so the loops vectorise and the bits depend on no instruction set.
class NormalEquations {
 public:
  /// A row holds the derivatives by a turn, a shift and a growth of the source's depths, and then
  /// the residual.
  static constexpr size_t kGrowth = 6;
  static constexpr size_t kResidual = 7;
  static constexpr size_t kTerms = 8;
  static constexpr size_t kBatch = 64;
  using Column = std::array<float, kBatch>;

  /// Rows whose weight is 0 must still be finite.
  struct Batch {
    std::array<Column, kTerms> terms{};
    Column weights{};

    void set(size_t row, Float3 turn, Float3 shift, float growth, float residual, float weight) {
      terms[0][row] = turn.x;
      terms[1][row] = turn.y;
      terms[2][row] = turn.z;
      terms[3][row] = shift.x;
      terms[4][row] = shift.y;
      terms[5][row] = shift.z;
      terms[kGrowth][row] = growth;
      terms[kResidual][row] = residual;
      weights[row] = weight;
    }
  };

  static float sumOfProducts(const Column& a, const Column& b) {
    std::array<float, 8> lanes{};
    for (size_t first = 0; first < kBatch; first += lanes.size()) {
      for (size_t lane = 0; lane < lanes.size(); ++lane)
        lanes[lane] += a[first + lane] * b[first + lane];
    }
    return ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) +
           ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]));
  }

  void add(const Batch& batch) {
    for (size_t j = 0; j < kResidual; ++j) {
      Column weighted;
      for (size_t row = 0; row < kBatch; ++row)
        weighted[row] = batch.terms[j][row] * batch.weights[row];
      for (size_t i = j; i < kTerms; ++i)
        products_[i][j] += sumOfProducts(weighted, batch.terms[i]);
    }
  }

  /// Needs `i >= j`.
  [[nodiscard]] double product(size_t i, size_t j) const { return products_[i][j]; }
  /// The sum of the weights, since each row's shift is a unit vector.
  [[nodiscard]] double weight() const { return product(3, 3) + product(4, 4) + product(5, 5); }
  /// The cost of a twist, with the depths as they are.
  [[nodiscard]] Quadratic rigid() const {
    Quadratic cost;
    for (size_t i = 0; i < 6; ++i) {
      for (size_t j = 0; j <= i; ++j)
        cost.information[i][j] = cost.information[j][i] = product(i, j);
      cost.pull[i] = -product(kResidual, i);
    }
    return cost;
  }

 private:
  std::array<std::array<double, kTerms>, kTerms> products_{};
};

}  // namespace tsdf
