#pragma once

#include <cstddef>
#include <span>

namespace tsdf {

inline void prefetchLine([[maybe_unused]] const void* address) {
#ifdef __GNUC__
  __builtin_prefetch(address);
  // Without a side effect, GCC drops the call of a function that only prefetches.
  asm volatile("");
#endif
}

/// Starts to bring all of the values into the cache. Memory gives them far sooner in one sweep than
/// one by one.
template <typename T>
void prefetchAll(std::span<const T> values) {
  constexpr size_t kLineBytes = 64;
  const std::span bytes = std::as_bytes(values);
  for (size_t at = 0; at < bytes.size(); at += kLineBytes) prefetchLine(&bytes[at]);
}

}  // namespace tsdf
