#include "pipeline/fusion/carving_order.h"

namespace tsdf {
namespace {

/// Morton's order, by the axis with the highest bit that differs (Chan 2002).
bool isEarlierOnCurve(BlockKey a, BlockKey b) {
  int axis = 0;
  uint32_t highest = 0;
  for (int i = 0; i < 3; ++i) {
    const auto differing = static_cast<uint32_t>(a[i] ^ b[i]);
    if (highest >= differing || highest >= (highest ^ differing)) continue;
    axis = i;
    highest = differing;
  }
  return a[axis] < b[axis];
}

}  // namespace

std::span<const BlockKey> CarvingOrder::from(uint64_t place) {
  while (place >= group_place_ + group_.size()) {
    group_place_ += group_.size();
    group_.clear();
    for (std::optional<BlockKey> key; group_.size() < group_blocks_ && (key = stored_());)
      group_.push_back(*key);
    if (group_.empty()) return {};
    std::ranges::sort(group_, isEarlierOnCurve);
  }
  return std::span(group_).subspan(place - group_place_);
}

}  // namespace tsdf
