#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "base/binary.h"
#include "base/byte_order.h"
#include "io/bags/bag_file.h"

namespace tsdf {

/// Reads a message's fields in order. ROS 1 packs them tightly. ROS 2's CDR differs only in a
/// preamble that gives the byte order, in aligning numbers, and in ending strings with a zero.
class MessageReader {
 public:
  /// Errors start with `where`.
  MessageReader(std::span<const uint8_t> bytes, Serialization serialization, std::string where)
      : in_(bytes, where + ": the message is damaged, or not of its stated type. Record it again."),
        is_cdr_(serialization == Serialization::kCdr),
        where_(std::move(where)) {
    if (is_cdr_) {
      const auto preamble = in_.take(4);
      if (preamble[0] != 0 || preamble[1] > 1) in_.fail();
      big_endian_ = preamble[1] == 0;
    }
    body_bytes_ = in_.left();
  }

  template <typename Number>
  Number get() {
    if (is_cdr_) in_.take((in_.left() - body_bytes_) % sizeof(Number));
    return numberAt<Number>(in_.take(sizeof(Number)).data(), big_endian_);
  }
  template <size_t Count>
  std::array<double, Count> getDoubles() {
    std::array<double, Count> numbers{};
    for (double& number : numbers) number = get<double>();
    return numbers;
  }
  void skip(size_t bytes) { in_.take(bytes); }
  /// The bytes are not copied.
  std::span<const uint8_t> getBytes() { return in_.take(get<uint32_t>()); }
  std::string getText() {
    const std::string_view text = textOf(getBytes());
    return std::string(text.substr(0, text.find('\0')));
  }

  [[nodiscard]] bool isCdr() const { return is_cdr_; }
  [[nodiscard]] const std::string& where() const { return where_; }
  [[noreturn]] void fail() const { in_.fail(); }

 private:
  ByteReader in_;
  bool is_cdr_;
  bool big_endian_ = false;
  size_t body_bytes_ = 0;
  std::string where_;
};

}  // namespace tsdf
