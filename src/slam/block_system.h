#pragma once

#include <vector>

#include "slam/twist.h"

namespace tsdf {

/// The normal equations of a pose graph: sparse, symmetric and positive definite, in blocks of 6x6.
///
/// A sparse Cholesky factor is small for a long path, and dense for a room that is walked again and
/// again. Conjugate gradients are slow for the first and quick for the second. So poses are
/// eliminated while that is cheap, and conjugate gradients solve for the rest.
class BlockSystem {
 public:
  explicit BlockSystem(size_t size) : rows_(size) {}

  /// Adds the cost of the twist `from_a * x[a] - x[b]`.
  void add(size_t a, size_t b, const Matrix6& from_a, const Quadratic& cost);
  /// Holds `x[a]` near zero, as firmly as its neighbours hold it.
  void pin(size_t a);

  [[nodiscard]] std::vector<Twist> solve() &&;

 private:
  struct Block {
    uint32_t column;
    Matrix6 values;
  };

  struct Row {
    Matrix6 diagonal{};
    Twist right{};
    /// The blocks to the right of the diagonal, in order, and the rows whose such blocks lie in
    /// this column.
    std::vector<Block> later;
    std::vector<uint32_t> earlier;
    bool is_eliminated = false;

    [[nodiscard]] size_t degree() const { return later.size() + earlier.size(); }
    /// Where that column's block is in `later`, or would be.
    auto placeOf(uint32_t column) {
      return std::ranges::lower_bound(later, column, {}, &Block::column);
    }
  };

  /// An eliminated unknown is `alone`, less the products of these blocks with other unknowns.
  struct Elimination {
    uint32_t row;
    Twist alone;
    std::vector<Block> gains;
  };

  void addToBlock(uint32_t row, uint32_t column, const Matrix6& block);
  Elimination eliminate(uint32_t row);
  [[nodiscard]] std::vector<Twist> solveTheRest() const;

  std::vector<Row> rows_;
  size_t blocks_ = 0;
};

}  // namespace tsdf
