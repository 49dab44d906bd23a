#include "slam/shrinking.h"

#include <algorithm>
#include <vector>

#include "rules/packing.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "slam/shrinking.cpp"
#include <hwy/foreach_target.h>
// This must come after foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tsdf::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Copies each pixel's two readings in one row. The compiler vectorises it where `stride` is
/// constant.
template <typename Pixel>
HWY_INLINE void takePairs(const Pixel* row, ptrdiff_t stride, ptrdiff_t count,
                          float* HWY_RESTRICT left, float* HWY_RESTRICT right) {
  const ptrdiff_t next = stride > 1 ? 1 : 0;
  for (ptrdiff_t i = 0; i < count; ++i) {
    left[i] = static_cast<float>(row[i * stride]);
    right[i] = static_cast<float>(row[i * stride + next]);
  }
}

template <typename Pixel>
size_t shrinkPixels(const DepthView& view, const Shrinking& how, uint16_t* depths) {
  const hn::CappedTag<float, 16> d;
  const hn::RebindToSigned<decltype(d)> ints;
  const hn::Rebind<uint16_t, decltype(d)> shorts;
  const ptrdiff_t width = view.width / how.stride;
  // The padding is zero, which is no reading.
  const ptrdiff_t padded = width + 16;
  std::vector<float> corners(4 * padded);
  std::vector<uint16_t> means(padded);
  size_t readings = 0;
  for (ptrdiff_t row = 0; row < view.height / how.stride; ++row) {
    for (ptrdiff_t down = 0; down < 2; ++down) {
      const Pixel* from = static_cast<const Pixel*>(view.depth) +
                          (row * how.stride + how.margin() + down * how.next()) * view.width +
                          how.margin();
      float* left = &corners[2 * down * padded];
      how.stride == 2 ? takePairs(from, 2, width, left, left + padded)
                      : takePairs(from, how.stride, width, left, left + padded);
    }
    for (ptrdiff_t i = 0; i < width; i += static_cast<ptrdiff_t>(hn::Lanes(d))) {
      const auto a = hn::LoadU(d, &corners[i]);
      const auto b = hn::LoadU(d, &corners[padded + i]);
      const auto c = hn::LoadU(d, &corners[2 * padded + i]);
      const auto e = hn::LoadU(d, &corners[3 * padded + i]);
      const auto least = hn::Min(hn::Min(a, b), hn::Min(c, e));
      const auto most = hn::Max(hn::Max(a, b), hn::Max(c, e));
      const auto sum = hn::Add(hn::Add(a, b), hn::Add(c, e));
      // The sum's own test catches a NaN, which Min() and Max() treat differently on each
      // processor.
      const auto counts = hn::And(
          hn::And(hn::Ge(least, hn::Set(d, view.min_raw)), hn::Gt(sum, hn::Zero(d))),
          hn::Le(most, hn::Min(hn::Set(d, view.max_raw), hn::Mul(least, hn::Set(d, kEdgeRatio)))));
      const auto mean = hn::Add(hn::Mul(sum, hn::Set(d, 0.25F * how.scale)), hn::Set(d, 0.5F));
      hn::StoreU(hn::DemoteTo(shorts, hn::ConvertTo(ints, hn::IfThenElseZero(counts, mean))),
                 shorts, &means[i]);
      readings += hn::CountTrue(d, counts);
    }
    std::copy_n(means.data(), width, depths + row * width);
  }
  return readings;
}

HWY_FLATTEN size_t shrink(const DepthView& view, const Shrinking& how, uint16_t* depths) {
  return view.type == DepthType::kFloat32 ? shrinkPixels<float>(view, how, depths)
                                          : shrinkPixels<uint16_t>(view, how, depths);
}

}  // namespace tsdf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tsdf {

HWY_EXPORT(shrink);

size_t Shrinking::apply(const DepthView& view, uint16_t* depths) const {
  return HWY_DYNAMIC_DISPATCH(shrink)(view, *this, depths);
}

}  // namespace tsdf
#endif
