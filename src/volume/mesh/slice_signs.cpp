#include "volume/mesh/slice_signs.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "volume/mesh/slice_signs.cpp"
#include <hwy/foreach_target.h>
// These must come after foreach_target.h.
#include <hwy/highway.h>

#include "base/mask_bits.h"

HWY_BEFORE_NAMESPACE();
namespace tsdf::HWY_NAMESPACE {

void findSigns(const Voxel* voxels, uint32_t min_weight, SliceSigns* signs) {
  const hn::CappedTag<int64_t, 8> d;
  const auto weight_bits = hn::Set(d, weightOf(~Voxel{0}));
  const auto too_light = hn::Set(d, int64_t{min_weight} - 1);
  const auto* words = reinterpret_cast<const int64_t*>(voxels);
  const auto is_observed = [&](size_t i) HWY_ATTR {
    return hn::Gt(hn::And(hn::LoadU(d, words + i), weight_bits), too_light);
  };
  const auto is_inside = [&](size_t i)
                             HWY_ATTR { return hn::Lt(hn::LoadU(d, words + i), hn::Zero(d)); };
  for (int slice = 0; slice < kBlockSide; ++slice, words += kSliceVoxels)
    signs[slice] = {bitsWhere(d, is_observed), bitsWhere(d, is_inside)};
}

}  // namespace tsdf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tsdf {

HWY_EXPORT(findSigns);

void findBlockSigns(const Voxel* voxels, uint32_t min_weight, SliceSigns* signs) {
  HWY_DYNAMIC_DISPATCH(findSigns)(voxels, min_weight, signs);
}

}  // namespace tsdf
#endif
