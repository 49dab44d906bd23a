#include "pipeline/demo/patterns.h"

#include "base/random.h"
#include "rules/shading.h"

namespace tsdf {
namespace {

constexpr Rgba kCream = makeRgba(244, 232, 204);
constexpr Rgba kNavy = makeRgba(36, 52, 92);

double fractionOf(double value) { return value - std::floor(value); }

/// From 0 at whole numbers to 1 halfway between them.
double zigzag(double value) { return 1 - std::fabs(2 * fractionOf(value) - 1); }

/// The same number from 0 to 1 for all values between two whole numbers.
double lotOf(double value) {
  return Random(static_cast<uint64_t>(static_cast<int64_t>(std::floor(value)))).uniform();
}

Rgba dimmed(Rgba color, double factor) {
  return colorOf(levelsOf(color) * static_cast<float>(factor));
}

}  // namespace

Rgba woodGrain(Double3 place_m, Rgba color) {
  const double rings = 28 * (place_m.y + place_m.z) + 0.9 * std::sin(5 * place_m.x + 9 * place_m.y);
  return dimmed(color, 0.88 + 0.16 * zigzag(rings));
}

Rgba floorboards(Double3 place_m, Rgba color) {
  const double row = place_m.y / 0.16 + 0.37;
  const double board = place_m.x / 1.1 + lotOf(row) + 10 * std::floor(row);
  if (fractionOf(row) < 0.05 || fractionOf(board) < 0.008) return dimmed(color, 0.55);
  return dimmed(woodGrain(place_m + Double3{board, 0, 0}, color), 0.86 + 0.2 * lotOf(board));
}

Rgba wallpaper(Double3 place_m, Rgba color) {
  const double across = (place_m.x + place_m.y) / 0.2;
  const bool is_diamond = zigzag(across) + zigzag(place_m.z / 0.2) < 0.24;
  return dimmed(color, is_diamond ? 0.7 : zigzag(across) > 0.94 ? 0.84 : 1);
}

Rgba plaid(Double3 place_m, Rgba color) {
  double factor = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const double stripe = zigzag(place_m[axis] / 0.13 + 0.19);
    factor *= stripe < 0.08 ? 1.35 : stripe > 0.7 ? 0.88 : 1;
  }
  return dimmed(color, factor);
}

Rgba rug(Double3 place_m, Rgba color) {
  const double ring = 5 * std::hypot(place_m.x, place_m.y / 0.75);
  const double teeth = std::atan2(place_m.y / 0.75, place_m.x) * 2.2282 * (1 + std::floor(ring));
  const double across = fractionOf(ring);
  if (across > 0.8) return across > 0.87 && across < 0.93 ? kCream : kNavy;
  const double diamond = zigzag(teeth) + std::fabs(across - 0.4) / 0.3;
  return diamond < 0.35 ? kNavy : diamond < 0.8 ? kCream : color;
}

Rgba landscape(Double3 place_m, Rgba color) {
  const double x = place_m.x;
  const double z = place_m.z;
  if (std::fabs(x) > 0.52 || std::fabs(z) > 0.3) return makeRgba(70, 48, 34);
  for (int ridge = 0; ridge < 4; ++ridge) {
    const double crest_m =
        0.07 * ridge - 0.24 + 0.09 * zigzag(x * (2 + ridge) + 0.3 * ridge) + 0.015 * zigzag(17 * x);
    if (z < crest_m) return dimmed(makeRgba(40, 62, 84), 1 + 0.55 * ridge);
  }
  return std::hypot(x - 0.2, z - 0.15) < 0.08 ? kCream : dimmed(color, 1.1 - z);
}

Rgba poster(Double3 place_m, Rgba color) {
  if (std::fabs(place_m.y) > 0.26 || std::fabs(place_m.z) > 0.36) return kCream;
  const double ring = std::hypot(place_m.y, place_m.z - 0.08) / 0.04;
  return ring < 5.5 && fractionOf(ring) < 0.5 ? kCream : color;
}

Rgba bookSpine(Double3 place_m, Rgba color) {
  const bool is_title = std::fabs(place_m.z) < 0.04 && std::fabs(place_m.y) < 0.012;
  return is_title || std::fabs(std::fabs(place_m.z) - 0.08) < 0.006 ? kCream : color;
}

}  // namespace tsdf
