#pragma once

// The headers in rules/ are read by both the host compiler and nvcc. To keep their bits equal they
// use only + - * / and sqrt, and both compilers are told not to fuse multiplications and additions.

#include <cmath>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define TSDF_HOST_DEVICE __host__ __device__
#else
#include <bit>
#define TSDF_HOST_DEVICE
#endif

namespace tsdf {

TSDF_HOST_DEVICE inline uint32_t bitsOf(float value) {
  uint32_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

TSDF_HOST_DEVICE inline float floatFromBits(uint32_t bits) {
  float value = 0;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

/// Nearest integer, ties to even. Needs |value| < 2^22.
TSDF_HOST_DEVICE inline int32_t roundToInt(float value) {
  // Adding 1.5 * 2^23 leaves the integer in the low bits of the mantissa. That needs no call into
  // libm, and is quicker than converting.
  constexpr float kShift = 12582912.0F;
  return static_cast<int32_t>(bitsOf(value + kShift) - bitsOf(kShift));
}

/// Needs |value| < 2^31.
TSDF_HOST_DEVICE inline int32_t floorToInt(float value) {
  const auto truncated = static_cast<int32_t>(value);
  return truncated - static_cast<int32_t>(value < static_cast<float>(truncated));
}

template <typename T>
TSDF_HOST_DEVICE constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <typename T>
TSDF_HOST_DEVICE constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

/// These two take a GPU one instruction in place of two. They are for numbers that are no NaN, and
/// where the sign of a zero does not matter.
TSDF_HOST_DEVICE inline float quickLesser(float a, float b) {
#ifdef __CUDA_ARCH__
  return fminf(a, b);
#else
  return lesser(a, b);
#endif
}

TSDF_HOST_DEVICE inline float quickGreater(float a, float b) {
#ifdef __CUDA_ARCH__
  return fmaxf(a, b);
#else
  return greater(a, b);
#endif
}

TSDF_HOST_DEVICE inline int countBits(uint64_t bits) {
#ifdef __CUDA_ARCH__
  return __popcll(bits);
#else
  // Baseline x86-64 has no instruction for this, and the library call is slower than these lines.
  bits -= (bits >> 1) & 0x5555555555555555;
  bits = (bits & 0x3333333333333333) + ((bits >> 2) & 0x3333333333333333);
  return static_cast<int>((((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101) >> 56);
#endif
}

/// Needs bits != 0.
TSDF_HOST_DEVICE inline int lowestBit(uint64_t bits) {
#if defined(__CUDA_ARCH__)
  return __ffsll(static_cast<long long>(bits)) - 1;
#elif defined(__CUDACC__)
  return countBits((bits & (~bits + 1)) - 1);
#else
  return std::countr_zero(bits);
#endif
}

/// Needs bits != 0.
TSDF_HOST_DEVICE inline int highestBit(uint32_t bits) {
#if defined(__CUDA_ARCH__)
  return 31 - __clz(static_cast<int>(bits));
#elif defined(__CUDACC__)
  return bits > 1 ? 1 + highestBit(bits >> 1) : 0;
#else
  return 31 - std::countl_zero(bits);
#endif
}

}  // namespace tsdf
