#include "surface/texture/sights.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "surface/texture/sights.cpp"
#include <hwy/foreach_target.h>
// This must come after foreach_target.h.
#include <hwy/highway.h>

#include "sensor/image_sampling.h"

HWY_BEFORE_NAMESPACE();
namespace tsdf::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, kBundleSize>;
using Ints = hn::RebindToSigned<Floats>;
constexpr Floats kF{};
constexpr Ints kI{};

HWY_INLINE hn::Vec<Floats> splat(float value) { return hn::Set(kF, value); }

/// One coordinate of the projections of the places from `first` on.
HWY_INLINE hn::Vec<Floats> project(const Projection& to, int axis, const Float3Bundle& places,
                                   size_t first) {
  const Float3 row = std::array{to.per_texel.x, to.per_texel.y, to.per_texel.z}[axis];
  const auto term = [&](const Bundle<float>& values, float factor)
                        HWY_ATTR { return hn::Mul(hn::LoadU(kF, &values[first]), splat(factor)); };
  return hn::Add(hn::Add(term(places.x, row.x), term(places.y, row.y)),
                 hn::Add(term(places.z, row.z), splat(to.origin[axis])));
}

HWY_FLATTEN bool findTrusts(const Float3Bundle& places, const Projection& to_cells,
                            const SurfaceCells& cells, Bundle<float>& trusts) {
  // A coarse mesh and a coarse map of depths put a point this share behind its own surface.
  constexpr float kHiddenFrom = 1.02F;
  const auto zero = hn::Zero(kF);
  auto most = zero;
  for (size_t i = 0; i < kBundleSize; i += hn::Lanes(kF)) {
    const auto z = project(to_cells, 2, places, i);
    const auto inverse = hn::Div(splat(1), z);
    const auto column = hn::Add(hn::Mul(project(to_cells, 0, places, i), inverse), splat(0.5F));
    const auto row = hn::Add(hn::Mul(project(to_cells, 1, places, i), inverse), splat(0.5F));
    const auto is_within = [&](hn::Vec<Floats> at, int count) HWY_ATTR {
      return hn::And(hn::Ge(at, zero), hn::Lt(at, splat(static_cast<float>(count))));
    };
    const auto inside = hn::And(
        hn::Gt(z, zero), hn::And(is_within(column, cells.width), is_within(row, cells.height)));
    auto trust = zero;
    if (!hn::AllFalse(kF, inside)) {
      const auto cell = hn::Add(
          hn::Mul(hn::ConvertTo(kI, hn::IfThenElseZero(inside, row)), hn::Set(kI, cells.width)),
          hn::ConvertTo(kI, hn::IfThenElseZero(inside, column)));
      const auto limit = hn::Mul(hn::GatherIndex(kF, cells.depths_m, cell), splat(kHiddenFrom));
      trust = hn::IfThenElseZero(hn::And(inside, hn::Lt(z, limit)),
                                 hn::GatherIndex(kF, cells.trusts, cell));
    }
    hn::StoreU(trust, kF, &trusts[i]);
    most = hn::Max(most, trust);
  }
  return !hn::AllFalse(kF, hn::Gt(most, zero));
}

HWY_FLATTEN bool findBundle(const Float3Bundle& places, const Projection& to_pixels,
                            const Projection& to_cells, const SurfaceCells& cells, Sights& sights) {
  if (!findTrusts(places, to_cells, cells, sights.trust)) return false;
  for (size_t i = 0; i < kBundleSize; i += hn::Lanes(kF)) {
    const auto trust = hn::LoadU(kF, &sights.trust[i]);
    const auto z = project(to_pixels, 2, places, i);
    const auto shown = hn::And(hn::Gt(trust, hn::Zero(kF)), hn::Gt(z, hn::Zero(kF)));
    const auto inverse = hn::Div(splat(1), z);
    const auto pixel = [&](int axis) HWY_ATTR {
      return hn::IfThenElseZero(shown, hn::Mul(project(to_pixels, axis, places, i), inverse));
    };
    hn::StoreU(pixel(0), kF, &sights.x[i]);
    hn::StoreU(pixel(1), kF, &sights.y[i]);
    hn::StoreU(hn::IfThenElse(shown, z, splat(1)), kF, &sights.depth_m[i]);
    hn::StoreU(hn::IfThenElseZero(shown, trust), kF, &sights.trust[i]);
  }
  return true;
}

/// Along one axis, finds the pixels on both sides of a coordinate, and returns the second's share.
HWY_INLINE hn::Vec<Floats> pixelsAround(const float* coordinates, int shrink, int count,
                                        hn::Vec<Ints>& before, hn::Vec<Ints>& after) {
  const float scale = 1 / static_cast<float>(shrink);
  const auto shrunk =
      hn::Add(hn::Mul(hn::LoadU(kF, coordinates), splat(scale)), splat(0.5F * scale - 0.5F));
  const auto at = hn::Min(hn::Max(shrunk, hn::Zero(kF)), splat(static_cast<float>(count - 1)));
  before = hn::ConvertTo(kI, at);
  after = hn::Min(hn::Add(before, hn::Set(kI, 1)), hn::Set(kI, count - 1));
  return hn::Sub(at, hn::ConvertTo(kF, before));
}

HWY_INLINE hn::Vec<Floats> mix(hn::Vec<Floats> a, hn::Vec<Floats> b, hn::Vec<Floats> share) {
  return hn::Add(a, hn::Mul(hn::Sub(b, a), share));
}

HWY_FLATTEN void sampleBundle(const Image& image, int shrink, const Sights& sights,
                              Float3Bundle& levels) {
  for (size_t i = 0; i < kBundleSize; i += hn::Lanes(kF)) {
    hn::Vec<Ints> left, right, top, bottom;
    const auto across = pixelsAround(&sights.x[i], shrink, image.width(), left, right);
    const auto down = pixelsAround(&sights.y[i], shrink, image.height(), top, bottom);
    const auto colors_at = [&](hn::Vec<Ints> column, hn::Vec<Ints> row) HWY_ATTR {
      return hn::GatherIndex(kI, image.data<int32_t>(),
                             hn::Add(hn::Mul(row, hn::Set(kI, image.width())), column));
    };
    const auto a = colors_at(left, top);
    const auto b = colors_at(right, top);
    const auto c = colors_at(left, bottom);
    const auto d = colors_at(right, bottom);
    const auto mix_channel = [&](int shift, Bundle<float>& mixed) HWY_ATTR {
      const auto level = [&](hn::Vec<Ints> colors) HWY_ATTR {
        return hn::ConvertTo(kF, hn::And(hn::ShiftRightSame(colors, shift), hn::Set(kI, 255)));
      };
      hn::StoreU(mix(mix(level(a), level(b), across), mix(level(c), level(d), across), down), kF,
                 &mixed[i]);
    };
    mix_channel(0, levels.x);
    mix_channel(8, levels.y);
    mix_channel(16, levels.z);
  }
}

}  // namespace tsdf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tsdf {

HWY_EXPORT(findBundle);
HWY_EXPORT(sampleBundle);

bool findSights(const Float3Bundle& places, const Projection& to_pixels, const Projection& to_cells,
                const SurfaceCells& cells, Sights& sights) {
  return HWY_DYNAMIC_DISPATCH(findBundle)(places, to_pixels, to_cells, cells, sights);
}

Float3Bundle levelsAt(const Image& image, int shrink, const Sights& sights) {
  Float3Bundle levels;
  HWY_DYNAMIC_DISPATCH(sampleBundle)(image, shrink, sights, levels);
  return levels;
}

}  // namespace tsdf
#endif
