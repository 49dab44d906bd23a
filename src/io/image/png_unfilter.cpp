// A pixel depends on those to its left, above it and above-left, so a row cannot be vectorised.
// A diagonal can: each of 8 lanes takes one row, a pixel behind the lane above it. Wider vectors
// hold several such groups of rows, each some way behind the group above it.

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

constexpr hn::CappedTag<uint8_t, 64> kBytes;
constexpr hn::Repartition<uint16_t, decltype(kBytes)> kPixels;
using Vector = hn::Vec<decltype(kBytes)>;

constexpr ptrdiff_t kRows = 8;
constexpr ptrdiff_t kBandRows = hn::MaxLanes(kPixels);
/// A group reads the last row of the group above from memory, some steps after that was stored.
constexpr ptrdiff_t kGroupLag = 24;
/// How many pixels each row of a band is behind the first.
constexpr ptrdiff_t lagOf(ptrdiff_t row) { return row / kRows * kGroupLag + row % kRows; }
constexpr ptrdiff_t kMargin = lagOf(kBandRows - 1) + kRows + 1;
static_assert(2 * kMargin <= kUnfilterMarginBytes);

/// Loads 16 bytes for each group of rows, from `address_of(first row of the group)`.
template <typename Tag, typename AddressOf>
HWY_INLINE hn::Vec<Tag> loadGroups(Tag d, const AddressOf& address_of, ptrdiff_t row = 0) {
  if constexpr (hn::MaxLanes(Tag()) == 16) {
    return hn::LoadU(d, address_of(row));
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(d, loadGroups(half, address_of, row + hn::MaxLanes(half) / 2),
                       loadGroups(half, address_of, row));
  }
}

template <typename Tag, typename AddressOf>
HWY_INLINE void storeGroups(hn::Vec<Tag> bytes, Tag d, const AddressOf& address_of,
                            ptrdiff_t row = 0) {
  if constexpr (hn::MaxLanes(Tag()) == 16) {
    hn::StoreU(bytes, d, address_of(row));
  } else {
    const hn::Half<Tag> half;
    storeGroups(hn::LowerHalf(half, bytes), half, address_of, row);
    storeGroups(hn::UpperHalf(half, bytes), half, address_of, row + hn::MaxLanes(half) / 2);
  }
}

enum Filter : uint8_t { kNone, kSub, kUp, kAverage, kPaeth };

/// Three perfect shuffles transpose the 8x8 pixels of each group.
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

/// Unfilters a band into `out`, before which lies the row above it. Rows of `out` are `stride`
/// bytes apart, and have margins of kMargin pixels.
template <bool kAnyAverage>
void unfilterBand(const uint8_t* const (&rows)[kBandRows], ptrdiff_t width, uint8_t* out,
                  ptrdiff_t stride) {
  const auto lanes_of = [&](Filter one, Filter other) HWY_ATTR {
    uint16_t lanes[kBandRows];
    for (size_t row = 0; row < kBandRows; ++row)
      lanes[row] = rows[row][0] == one || rows[row][0] == other ? 0xFFFF : 0;
    return hn::BitCast(kBytes, hn::LoadU(kPixels, lanes));
  };
  // With the neighbours that a filter ignores set to zero, Paeth's predictor is that filter.
  const Vector uses_left = lanes_of(kSub, kPaeth);
  const Vector uses_above = lanes_of(kUp, kPaeth);
  const Vector uses_corner = hn::And(uses_left, uses_above);
  const Vector averages = lanes_of(kAverage, kAverage);
  int16_t row_lags[kBandRows];
  for (ptrdiff_t row = 0; row < kBandRows; ++row) row_lags[row] = static_cast<int16_t>(lagOf(row));
  const hn::RebindToSigned<decltype(kPixels)> signed_pixels;
  const auto lags = hn::LoadU(signed_pixels, row_lags);

  Vector left = hn::Zero(kBytes);
  Vector corner = hn::Zero(kBytes);
  for (ptrdiff_t x = 0; x < width + lagOf(kBandRows - 1); x += kRows) {
    Vector steps[kRows];
#pragma GCC unroll 8
    for (ptrdiff_t row = 0; row < kRows; ++row) {
      steps[row] = loadGroups(
          kBytes, [&](ptrdiff_t top) { return rows[top + row] + 1 + 2 * (x - lagOf(top + row)); });
    }
    transpose(steps);
    // A row that has not started yet must stay zero.
    for (ptrdiff_t step = 0; step < kRows && x < lagOf(kBandRows - 1); ++step) {
      const auto waits = hn::Gt(lags, hn::Set(signed_pixels, static_cast<int16_t>(x + step)));
      steps[step] =
          hn::BitCast(kBytes, hn::IfThenZeroElse(waits, hn::BitCast(signed_pixels, steps[step])));
    }
    Vector group_above = loadGroups(
        kBytes, [&](ptrdiff_t top) { return out + (top - 1) * stride + 2 * (x - lagOf(top)); });
#pragma GCC unroll 8
    for (ptrdiff_t step = 0; step < kRows; ++step) {
      group_above = hn::CombineShiftRightBytes<2>(kBytes, group_above, group_above);
      const Vector above = hn::CombineShiftRightBytes<14>(kBytes, left, group_above);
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
      storeGroups(steps[row], kBytes, [&](ptrdiff_t top) {
        return out + (top + row) * stride + 2 * (x - lagOf(top + row));
      });
    }
  }
}

bool unfilter(const uint8_t* filtered, int width, int height, uint16_t* HWY_RESTRICT pixels) {
  const ptrdiff_t stride = width + 2 * kMargin;
  // The row above the band comes first.
  std::vector<uint16_t> band((1 + kBandRows) * stride);
  auto* const out = reinterpret_cast<uint8_t*>(band.data() + stride + kMargin);
  for (ptrdiff_t top = 0; top < height; top += kBandRows) {
    const ptrdiff_t count = std::min(kBandRows, height - top);
    const uint8_t* rows[kBandRows];
    bool any_average = false;
    for (ptrdiff_t row = 0; row < kBandRows; ++row) {
      rows[row] = filtered + (top + std::min(row, count - 1)) * (1 + 2 * ptrdiff_t{width});
      any_average |= rows[row][0] == kAverage;
    }
    (any_average ? unfilterBand<true> : unfilterBand<false>)(rows, width, out, 2 * stride);
    for (ptrdiff_t row = 0; row < count; ++row) {
      const uint16_t* HWY_RESTRICT big_endian = &band[(1 + row) * stride + kMargin];
      for (int x = 0; x < width; ++x) {
        *pixels++ = static_cast<uint16_t>(big_endian[x] << 8 | big_endian[x] >> 8);
      }
    }
    std::copy_n(&band[kBandRows * stride], stride, band.data());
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
