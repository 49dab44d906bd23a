#pragma once

#include <deque>
#include <mutex>

#include "base/binary.h"
#include "io/bags/bag_file.h"
#include "io/bags/unpacking.h"

namespace tsdf {

/// What ROS 1 bags and MCAP share: records in chunks that are compressed one by one.
class ChunkedBag : public BagFile {
 public:
  bool scan(const Visitor& visit) final;
  [[nodiscard]] MessageBytes read(const MessagePlace& place) const final;

 protected:
  /// Some records, as the file has them. A record outside any chunk counts as a plain chunk.
  struct Chunk {
    uint64_t offset = 0;
    /// This may reach past the end of a file that was cut off.
    uint64_t packed_bytes = 0;
    uint64_t unpacked_bytes = 0;
    Packing packing = Packing::kNone;
    /// The CRC-32 of the unpacked bytes, or 0 for none.
    uint32_t checksum = 0;
  };

  struct Message {
    const Topic* topic;
    double log_time_s;
    std::span<const uint8_t> bytes;
  };

  ChunkedBag(BagBytes bytes, uint64_t first_offset)
      : file_(std::move(bytes)), first_offset_(first_offset) {}

  /// Whether the recorder closed the file. Only then is a bad record an error, and not the cut.
  virtual bool wasClosed() = 0;
  /// Moves `offset` past the record there. Returns it as a chunk, unless it is of no use.
  virtual std::optional<Chunk> takeChunk(uint64_t& offset) = 0;
  /// Reads one record of a chunk, and returns it if it is a message.
  virtual std::optional<Message> takeRecord(ByteReader& records) = 0;

  [[nodiscard]] uint64_t fileBytes() const { return file_.size(); }
  [[nodiscard]] Bytes readBytes(uint64_t offset, uint64_t count) const;
  [[nodiscard]] const std::string& name() const { return file_.name(); }
  [[nodiscard]] std::string damage() const;

 private:
  struct Unpacked {
    uint64_t chunk = 0;
    std::mutex mutex;
    std::optional<Bytes> bytes;
  };

  /// Lists enough chunks to keep all threads busy. Returns false at the cut.
  bool listChunks(uint64_t& offset, bool was_closed);
  [[nodiscard]] Bytes unpackChunk(const Chunk& chunk) const;
  /// Returns false at the cut.
  bool visitChunk(uint64_t number, const Bytes& records, bool was_closed, const Visitor& visit);
  [[nodiscard]] std::shared_ptr<Unpacked> recentChunk(uint64_t number) const;

  BagBytes file_;
  uint64_t first_offset_;
  std::vector<Chunk> chunks_;

  mutable std::mutex recent_mutex_;
  /// A chunk holds several frames, or a frame's colour with the next one's depth.
  mutable std::deque<std::shared_ptr<Unpacked>> recent_;
};

}  // namespace tsdf
