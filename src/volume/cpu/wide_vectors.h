#pragma once

// Plain loops that the compiler vectorises are compiled a second time for AVX2, which baseline
// x86-64 lacks. That takes far less time to build than a file of Highway's does.

namespace tsdf {

/// Whether Highway has chosen vectors of 32 bytes or more.
bool hasWideVectors();

#if defined(__GNUC__) && defined(__x86_64__)
/// Fused multiplication stays off, so that the bits are those of the baseline.
template <typename Body>
[[gnu::target("avx2,popcnt"), gnu::flatten]] auto callWithAvx2(const Body& body) {
  return body();
}
#endif

/// Returns `body()`. All that it calls in the same source file is inlined into the second copy.
template <typename Body>
auto withWideVectors(const Body& body) {
#if defined(__GNUC__) && defined(__x86_64__)
  if (hasWideVectors()) return callWithAvx2(body);
#endif
  return body();
}

/// Unlike `&&`, this makes no branches, which would keep a loop from vectorising.
template <typename... Conditions>
constexpr bool allOf(Conditions... conditions) {
  return (static_cast<int>(conditions) & ...) != 0;
}

}  // namespace tsdf
