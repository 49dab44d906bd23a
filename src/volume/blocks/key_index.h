#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "base/prefetch.h"
#include "rules/block.h"

namespace tsdf {

/// Numbers packed keys 0, 1, 2... in the order they first come. An open-addressing hash table.
class KeyIndex {
 public:
  static constexpr uint32_t kAbsent = ~0U;

  explicit KeyIndex(size_t expected_keys = 0) { reset(expected_keys); }

  void reset(size_t expected_keys) {
    slots_.assign(std::bit_ceil(std::max<size_t>(2 * expected_keys, 4)), Slot{});
    size_ = 0;
  }

  [[nodiscard]] uint32_t size() const { return size_; }

  [[nodiscard]] uint32_t find(PackedKey key) const { return slots_[slotOf(key)].number; }

  /// Starts to load what a search for the key will read.
  void prefetch(PackedKey key) const { prefetchLine(&slots_[hashOf(key) & (slots_.size() - 1)]); }

  /// A new key gets the number that size() was.
  uint32_t insert(PackedKey key) {
    Slot& slot = slots_[slotOf(key)];
    if (slot.key != kNoKey) return slot.number;
    slot = {key, size_++};
    if (2 * size_t{size_} > slots_.size()) grow();
    return size_ - 1;
  }

 private:
  struct Slot {
    PackedKey key = kNoKey;
    uint32_t number = kAbsent;
  };

  [[nodiscard]] size_t slotOf(PackedKey key) const {
    const size_t mask = slots_.size() - 1;
    size_t at = hashOf(key) & mask;
    while (slots_[at].key != key && slots_[at].key != kNoKey) at = (at + 1) & mask;
    return at;
  }

  void grow() {
    std::vector<Slot> old(2 * slots_.size());
    old.swap(slots_);
    for (const Slot& slot : old) {
      if (slot.key != kNoKey) slots_[slotOf(slot.key)] = slot;
    }
  }

  std::vector<Slot> slots_;
  uint32_t size_ = 0;
};

}  // namespace tsdf
