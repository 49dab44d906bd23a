#pragma once

#include <cstdint>

namespace tsdf {

/// SplitMix64 (Steele, Lea and Flood 2014). Unlike <random>'s distributions, it gives the same
/// numbers with every standard library.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) { state_ = bits(); }

  uint64_t bits() {
    uint64_t mixed = state_ += 0x9E3779B97F4A7C15;
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB;
    return mixed ^ mixed >> 31;
  }

  /// A number from `low` up to, but not including, `high`.
  double uniform(double low = 0, double high = 1) {
    return low + (high - low) * static_cast<double>(bits() >> 11) * 0x1p-53;
  }

  /// A whole number from `low` to `high`, both included.
  int integer(int low, int high) {
    return low + static_cast<int>(bits() % static_cast<uint64_t>(high - low + 1));
  }

  /// Bell-shaped, with mean 0 and deviation 1: the sum of four uniform numbers.
  double noise() {
    const uint64_t word = bits();
    const uint64_t sum =
        (word & 0xFFFF) + (word >> 16 & 0xFFFF) + (word >> 32 & 0xFFFF) + (word >> 48);
    return (static_cast<double>(sum) / 0xFFFF - 2) * 1.7320508075688772;
  }

 private:
  uint64_t state_;
};

}  // namespace tsdf
