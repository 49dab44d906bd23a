#pragma once

// Small least-squares problems. Kernels solve them too, and with the same bits, which rules out a
// library.

#include "rules/host_device.h"

namespace tsdf {

/// The normal equations `matrix * x = right`. Only the lower triangle of the matrix is read.
template <int kSize>
struct LinearSystem {
  double matrix[kSize][kSize];
  double right[kSize];

  /// Adds the equation `dot(row, x) = value`.
  void add(const double (&row)[kSize], double value, double weight = 1) {
    for (int i = 0; i < kSize; ++i) {
      for (int j = 0; j <= i; ++j) matrix[i][j] += weight * row[i] * row[j];
      right[i] += weight * row[i] * value;
    }
  }

  friend LinearSystem operator+(LinearSystem a, const LinearSystem& b) {
    for (int i = 0; i < kSize; ++i) {
      for (int j = 0; j <= i; ++j) a.matrix[i][j] += b.matrix[i][j];
      a.right[i] += b.right[i];
    }
    return a;
  }

  TSDF_HOST_DEVICE void addToDiagonal(double amount) {
    for (int i = 0; i < kSize; ++i) matrix[i][i] += amount;
  }

  /// Leaves x in `right`, and spoils the matrix. False unless that was positive definite.
  TSDF_HOST_DEVICE bool solve() {
    double inverse_pivots[kSize];
    for (int k = 0; k < kSize; ++k) {
      if (!(matrix[k][k] > 0)) return false;
      inverse_pivots[k] = 1 / matrix[k][k];
      for (int i = k + 1; i < kSize; ++i) {
        const double factor = matrix[i][k] * inverse_pivots[k];
        for (int j = k + 1; j <= i; ++j) matrix[i][j] -= factor * matrix[j][k];
        right[i] -= factor * right[k];
      }
    }
    for (int k = kSize - 1; k >= 0; --k) {
      for (int i = k + 1; i < kSize; ++i) right[k] -= matrix[i][k] * right[i];
      right[k] *= inverse_pivots[k];
    }
    return true;
  }
};

}  // namespace tsdf
