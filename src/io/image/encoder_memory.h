#pragma once

#include "base/memory_budget.h"

namespace tsdf {

/// About what OpenCV and the libraries that it loads take.
constexpr size_t kEncoderLibraryBytes = 48 * kMegabyte;

/// Throws as MemoryBudget::require() does, unless the libraries of writeImage() can be loaded
/// within the budget. `bytes` are what the picture takes after that.
inline void requireRoomForEncoder(const MemoryBudget& memory, size_t bytes, const Message& what,
                                  const Message& other_cure = {}) {
  if (memory.freeBytes() < kEncoderLibraryBytes)
    memory.require(kEncoderLibraryBytes + bytes, what, other_cure);
}

}  // namespace tsdf
