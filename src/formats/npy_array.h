#pragma once

#include <functional>
#include <span>

#include "base/text.h"

namespace tsdf {

constexpr std::string_view kNpySignature = "\x93NUMPY";

/// The content of one of NumPy's .npy files. It points into the file's bytes.
struct NpyArray {
  /// Throws InputError, starting with `where`, unless the file holds all of an array of numbers.
  /// `check` sees the header first, so that a wrong shape is not reported as missing data.
  NpyArray(std::span<const uint8_t> file, const std::string& where,
           const std::function<void(const NpyArray&)>& check);

  /// The item at that place in the file's own order.
  [[nodiscard]] double at(size_t index) const;
  /// The item at that place in C's order, in which the last index runs fastest.
  [[nodiscard]] double inRowOrder(size_t index) const;
  [[nodiscard]] size_t count() const { return data.size() / item_bytes; }

  char kind = 0;  ///< As NumPy has it: f, i, u or b.
  size_t item_bytes = 0;
  bool big_endian = false;
  /// Whether the first index runs fastest.
  bool fortran_order = false;
  std::vector<int64_t> shape;
  std::span<const uint8_t> data;
};

/// A line of numbers for each index of the first axis, or one line for an array with one axis. A
/// leading axis of length 1 does not count.
std::string linesOf(const NpyArray& array);
std::string readArrayAsText(const Path& path);

/// The numbers in a text, whatever parts them. One that is too large counts as 0.
std::vector<int64_t> wholeNumbers(std::string_view text);

}  // namespace tsdf
