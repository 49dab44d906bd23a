#include "volume/mesh/slice_signs.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "volume/mesh/slice_signs.cpp"
#include <hwy/foreach_target.h>
// This must come after foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tsdf::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

void findSigns(const Voxel* voxels, uint32_t min_weight, SliceSigns* signs) {
  const hn::CappedTag<int64_t, 8> d;
  const auto bits_of = [d](auto mask) HWY_ATTR {
    uint8_t bits[8];
    hn::StoreMaskBits(d, mask, bits);
    return uint64_t{bits[0]};
  };
  const auto weight_bits = hn::Set(d, weightOf(~Voxel{0}));
  const auto too_light = hn::Set(d, int64_t{min_weight} - 1);
  for (int slice = 0; slice < kBlockSide; ++slice, voxels += kSliceVoxels) {
    SliceSigns found{};
#pragma GCC unroll 16
    for (size_t bit = 0; bit < kSliceVoxels; bit += hn::Lanes(d)) {
      const auto words = hn::LoadU(d, reinterpret_cast<const int64_t*>(voxels + bit));
      found.observed |= bits_of(hn::Gt(hn::And(words, weight_bits), too_light)) << bit;
      found.inside |= bits_of(hn::Lt(words, hn::Zero(d))) << bit;
    }
    signs[slice] = found;
  }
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
