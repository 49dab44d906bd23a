#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

struct XXH3_state_s;

namespace tsdf {

/// XXH3's 128 bits. It tells accidents apart, and is no defence against forgery.
struct Hash {
  uint64_t low = 0;
  uint64_t high = 0;

  /// 32 hexadecimal digits, the high word first.
  [[nodiscard]] std::string text() const;
  /// Nothing unless the text is such digits.
  static std::optional<Hash> parse(std::string_view text);
  friend auto operator<=>(const Hash&, const Hash&) = default;
};

Hash hashBytes(const void* bytes, size_t size);

/// Hashes what is added as if it were one run of bytes.
class Hasher {
 public:
  Hasher();

  void add(const void* bytes, size_t size);
  template <typename Plain>
  void add(const Plain& value) {
    add(&value, sizeof value);
  }
  [[nodiscard]] Hash result() const;

 private:
  std::shared_ptr<XXH3_state_s> state_;
};

}  // namespace tsdf
