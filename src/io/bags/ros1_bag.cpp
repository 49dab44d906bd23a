// ROS 1's bag format 2.0. A record is a header and data, each after its length in 32 bits. A header
// is a list of "name=value", each after its length too.

#include <map>

#include "io/bags/chunked_bag.h"

namespace tsdf {
namespace {

enum class BagOp : uint8_t { kMessage = 2, kBagHeader = 3, kChunk = 5, kConnection = 7 };

class BagFields {
 public:
  BagFields(std::span<const uint8_t> bytes, const std::string& damage)
      : bytes_(bytes), damage_(damage) {}

  [[nodiscard]] std::optional<std::string_view> find(std::string_view name) const {
    for (ByteReader in(bytes_, damage_); in.left() > 0;) {
      const std::string_view field = textOf(in.take(in.get<uint32_t>()));
      if (field.find('=') == name.size() && field.starts_with(name))
        return field.substr(name.size() + 1);
    }
    return std::nullopt;
  }
  [[nodiscard]] std::string_view text(std::string_view name) const {
    if (const auto value = find(name)) return *value;
    throw InputError(damage_);
  }
  template <typename Plain>
  [[nodiscard]] Plain get(std::string_view name) const {
    return ByteReader(bytesOf(text(name)), damage_).get<Plain>();
  }

 private:
  std::span<const uint8_t> bytes_;
  const std::string& damage_;
};

class Ros1Bag final : public ChunkedBag {
 public:
  explicit Ros1Bag(BagBytes bytes)
      : ChunkedBag(std::move(bytes), kRos1Signature.size()), damage_(damage()) {}

 private:
  uint32_t lengthAt(uint64_t offset) const {
    return ByteReader(readBytes(offset, 4), damage_).get<uint32_t>();
  }

  bool wasClosed() override {
    const Bytes header = readBytes(kRos1Signature.size() + 4, lengthAt(kRos1Signature.size()));
    const BagFields fields(header, damage_);
    if (fields.find("encryptor"))
      throw InputError(name() + ": the bag is encrypted. Run `rosbag decrypt` on it.");
    const auto index_offset = fields.get<uint64_t>("index_pos");
    if (index_offset == 0 || index_offset > fileBytes()) return false;
    end_offset_ = index_offset;
    return true;
  }

  std::optional<Chunk> takeChunk(uint64_t& offset) override {
    const uint64_t start = offset;
    if (start >= end_offset_) {
      offset = fileBytes();
      return std::nullopt;
    }
    const Bytes header = readBytes(start + 4, lengthAt(start));
    const uint64_t data_offset = start + 8 + header.size();
    const uint64_t data_bytes = lengthAt(data_offset - 4);
    offset = data_offset + data_bytes;
    const BagFields fields(header, damage_);
    const auto op = fields.get<BagOp>("op");
    // The chunk that was open at the cut claims no bytes, so its records seem to lie outside it.
    if (op == BagOp::kMessage || op == BagOp::kConnection)
      return Chunk{start, offset - start, offset - start};
    if (op != BagOp::kChunk) return std::nullopt;
    return Chunk{data_offset, data_bytes, fields.get<uint32_t>("size"),
                 packingOf(fields.text("compression"), name())};
  }

  std::optional<Message> takeRecord(ByteReader& records) override {
    const BagFields fields(records.take(records.get<uint32_t>()), damage_);
    const auto data = records.take(records.get<uint32_t>());
    const auto op = fields.get<BagOp>("op");
    if (op == BagOp::kConnection) {
      topics_[fields.get<uint32_t>("conn")] =
          topicOf(fields.text("topic"), BagFields(data, damage_).text("type"), "ros1");
    }
    if (op != BagOp::kMessage) return std::nullopt;
    const auto topic = topics_.find(fields.get<uint32_t>("conn"));
    if (topic == topics_.end()) records.fail();
    const auto [seconds, nanoseconds] = fields.get<std::array<uint32_t, 2>>("time");
    return Message{&topic->second, seconds + nanoseconds / 1e9, data};
  }

  std::string damage_;
  /// The index starts here, and only repeats what the chunks say.
  uint64_t end_offset_ = UINT64_MAX;
  std::map<uint32_t, Topic> topics_;
};

}  // namespace

std::unique_ptr<BagFile> openRos1Bag(BagBytes bytes) {
  return std::make_unique<Ros1Bag>(std::move(bytes));
}

}  // namespace tsdf
