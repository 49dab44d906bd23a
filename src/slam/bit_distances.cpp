// Baseline x86-64 cannot count bits in one instruction, so this loop is compiled for each
// instruction set.

#include "slam/bit_distances.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "slam/bit_distances.cpp"
#include <hwy/foreach_target.h>
// This must come after foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tsdf::HWY_NAMESPACE {

HWY_FLATTEN size_t listAlikeFeatures(const Descriptor& descriptor,
                                     std::span<const Feature> features, int most_bits,
                                     uint32_t* alike) {
  const Descriptor own = descriptor;
  size_t count = 0;
  for (uint32_t i = 0; i < features.size(); ++i) {
    size_t bits = 0;
    for (size_t word = 0; word < own.size(); ++word)
      bits += hwy::PopCount(own[word] ^ features[i].descriptor[word]);
    alike[count] = static_cast<uint32_t>(bits << 16 | i);
    count += bits <= static_cast<size_t>(most_bits) ? 1 : 0;
  }
  return count;
}

}  // namespace tsdf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tsdf {

HWY_EXPORT(listAlikeFeatures);

size_t listAlike(const Descriptor& descriptor, std::span<const Feature> features, int most_bits,
                 uint32_t* alike) {
  return HWY_DYNAMIC_DISPATCH(listAlikeFeatures)(descriptor, features, most_bits, alike);
}

}  // namespace tsdf
#endif
