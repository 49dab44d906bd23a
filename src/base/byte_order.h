#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace tsdf {

template <typename Number>
Number numberAt(const uint8_t* bytes, bool big_endian) {
  std::array<uint8_t, sizeof(Number)> copy{};
  std::memcpy(copy.data(), bytes, copy.size());
  if (big_endian) std::ranges::reverse(copy);
  return std::bit_cast<Number>(copy);
}

}  // namespace tsdf
