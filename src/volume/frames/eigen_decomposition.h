#pragma once

#include <array>

namespace tsdf {

template <int kSize>
struct EigenDecomposition {
  /// In rising order.
  std::array<double, kSize> values;
  /// The unit eigenvector of each value. Its sign means nothing.
  std::array<std::array<double, kSize>, kSize> vectors;
};

/// Decomposes a symmetric matrix of size 3, 4 or 6, of which it reads only the lower triangle. The
/// result has the same bits on every machine.
template <int kSize>
EigenDecomposition<kSize> decomposeSymmetric(const double (&matrix)[kSize][kSize]);

}  // namespace tsdf
