// MCAP (mcap.dev/spec). A record is an opcode of one byte, a length of 64 bits, and its content.

#include <map>

#include "io/bags/chunked_bag.h"

namespace tsdf {
namespace {

enum class McapOp : uint8_t {
  kNone = 0,
  kFooter = 2,
  kSchema = 3,
  kChannel = 4,
  kMessage = 5,
  kChunk = 6,
  kDataEnd = 15
};

class McapFile final : public ChunkedBag {
 public:
  explicit McapFile(BagBytes bytes)
      : ChunkedBag(std::move(bytes), kMcapSignature.size()), damage_(damage()) {}

 private:
  bool wasClosed() override {
    const size_t count = kMcapSignature.size();
    return fileBytes() > count && textOf(readBytes(fileBytes() - count, count)) == kMcapSignature;
  }

  std::optional<Chunk> takeChunk(uint64_t& offset) override {
    constexpr uint64_t kMostHeadBytes = 128;
    const uint64_t start = offset;
    const Bytes head = readBytes(start, std::min(kMostHeadBytes, fileBytes() - start));
    ByteReader in(head, damage_);
    const auto op = in.get<McapOp>();
    const auto length = in.get<uint64_t>();
    if (op == McapOp::kNone || (length > fileBytes() - start && op != McapOp::kChunk)) in.fail();
    offset += 9 + std::min(length, fileBytes());
    if (op == McapOp::kDataEnd || op == McapOp::kFooter) offset = fileBytes();
    if (op == McapOp::kSchema || op == McapOp::kChannel || op == McapOp::kMessage)
      return Chunk{start, 9 + length, 9 + length};
    if (op != McapOp::kChunk) return std::nullopt;
    in.take(16);  // The times of the first and last messages.
    Chunk chunk;
    chunk.unpacked_bytes = in.get<uint64_t>();
    chunk.checksum = in.get<uint32_t>();
    chunk.packing = packingOf(in.getText(), name());
    chunk.packed_bytes = in.get<uint64_t>();
    chunk.offset = start + head.size() - in.left();
    if (chunk.packed_bytes > length) in.fail();
    return chunk;
  }

  std::optional<Message> takeRecord(ByteReader& records) override {
    const auto op = records.get<McapOp>();
    ByteReader in(records.take(records.get<uint64_t>()), damage_);
    if (op == McapOp::kSchema) {
      const auto id = in.get<uint16_t>();
      types_[id] = in.getText();
    } else if (op == McapOp::kChannel) {
      const auto [id, schema_id] = in.get<std::array<uint16_t, 2>>();
      const std::string topic = in.getText();
      topics_[id] = topicOf(topic, types_[schema_id], in.getText());
    } else if (op == McapOp::kMessage) {
      const auto topic = topics_.find(in.get<uint16_t>());
      if (topic == topics_.end()) in.fail();
      in.take(4);  // The sequence number.
      const uint64_t log_time_ns = in.get<std::array<uint64_t, 2>>()[0];
      return Message{&topic->second, static_cast<double>(log_time_ns) / 1e9, in.take(in.left())};
    }
    return std::nullopt;
  }

  std::string damage_;
  std::map<uint16_t, std::string> types_;
  std::map<uint16_t, Topic> topics_;
};

}  // namespace

std::unique_ptr<BagFile> openMcap(BagBytes bytes) {
  return std::make_unique<McapFile>(std::move(bytes));
}

}  // namespace tsdf
