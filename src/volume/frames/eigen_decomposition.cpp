#include "volume/frames/eigen_decomposition.h"

// SIMD would make the order of Eigen's sums depend on the instruction set.
#define EIGEN_DONT_VECTORIZE
// The linker keeps one copy of each template. A namespace of our own stops it from taking the
// vectorised copy of a program that also uses Eigen.
#define Eigen tsdf_eigen  // NOLINT(readability-identifier-naming)
#include <Eigen/Eigenvalues>

namespace tsdf {

template <int kSize>
EigenDecomposition<kSize> decomposeSymmetric(const double (&matrix)[kSize][kSize]) {
  // All sizes share one type, which compiles once and needs no heap.
  using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::ColMajor, 6, 6>;
  Matrix copy(kSize, kSize);
  for (int i = 0; i < kSize; ++i) {
    for (int j = 0; j <= i; ++j) copy(i, j) = copy(j, i) = matrix[i][j];
  }
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(copy);
  EigenDecomposition<kSize> result{};
  for (int i = 0; i < kSize; ++i) {
    result.values[i] = solver.eigenvalues()(i);
    for (int j = 0; j < kSize; ++j) result.vectors[i][j] = solver.eigenvectors()(j, i);
  }
  return result;
}

template EigenDecomposition<3> decomposeSymmetric(const double (&)[3][3]);
template EigenDecomposition<4> decomposeSymmetric(const double (&)[4][4]);
template EigenDecomposition<6> decomposeSymmetric(const double (&)[6][6]);

}  // namespace tsdf
