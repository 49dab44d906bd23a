#include "formats/bags/bag_file.h"

#include "base/binary.h"
#include "formats/bags/unpacking.h"
#include "formats/module_loader.h"
#include "formats/text/heading.h"

namespace tsdf {
namespace {

/// ROS 2's SQLite storage.
class Db3File final : public BagFile {
 public:
  Db3File(const Path& path, const std::string& name)
      : database_(bagLibraries().openDatabase(path, name)) {}

  bool scan(const Visitor& visit) override {
    std::map<int64_t, Topic> topics;
    for (const BagDatabase::TopicRow& row : database_->topics())
      topics[row.id] = topicOf(row.name, row.type, row.serialization);
    return database_->forEachMessage([&](const BagDatabase::MessageRow& row) {
      const auto topic = topics.find(row.topic_id);
      if (topic == topics.end()) return;
      visit({topic->second,
             static_cast<double>(row.time_ns) / 1e9,
             row.bytes,
             {static_cast<uint64_t>(row.id), 0, static_cast<uint32_t>(row.bytes.size())}});
    });
  }

  [[nodiscard]] MessageBytes read(const MessagePlace& place) const override {
    const auto owner = std::make_shared<Bytes>(place.bytes);
    database_->readMessage(static_cast<int64_t>(place.chunk), *owner);
    return {*owner, owner};
  }

 private:
  std::unique_ptr<BagDatabase> database_;
};

std::unique_ptr<BagFile> openByContent(const Path& path, const std::string& name) {
  InputFile file(path);
  const Bytes start = file.read(0, std::min<uint64_t>(file.size(), 200));
  if (textOf(start).starts_with(kRos1Signature)) return openRos1Bag(path, name);
  if (textOf(start).starts_with(kMcapSignature)) return openMcap(path, name);
  if (textOf(start).starts_with("SQLite format 3")) return std::make_unique<Db3File>(path, name);
  if (const std::string bad_download = describeBadDownload(start); !bad_download.empty())
    throw InputError(concat(name, ": ", bad_download));
  if (textOf(start).starts_with("#ROS"))
    throw InputError(name + ": the bag is older than format 2.0. Update it with `rosbag fix`.");
  throw InputError(name + ": this is no ROS 1 bag, MCAP file or ROS 2 database. Copy it again.");
}

/// Owns the unpacked copy of a file that ROS 2 compressed as a whole.
class UnpackedBag final : public BagFile {
 public:
  explicit UnpackedBag(const Path& packed)
      : is_whole_(unpackZstdFile(packed, copy_.path)),
        bag_(openByContent(copy_.path, toText(packed))) {}

  bool scan(const Visitor& visit) override { return bag_->scan(visit) && is_whole_; }
  [[nodiscard]] MessageBytes read(const MessagePlace& place) const override {
    return bag_->read(place);
  }

 private:
  struct Copy final : Interface {
    Path path = temporaryPathIn(std::filesystem::temp_directory_path());
    ~Copy() override {
      std::error_code ignored;
      std::filesystem::remove(path, ignored);
    }
  };

  Copy copy_;
  bool is_whole_;
  std::unique_ptr<BagFile> bag_;
};

}  // namespace

Topic topicOf(std::string_view name, std::string_view type, std::string_view serialization) {
  Topic topic{name.starts_with('/') ? toText(name) : concat("/", name), toText(type),
              serialization == "ros1"  ? Serialization::kRos1
              : serialization == "cdr" ? Serialization::kCdr
                                       : Serialization::kOther};
  if (const size_t at = topic.type.find("/msg/"); at != std::string::npos) topic.type.erase(at, 4);
  return topic;
}

bool isBagPath(const Path& path) {
  // ROS 1 takes .active off a bag's name only when it closes the file.
  const bool has_suffix = isAmong(extensionOf(path), ".zstd .active");
  return isAmong(extensionOf(has_suffix ? path.stem() : path), ".bag .mcap .db3");
}

std::unique_ptr<BagFile> openBag(const Path& path) {
  if (extensionOf(path) == ".zstd") return std::make_unique<UnpackedBag>(path);
  return openByContent(path, toText(path));
}

}  // namespace tsdf
