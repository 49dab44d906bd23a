#include "pipeline/fusion/rank_blocks.h"

#include <atomic>
#include <map>

#include "base/binary.h"
#include "base/parallel.h"
#include "volume/blocks/block_buffer.h"
#include "volume/blocks/stream_adapters.h"
#include "volume/store/run_file.h"

namespace tsdf {
namespace {

std::string pack(std::span<const BlockView> blocks) {
  std::vector<PackedGroup> groups(divideRoundingUp(blocks.size(), RunGroup::kMaxBlocks));
  packGroups(blocks, groups);
  std::string message;
  for (const PackedGroup& group : groups) message += textOf(group.bytes);
  return message;
}

BlockChunk unpack(std::string_view message, BlockBuffers& buffers) {
  std::vector<std::pair<RunEntry, const uint8_t*>> packed;
  bool colored = false;
  for (ByteReader in(bytesOf(message), Communicator::kGarbled); in.left() > 0;) {
    const auto group = in.get<RunGroup>();
    if (!group.hasValidChecksum()) throw ResourceError(Communicator::kGarbled);
    for (const RunEntry& entry : std::span(group.entries).first(group.count)) {
      packed.emplace_back(entry, in.take(entry.bytes()).data());
      colored |= entry.color_bytes > 0;
    }
  }
  const auto buffer = buffers.take(packed.size(), colored);
  BlockChunk chunk{std::vector<BlockView>(packed.size()), buffer};
  parallelFor(packed.size(), 16, [&](size_t i) {
    const auto& [entry, bytes] = packed[i];
    ColorVoxel* colors = entry.color_bytes > 0 ? buffer->colorsAt(i) : nullptr;
    if (!unpackBlock(entry, bytes, buffer->voxelsAt(i), colors))
      throw ResourceError(Communicator::kGarbled);
    chunk.blocks[i] = {entry.key, buffer->voxelsAt(i), colors};
  });
  return chunk;
}

/// Evenly spaced keys, each of which stands for `spacing` blocks.
struct KeySample {
  uint64_t spacing = 1;
  std::vector<BlockKey> keys;
};

KeySample sampleKeys(BlockStream& blocks) {
  constexpr size_t kMostKeys = 512;
  KeySample sample;
  uint64_t place = 0;
  for (BlockChunk chunk; !(chunk = blocks.next()).blocks.empty(); chunk = {}) {
    for (const BlockView& block : chunk.blocks) {
      if (place++ % sample.spacing == 0) sample.keys.push_back(block.key);
      if (sample.keys.size() < kMostKeys) continue;
      for (size_t i = 0; i < kMostKeys / 2; ++i) sample.keys[i] = sample.keys[2 * i];
      sample.keys.resize(kMostKeys / 2);
      sample.spacing *= 2;
    }
  }
  return sample;
}

/// The first key of each rank after the first, as in a sample sort.
std::vector<BlockKey> chooseBorders(Communicator& ranks, const KeySample& own) {
  ByteWriter out;
  out.put(own.spacing);
  out.putList(own.keys);
  std::map<BlockKey, uint64_t> blocks_at;
  uint64_t blocks = 0;
  for (const std::string& message : ranks.allGather(out.bytes())) {
    ByteReader in(bytesOf(message), Communicator::kGarbled);
    const auto spacing = in.get<uint64_t>();
    for (const BlockKey key : in.getList<BlockKey>()) {
      blocks_at[key] += spacing;
      blocks += spacing;
    }
  }
  std::vector<BlockKey> borders;
  uint64_t before = 0;
  for (const auto& [key, count] : blocks_at) {
    while (before * ranks.place().size >= blocks * (borders.size() + 1)) borders.push_back(key);
    before += count;
  }
  return borders;
}

struct Request {
  enum Kind : uint32_t { kNext, kClose, kStop };  // NOLINT(performance-enum-size): no padding.

  Kind kind;
  uint32_t stream;

  void sendTo(Communicator& ranks, size_t rank) const {
    ByteWriter out;
    out.put(*this);
    ranks.send(rank, out.bytes());
  }
};

class GatheredStream final : public BlockStream {
 public:
  explicit GatheredStream(Communicator& ranks) : ranks_(ranks) {
    static std::atomic<uint32_t> streams = 0;
    number_ = streams++;
  }
  ~GatheredStream() override {
    if (rank_ < ranks_.place().size) Request{Request::kClose, number_}.sendTo(ranks_, rank_);
  }

  BlockChunk next() override {
    for (; rank_ < ranks_.place().size; ++rank_) {
      Request{Request::kNext, number_}.sendTo(ranks_, rank_);
      BlockChunk chunk = unpack(ranks_.receive(rank_), buffers_);
      if (!chunk.blocks.empty()) return chunk;
    }
    return {};
  }

 private:
  Communicator& ranks_;

  uint32_t number_;
  size_t rank_ = 1;
  BlockBuffers buffers_;
};

}  // namespace

void sumAtOwners(Communicator& ranks, const BlockSource& partial, Spill& owned) {
  const size_t rank_count = ranks.place().size;
  const std::vector<BlockKey> borders = chooseBorders(ranks, sampleKeys(*partial()));
  const auto owner_of = [&](const BlockView& block) {
    return std::ranges::upper_bound(borders, block.key, std::less()) - borders.begin();
  };
  // All ranks may send to the same one in a round, and that must fit in its memory.
  const size_t round_blocks = std::max<size_t>(chunkBlocks(true) / rank_count, 32);
  const auto stream = partial();
  BlockChunk chunk;
  std::span<const BlockView> left;
  BlockBuffers buffers;
  for (bool any_sent = true; any_sent;) {
    if (left.empty()) {
      chunk = {};
      chunk = stream->next();
      left = chunk.blocks;
    }
    // Ranks that get no blocks in this round get one byte, which tells them that the rounds go on.
    std::vector<std::string_view> messages(rank_count, left.empty() ? "" : "+");
    std::string packed;
    if (!left.empty()) {
      const auto owner = owner_of(left.front());
      size_t count = 1;
      while (count < std::min(left.size(), round_blocks) && owner_of(left[count]) == owner) ++count;
      packed = pack(left.first(count));
      messages[owner] = packed;
      left = left.subspan(count);
    }
    any_sent = false;
    for (const std::string& message : ranks.exchange(messages)) {
      any_sent |= !message.empty();
      if (message.size() <= 1) continue;
      const BlockChunk received = unpack(message, buffers);
      owned.add(*streamOfViews(received.blocks));
    }
  }
}

std::unique_ptr<BlockStream> blocksOfOtherRanks(Communicator& ranks) {
  return std::make_unique<GatheredStream>(ranks);
}

void serveBlocks(Communicator& ranks, const BlockSource& own) {
  struct Served {
    std::unique_ptr<BlockStream> stream;
    /// The next chunk, which is packed while rank 0 works on the one before.
    std::string ready;
  };
  std::map<uint32_t, Served> streams;
  while (true) {
    const std::string message = ranks.receive(0);
    const auto request = ByteReader(bytesOf(message), Communicator::kGarbled).get<Request>();
    if (request.kind == Request::kStop) return;
    Served& served = streams[request.stream];
    const auto pack_next = [&] { served.ready = pack(served.stream->next().blocks); };
    if (!served.stream) {
      served.stream = own();
      pack_next();
    }
    if (request.kind == Request::kNext) ranks.send(0, served.ready);
    if (request.kind == Request::kClose || served.ready.empty()) {
      streams.erase(request.stream);
    } else {
      pack_next();
    }
  }
}

void stopServing(Communicator& ranks) {
  for (size_t rank = 1; rank < ranks.place().size; ++rank)
    Request{Request::kStop, 0}.sendTo(ranks, rank);
}

}  // namespace tsdf
