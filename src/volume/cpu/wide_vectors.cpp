#include "volume/cpu/wide_vectors.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "volume/cpu/wide_vectors.cpp"
#include <hwy/foreach_target.h>
// This must come after foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tsdf::HWY_NAMESPACE {

size_t vectorBytes() { return hwy::HWY_NAMESPACE::Lanes(HWY_FULL(uint8_t)()); }

}  // namespace tsdf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tsdf {

HWY_EXPORT(vectorBytes);

bool hasWideVectors() { return HWY_DYNAMIC_DISPATCH(vectorBytes)() >= 32; }

}  // namespace tsdf
#endif
