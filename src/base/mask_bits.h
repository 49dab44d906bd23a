// Highway compiles this header once for each instruction set, so its guard toggles. Include it
// after <hwy/highway.h>.
#if defined(TSDF_MASK_BITS_TOGGLE) == defined(HWY_TARGET_TOGGLE)
#ifdef TSDF_MASK_BITS_TOGGLE
#undef TSDF_MASK_BITS_TOGGLE
#else
#define TSDF_MASK_BITS_TOGGLE
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tsdf::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// A bit for each of 64 items. `test(i)` gives the mask of the items from `i` on, up to 16 of them.
template <typename Tag, typename Test>
HWY_INLINE uint64_t bitsWhere(Tag d, const Test& test) {
  uint64_t bits = 0;
#pragma GCC unroll 16
  for (size_t i = 0; i < 64; i += hn::Lanes(d)) {
    uint8_t bytes[8] = {};
    hn::StoreMaskBits(d, test(i), bytes);
    bits |= (bytes[0] | uint64_t{bytes[1]} << 8) << i;
  }
  return bits;
}

/// A bit for each of 64 values that is over 0.
HWY_INLINE uint64_t positiveBits(const int32_t* values) {
  const hn::CappedTag<int32_t, 16> d;
  return bitsWhere(
      d, [&](size_t i) HWY_ATTR { return hn::Gt(hn::LoadU(d, values + i), hn::Zero(d)); });
}

}  // namespace tsdf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
