#pragma once

// These come from series, since the last bits of libm's functions differ between machines.

#include <cmath>
#include <numbers>

namespace tsdf {

inline double arcTangent(double x) {
  for (int halving = 0; halving < 3; ++halving) x /= 1 + std::sqrt(1 + x * x);
  double sum = 0;
  for (int odd = 15; odd > 0; odd -= 2) sum = 1.0 / odd - x * x * sum;
  return 8 * x * sum;
}

struct CosineAndSine {
  double cosine;
  double sine;
};

inline CosineAndSine cosineAndSine(double angle_rad) {
  // A remainder is exact, and leaves at most half a turn.
  const double x = std::remainder(angle_rad, 2 * std::numbers::pi);
  double cosine = 1;
  double sine = 1;
  for (int even = 30; even > 0; even -= 2) {
    cosine = 1 - x * x * cosine / (even * (even - 1));
    sine = 1 - x * x * sine / (even * (even + 1));
  }
  return {cosine, x * sine};
}

}  // namespace tsdf
