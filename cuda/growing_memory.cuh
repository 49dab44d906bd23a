#pragma once

#include <vector>

#include "cuda/runtime.cuh"

namespace tsdf::cuda {

/// Whether the current GPU can hold a GrowingMemory.
bool canMapMemory();

/// Device memory that grows with no copy, and so never needs room for its old and its new self.
/// Pieces of memory are mapped one after another into a range of addresses.
class GrowingMemory {
 public:
  explicit GrowingMemory(const Stream& stream) : stream_(stream) {}
  GrowingMemory(const GrowingMemory&) = delete;
  GrowingMemory& operator=(const GrowingMemory&) = delete;
  ~GrowingMemory() { release(); }

  /// The content stays, though its address may change. New bytes are zero.
  void growTo(size_t bytes);
  /// Waits for the stream, and frees all of it.
  void release() noexcept;

  template <typename T>
  [[nodiscard]] T* as() const {
    return reinterpret_cast<T*>(address_);  // NOLINT(performance-no-int-to-ptr)
  }
  [[nodiscard]] bool empty() const { return pieces_.empty(); }

 private:
  struct Piece {
    unsigned long long handle;
    size_t bytes;
  };

  /// Moves the pieces to a new range of that size.
  void moveToRange(size_t bytes);
  void map(const Piece& piece, uintptr_t address) const;
  void leaveRange() const noexcept;

  const Stream& stream_;
  std::vector<Piece> pieces_;
  uintptr_t address_ = 0;
  size_t range_bytes_ = 0;
  size_t bytes_ = 0;
};

}  // namespace tsdf::cuda
