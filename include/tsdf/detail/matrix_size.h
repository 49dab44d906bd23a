#pragma once

// Private: how Transform::from() learns the size of another library's matrix.

#include <string>
#include <type_traits>
#include <utility>

#include "tsdf/errors.h"

namespace tsdf::detail {

/// Eigen's mark for a size that is known only at run time.
constexpr int kAnySize = -1;

template <int kRows, int kColumns>
struct Size {
  static constexpr int kFixedRows = kRows;
  static constexpr bool kIsFixed = kRows != kAnySize && kColumns != kAnySize;
  static constexpr bool kMayBeAPose =
      (kRows == 3 || kRows == 4 || kRows == kAnySize) && (kColumns == 4 || kColumns == kAnySize);
};

template <typename Matrix, typename = void>
struct SizeOf : Size<kAnySize, kAnySize> {};
// The specialisations below match Eigen's matrices, Eigen's transforms and cv::Matx.
template <typename Matrix>
struct SizeOf<Matrix, std::enable_if_t<Matrix::RowsAtCompileTime != 0>>
    : Size<Matrix::RowsAtCompileTime, Matrix::ColsAtCompileTime> {};
template <typename Matrix>
struct SizeOf<Matrix, std::enable_if_t<Matrix::HDim != 0>> : Size<Matrix::Rows, Matrix::HDim> {};
template <typename Matrix>
struct SizeOf<Matrix, std::enable_if_t<Matrix::shortdim != 0>> : Size<Matrix::rows, Matrix::cols> {
};

template <typename Matrix>
auto sizeOfValue(const Matrix& matrix, int /*preferred*/)
    -> decltype(std::pair(matrix.rows(), matrix.cols())) {
  return {matrix.rows(), matrix.cols()};
}
template <typename Matrix>
auto sizeOfValue(const Matrix& matrix, long /*otherwise*/) {
  return std::pair(matrix.rows, matrix.cols);
}

/// Returns 3 or 4. Throws InputError if a matrix that is sized at run time is not 3x4 or 4x4.
template <typename Matrix>
int rowsOfPose([[maybe_unused]] const Matrix& matrix) {
  if constexpr (SizeOf<Matrix>::kIsFixed) {
    return SizeOf<Matrix>::kFixedRows;
  } else {
    const auto [rows, columns] = sizeOfValue(matrix, 0);
    if ((rows == 3 || rows == 4) && columns == 4) return static_cast<int>(rows);
    throw InputError("the pose is a " + std::to_string(rows) + "x" + std::to_string(columns) +
                     " matrix. Give a 4x4 or a 3x4, with the translation in its last column.");
  }
}

}  // namespace tsdf::detail
