#include "volume/blocks/block_pairs.h"

namespace tsdf {

std::vector<BlockPair> BlockPairs::next(size_t most) {
  for (Side& side : sides_) {
    if (!side.needsChunk()) continue;
    side.chunk = {};
    side.chunk = side.stream->next();
    side.done = 0;
    side.ended = side.chunk.blocks.empty();
  }
  auto& [a, b] = sides_;
  std::vector<BlockPair> pairs;

  while (pairs.size() < most && !a.needsChunk() && !b.needsChunk() && !(a.ended && b.ended)) {
    BlockKey key = a.ended ? b.chunk.blocks[b.done].key : a.chunk.blocks[a.done].key;
    if (!b.ended) key = std::min(key, b.chunk.blocks[b.done].key);
    const auto take = [key](Side& side) {
      const bool present = !side.ended && side.chunk.blocks[side.done].key == key;
      return present ? side.chunk.blocks[side.done++] : BlockView{key, nullptr, nullptr};
    };
    pairs.push_back({take(a), take(b)});
  }
  return pairs;
}

}  // namespace tsdf
