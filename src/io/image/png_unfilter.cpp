// A pixel depends on those to its left, above it and above-left, so a row cannot be vectorised.
// A diagonal can: each of 8 lanes takes one row, a pixel behind the lane above it.

#include "io/image/decoders.h"

#include <algorithm>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "io/image/png_unfilter.cpp"
#include <hwy/foreach_target.h>
// This must come after foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tsdf::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

#if HWY_TARGET == HWY_SCALAR || HWY_HAVE_SCALABLE || HWY_TARGET == HWY_SVE_256 || \
    HWY_TARGET == HWY_SVE2_128

bool unfilter(const uint8_t* /*rows*/, int /*width*/, int /*height*/, uint16_t* /*pixels*/) {
  return false;
}

#else

constexpr ptrdiff_t kRows = 8;
constexpr hn::Full128<uint8_t> kBytes;
constexpr hn::Full128<uint16_t> kPixels;
using Vector = hn::Vec<hn::Full128<uint8_t> >;

enum Filter : uint8_t { kNone, kSub, kUp, kAverage, kPaeth };

/// Three perfect shuffles transpose 8x8 pixels.
HWY_INLINE void transpose(Vector (&rows)[kRows]) {
#pragma GCC unroll 3
  for (int round = 0; round < 3; ++round) {
    Vector mixed[kRows];
#pragma GCC unroll 4
    for (size_t i = 0; i < kRows / 2; ++i) {
      const auto a = hn::BitCast(kPixels, rows[i]);
      const auto b = hn::BitCast(kPixels, rows[i + kRows / 2]);
      mixed[2 * i] = hn::BitCast(kBytes, hn::InterleaveLower(kPixels, a, b));
      mixed[2 * i + 1] = hn::BitCast(kBytes, hn::InterleaveUpper(kPixels, a, b));
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < kRows; ++i) rows[i] = mixed[i];
  }
}

/// Paeth's predictor within 8 bits. Of left and above, it takes the greater if the corner is in the
/// lowest third between them, the lesser if in the highest third, and else the corner.
HWY_INLINE Vector paeth(Vector left, Vector above, Vector corner) {
  const Vector low = hn::Min(left, above);
  const Vector high = hn::Max(left, above);
  const Vector over_low = hn::SaturatedSub(corner, low);
  const Vector under_high = hn::SaturatedSub(high, corner);
  const auto at_most_half = [](Vector a, Vector b)
                                HWY_ATTR { return hn::Eq(hn::Min(a, hn::SaturatedSub(b, a)), a); };
  return hn::IfThenElse(at_most_half(over_low, under_high), high,
                        hn::IfThenElse(at_most_half(under_high, over_low), low, corner));
}

/// Unfilters 8 rows into `out`, whose last row holds the row above them until then. Rows of `out`
/// are `stride` bytes apart, and have margins of 16 pixels.
template <bool kAnyAverage>
void unfilterBand(const uint8_t* const (&rows)[kRows], ptrdiff_t width, uint8_t* out,
                  ptrdiff_t stride) {
  const auto lanes_with = [&](auto is_wanted) HWY_ATTR {
    uint16_t lanes[kRows];
    for (size_t row = 0; row < kRows; ++row) lanes[row] = is_wanted(rows[row][0]) ? 0xFFFF : 0;
    return hn::BitCast(kBytes, hn::LoadU(kPixels, lanes));
  };
  // With the neighbours that a filter ignores set to zero, Paeth's predictor is that filter.
  const Vector uses_left = lanes_with([](int f) { return f == kSub || f == kPaeth; });
  const Vector uses_above = lanes_with([](int f) { return f == kUp || f == kPaeth; });
  const Vector uses_corner = hn::And(uses_left, uses_above);
  const Vector averages = lanes_with([](int f) { return f == kAverage; });

  Vector left = hn::Zero(kBytes);
  Vector corner = hn::Zero(kBytes);
  for (ptrdiff_t x = 0; x < width + kRows - 1; x += kRows) {
    Vector steps[kRows];
#pragma GCC unroll 8
    for (ptrdiff_t row = 0; row < kRows; ++row) {
      steps[row] = hn::LoadU(kBytes, rows[row] + 1 + 2 * (x - row));
      if (x == 0) steps[row] = hn::IfThenZeroElse(hn::FirstN(kBytes, 2 * row), steps[row]);
    }
    transpose(steps);
#pragma GCC unroll 8
    for (ptrdiff_t step = 0; step < kRows; ++step) {
      const Vector band_above = hn::LoadU(kBytes, out + (kRows - 1) * stride + 2 * (x + step - 7));
      const Vector above = hn::CombineShiftRightBytes<14>(kBytes, left, band_above);
      Vector predicted =
          paeth(hn::And(left, uses_left), hn::And(above, uses_above), hn::And(corner, uses_corner));
      if constexpr (kAnyAverage) {
        const Vector rounded_down = hn::Not(hn::AverageRound(hn::Not(left), hn::Not(above)));
        predicted = hn::Or(predicted, hn::And(averages, rounded_down));
      }
      steps[step] = left = hn::Add(steps[step], predicted);
      corner = above;
    }
    transpose(steps);
#pragma GCC unroll 8
    for (ptrdiff_t row = 0; row < kRows; ++row) {
      hn::StoreU(steps[row], kBytes, out + row * stride + 2 * (x - row));
    }
  }
}

bool unfilter(const uint8_t* filtered, int width, int height, uint16_t* HWY_RESTRICT pixels) {
  constexpr ptrdiff_t kMargin = 16;
  const ptrdiff_t stride = width + 2 * kMargin;
  std::vector<uint16_t> band(kRows * stride);
  auto* const out = reinterpret_cast<uint8_t*>(band.data() + kMargin);
  for (ptrdiff_t top = 0; top < height; top += kRows) {
    const ptrdiff_t count = std::min(kRows, height - top);
    const uint8_t* rows[kRows];
    bool any_average = false;
    for (ptrdiff_t row = 0; row < kRows; ++row) {
      rows[row] = filtered + (top + std::min(row, count - 1)) * (1 + 2 * ptrdiff_t{width});
      any_average |= rows[row][0] == kAverage;
    }
    (any_average ? unfilterBand<true> : unfilterBand<false>)(rows, width, out, 2 * stride);
    for (ptrdiff_t row = 0; row < count; ++row) {
      const uint16_t* HWY_RESTRICT big_endian = &band[row * stride + kMargin];
      for (int x = 0; x < width; ++x) {
        *pixels++ = static_cast<uint16_t>(big_endian[x] << 8 | big_endian[x] >> 8);
      }
    }
  }
  return true;
}

#endif

}  // namespace tsdf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tsdf {

HWY_EXPORT(unfilter);

bool unfilterGrey16(const uint8_t* rows, int width, int height, uint16_t* pixels) {
  return HWY_DYNAMIC_DISPATCH(unfilter)(rows, width, height, pixels);
}

}  // namespace tsdf
#endif
