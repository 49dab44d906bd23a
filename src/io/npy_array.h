#pragma once

#include <functional>
#include <span>

#include "base/text.h"

namespace tsdf {

constexpr std::string_view kNpySignature = "\x93NUMPY";

/// What one of NumPy's .npy files says of its array. Failures throw InputError, starting with
/// `where`.
struct NpyHeader {
  NpyHeader() = default;
  /// Reads the start of a file, which must hold an array of numbers.
  NpyHeader(std::span<const uint8_t> start, const std::string& where);

  /// The count is a double, since a damaged header's may fit no integer.
  [[nodiscard]] double items() const;
  /// The size of all items, which a file of that length must hold.
  [[nodiscard]] uint64_t dataBytesIn(uint64_t file_bytes, const std::string& where) const;

  char kind = 0;  ///< As NumPy has it: f, i, u or b.
  size_t item_bytes = 0;
  bool big_endian = false;
  /// Whether the first index runs fastest.
  bool fortran_order = false;
  std::vector<int64_t> shape;
  uint64_t data_start = 0;
};

/// The content of a .npy file. It points into the file's bytes.
struct NpyArray : NpyHeader {
  /// Throws InputError, starting with `where`, unless the file holds all of an array of numbers.
  /// `check` sees the header first, so that a wrong shape is not reported as missing data.
  NpyArray(std::span<const uint8_t> file, const std::string& where,
           const std::function<void(const NpyArray&)>& check);
  NpyArray(NpyHeader header, std::span<const uint8_t> item_data)
      : NpyHeader(std::move(header)), data(item_data) {}

  /// The item at that place in the file's own order.
  [[nodiscard]] double at(size_t index) const;
  /// The item at that place in C's order, in which the last index runs fastest.
  [[nodiscard]] double inRowOrder(size_t index) const;
  [[nodiscard]] size_t count() const { return data.size() / item_bytes; }

  std::span<const uint8_t> data;
};

/// A line of numbers for each index of the first axis, or one line for an array with one axis. A
/// leading axis of length 1 does not count.
std::string linesOf(const NpyArray& array);
std::string readArrayAsText(const Path& path);

/// The numbers in a text, whatever parts them. One that is too large counts as 0.
std::vector<int64_t> wholeNumbers(std::string_view text);

}  // namespace tsdf
