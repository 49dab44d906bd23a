#include "io/bags/chunked_bag.h"

#include <libdeflate.h>

#include "base/memory_budget.h"
#include "base/parallel.h"

namespace tsdf {
namespace {

/// This much is unpacked at once for each thread, and as much is kept for neighbouring frames.
constexpr uint64_t kChunkBytesPerThread = 4 * kMegabyte;

}  // namespace

std::string ChunkedBag::damage() const {
  return name() +
         ": the recording is damaged. Copy it again, or mend it with `rosbag reindex` or `mcap "
         "recover`.";
}

Bytes ChunkedBag::readBytes(uint64_t offset, uint64_t count) const {
  if (offset > fileBytes() || count > std::min(fileBytes() - offset, kMaxChunkBytes))
    throw InputError(damage());
  return file_.read(offset, count);
}

Bytes ChunkedBag::unpackChunk(const Chunk& chunk) const {
  Bytes packed = readBytes(chunk.offset, std::min(chunk.packed_bytes, fileBytes() - chunk.offset));
  if (chunk.packing == Packing::kNone) return packed;
  return unpack(chunk.packing, packed, chunk.unpacked_bytes);
}

bool ChunkedBag::listChunks(uint64_t& offset, bool was_closed) {
  const size_t most_chunks = chunks_.size() + 4096;
  for (uint64_t bytes = 0; bytes < kChunkBytesPerThread * threadCount() && offset < fileBytes() &&
                           chunks_.size() < most_chunks;) {
    try {
      const std::optional<Chunk> chunk = takeChunk(offset);
      if (!chunk) continue;
      if (chunk->offset > fileBytes() ||
          std::max(chunk->packed_bytes, chunk->unpacked_bytes) > kMaxChunkBytes)
        throw InputError(damage());
      chunks_.push_back(*chunk);
      bytes += chunk->unpacked_bytes;
    } catch (const InputError&) {
      if (was_closed) throw;
      return false;
    }
  }
  return true;
}

bool ChunkedBag::visitChunk(uint64_t number, const Bytes& records, bool was_closed,
                            const Visitor& visit) {
  for (ByteReader in(records, damage()); in.left() > 0;) {
    std::optional<Message> message;
    try {
      message = takeRecord(in);
    } catch (const InputError&) {
      if (was_closed) throw;
      return false;
    }
    if (!message) continue;
    visit({*message->topic,
           message->log_time_s,
           message->bytes,
           {number, static_cast<uint32_t>(message->bytes.data() - records.data()),
            static_cast<uint32_t>(message->bytes.size())}});
  }
  return records.size() == chunks_[number].unpacked_bytes;
}

bool ChunkedBag::scan(const Visitor& visit) {
  const bool was_closed = wasClosed();
  for (uint64_t offset = first_offset_; offset < fileBytes();) {
    const size_t first = chunks_.size();
    const bool goes_on = listChunks(offset, was_closed);
    std::vector<Bytes> unpacked(chunks_.size() - first);
    parallelForWithOrderedErrors(unpacked.size(), [&](size_t i) {
      const Chunk& chunk = chunks_[first + i];
      const Bytes& records = unpacked[i] = unpackChunk(chunk);
      if (records.size() != chunk.unpacked_bytes
              ? was_closed
              : chunk.checksum != 0 &&
                    chunk.checksum != libdeflate_crc32(0, records.data(), records.size()))
        throw InputError(damage());
    });
    for (size_t i = 0; i < unpacked.size(); ++i) {
      if (!visitChunk(first + i, unpacked[i], was_closed, visit)) return false;
    }
    if (!goes_on) return false;
  }
  return was_closed && !file_.wasCutOff();
}

std::shared_ptr<ChunkedBag::Unpacked> ChunkedBag::recentChunk(uint64_t number) const {
  const std::scoped_lock lock(recent_mutex_);
  uint64_t bytes = 0;
  for (const std::shared_ptr<Unpacked>& recent : recent_) {
    if (recent->chunk == number) return recent;
    bytes += chunks_[recent->chunk].unpacked_bytes;
  }
  for (; bytes > kChunkBytesPerThread * threadCount() && recent_.size() > 1; recent_.pop_front())
    bytes -= chunks_[recent_.front()->chunk].unpacked_bytes;
  recent_.push_back(std::make_shared<Unpacked>());
  recent_.back()->chunk = number;
  return recent_.back();
}

MessageBytes ChunkedBag::read(const MessagePlace& place) const {
  const Chunk& chunk = chunks_.at(place.chunk);
  if (chunk.packing == Packing::kNone) {
    const auto owner = std::make_shared<Bytes>(readBytes(chunk.offset + place.offset, place.bytes));
    return {*owner, owner};
  }
  const std::shared_ptr<Unpacked> recent = recentChunk(place.chunk);
  const std::scoped_lock lock(recent->mutex);
  if (!recent->bytes) recent->bytes = unpackChunk(chunk);
  ByteReader in(*recent->bytes, damage());
  in.take(place.offset);
  return {in.take(place.bytes), {recent, &*recent->bytes}};
}

}  // namespace tsdf
