#pragma once

#include <deque>
#include <span>

#include "rules/backend/block_stream.h"

namespace tsdf {

/// The blocks that have the same x and y. It has 64 bits, so a step from a key cannot overflow.
struct Row {
  static constexpr int64_t kBefore = -(int64_t{1} << 40);
  static constexpr int64_t kAfter = -kBefore;

  int64_t x = kBefore;
  /// The default sorts before every row of layer x.
  int64_t y = kBefore;

  static Row of(const BlockView& block) { return {block.key.x, block.key.y}; }
  friend auto operator<=>(const Row&, const Row&) = default;
};

/// The blocks of a stream that its reader still needs.
class HeldBlocks {
 public:
  /// Takes the stream's next chunk. Returns false at the end of the stream.
  bool extend(BlockStream& stream) {
    BlockChunk chunk = stream.next();
    if (chunk.blocks.empty()) return false;
    blocks_.insert(blocks_.end(), chunk.blocks.begin(), chunk.blocks.end());
    if (!chunk.owner) return true;
    const bool colored = std::ranges::any_of(chunk.blocks, &BlockView::colors);
    owners_.push_back({Row::of(chunk.blocks.back()),
                       std::max(chunk.owner_bytes, chunk.blocks.size() * blockBytes(colored)),
                       std::move(chunk.owner)});
    bytes_ += owners_.back().bytes;
    return true;
  }

  void dropBefore(Row row) {
    blocks_.erase(blocks_.begin(), blocks_.begin() + static_cast<ptrdiff_t>(firstAt(row)));
    for (; !owners_.empty() && owners_.front().last < row; owners_.pop_front())
      bytes_ -= owners_.front().bytes;
  }

  [[nodiscard]] size_t firstAt(Row row) const {
    return std::ranges::lower_bound(blocks_, row, {}, Row::of) - blocks_.begin();
  }
  [[nodiscard]] std::span<const BlockView> blocks() const { return blocks_; }
  /// The memory that the held blocks keep alive.
  [[nodiscard]] size_t bytes() const { return bytes_; }

 private:
  struct Owner {
    Row last;
    size_t bytes;
    std::shared_ptr<const void> memory;
  };

  std::vector<BlockView> blocks_;
  std::deque<Owner> owners_;
  size_t bytes_ = 0;
};

}  // namespace tsdf
