#pragma once

// Little-endian values in a run of bytes.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tsdf/errors.h"

namespace tsdf {

class ByteWriter {
 public:
  template <typename... Plain>
  void put(const Plain&... values) {
    (bytes_.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
  }
  /// Appends the text's length in 32 bits, and then the text.
  void putText(std::string_view text) {
    put(static_cast<uint32_t>(text.size()));
    bytes_ += text;
  }
  template <typename Plain>
  void putList(const std::vector<Plain>& values) {
    put(uint64_t{values.size()});
    bytes_.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Plain));
  }
  [[nodiscard]] std::string& bytes() { return bytes_; }

 private:
  std::string bytes_;
};

class ByteReader {
 public:
  /// Reading past the end throws InputError with `message_at_end`.
  ByteReader(std::span<const uint8_t> bytes, std::string message_at_end)
      : left_(bytes), message_at_end_(std::move(message_at_end)) {}

  std::span<const uint8_t> take(uint64_t count) {
    if (count > left_.size()) fail();
    return std::exchange(left_, left_.subspan(count)).first(count);
  }
  template <typename Plain>
  Plain get() {
    Plain value;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }
  std::string getText() {
    const auto letters = take(get<uint32_t>());
    return {letters.begin(), letters.end()};
  }
  template <typename Plain>
  std::vector<Plain> getList() {
    const auto count = get<uint64_t>();
    if (count > left() / sizeof(Plain)) fail();
    std::vector<Plain> values(count);
    std::ranges::copy(take(count * sizeof(Plain)), reinterpret_cast<uint8_t*>(values.data()));
    return values;
  }
  [[nodiscard]] size_t left() const { return left_.size(); }
  [[noreturn]] void fail() const { throw InputError(message_at_end_); }

 private:
  std::span<const uint8_t> left_;
  std::string message_at_end_;
};

inline std::span<const uint8_t> bytesOf(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

inline std::string_view textOf(std::span<const uint8_t> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace tsdf
