#pragma once

#include <memory>
#include <vector>

#include "base/platform.h"

namespace tsdf {

/// Leaves new elements uninitialised, and takes large arrays straight from the system.
template <typename T>
struct PageAllocator {
  using value_type = T;

  PageAllocator() = default;
  template <typename U>
  explicit PageAllocator(const PageAllocator<U>& /*other*/) {}

  T* allocate(size_t count) {
    if (!isLarge(count)) return std::allocator<T>().allocate(count);
    return static_cast<T*>(platform::allocatePages(count * sizeof(T)));
  }
  void deallocate(T* elements, size_t count) noexcept {
    if (isLarge(count)) {
      platform::freePages(elements, count * sizeof(T));
    } else {
      std::allocator<T>().deallocate(elements, count);
    }
  }
  template <typename U>
  void construct(U* element) noexcept {
    ::new (static_cast<void*>(element)) U;
  }
  friend bool operator==(const PageAllocator& /*a*/, const PageAllocator& /*b*/) { return true; }

 private:
  static bool isLarge(size_t count) { return count * sizeof(T) >= (size_t{1} << 20); }
};

/// A vector of plain data whose `resize` does not clear.
template <typename T>
using Array = std::vector<T, PageAllocator<T>>;

/// Zeroed pages with an owner.
inline std::shared_ptr<std::byte> makePages(size_t bytes) {
  return {static_cast<std::byte*>(platform::allocatePages(bytes)),
          [bytes](std::byte* pages) { platform::freePages(pages, bytes); }};
}

/// The most memory that an array takes, once it is filled to its capacity.
template <typename T>
size_t arrayBytes(const Array<T>& array) {
  return platform::pageBytes(array.capacity() * sizeof(T));
}

constexpr size_t divideRoundingUp(size_t count, size_t divisor) {
  return (count + divisor - 1) / divisor;
}

constexpr size_t roundUp(size_t count, size_t multiple) {
  return divideRoundingUp(count, multiple) * multiple;
}

}  // namespace tsdf
