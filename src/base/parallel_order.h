#pragma once

#include <atomic>

#include "base/parallel.h"

namespace tsdf {

/// Like parallelFor, but the calls start in the order of their indices. With the longest first, no
/// thread is left with a long one at the end.
template <typename Body>
void parallelForInOrder(size_t count, const Body& body) {
  std::atomic<size_t> next = 0;
  parallelFor(count, [&](size_t /*any*/) { body(next++); });
}

}  // namespace tsdf
