// ROS 2's SQLite storage. A recorder that did not close it may leave messages in a file beside it,
// the write-ahead log (sqlite.org/wal.html).

#include <map>

#include "io/bags/bag_file.h"
#include "io/bags/message_reader.h"
#include "io/module_loader.h"

namespace tsdf {
namespace {

/// The size that the database's header gives (sqlite.org/fileformat.html).
uint64_t statedBytesOf(const BagBytes& database) {
  constexpr uint64_t kHeaderBytes = 32;
  if (database.size() < kHeaderBytes) return kHeaderBytes;
  const Bytes header = database.read(0, kHeaderBytes);
  const uint64_t page_bytes = numberAt<uint16_t>(&header[16], true);
  return (page_bytes == 1 ? 65536 : page_bytes) * numberAt<uint32_t>(&header[28], true);
}

class Db3File final : public BagFile {
 public:
  Db3File(BagBytes bytes, const Path& path) : bytes_(std::move(bytes)) {
    std::error_code error;
    const Path log = std::filesystem::weakly_canonical(path, error) += "-wal";
    for (const Path& file : {path, log}) {
      const auto time = std::filesystem::last_write_time(file, error);
      if (!error) write_times_[file] = time;
    }
    if (write_times_.contains(log)) log_.emplace(log);
    database_ = bagLibraries().openDatabase(
        {bytes_.file(), bytes_.size()},
        log_ ? BagDatabase::File{log_->file(), log_->size()} : BagDatabase::File{}, bytes_.name());
  }

  bool scan(const Visitor& visit) override {
    std::map<int64_t, Topic> topics;
    for (const BagDatabase::TopicRow& row : database_->topics())
      topics[row.id] = topicOf(row.name, row.type, row.serialization);
    const bool reached_end = database_->forEachMessage([&](const BagDatabase::MessageRow& row) {
      const auto [topic, is_unlisted] = topics.try_emplace(row.topic_id);
      if (is_unlisted) topic->second = topicOf(concat("unlisted_", row.topic_id), "unknown", "");
      visit({topic->second,
             static_cast<double>(row.time_ns) / 1e9,
             row.bytes,
             {static_cast<uint64_t>(row.id), 0, static_cast<uint32_t>(row.bytes.size())}});
    });
    requireUnchanged();
    const uint64_t stated_bytes = statedBytesOf(bytes_);
    if (!reached_end && bytes_.size() == stated_bytes) {
      throw InputError(bytes_.name() +
                       ": the recording is damaged: it has its whole length, but a page of it "
                       "cannot be read. Copy it again, or mend it with sqlite3's `.recover`.");
    }
    const bool has_log = log_ && log_->size() > 0;
    return reached_end && !bytes_.wasCutOff() && (has_log || bytes_.size() >= stated_bytes);
  }

  [[nodiscard]] MessageBytes read(const MessagePlace& place) const override {
    requireUnchanged();
    const auto owner = std::make_shared<Bytes>(place.bytes);
    database_->readMessage(static_cast<int64_t>(place.chunk), *owner);
    return {*owner, owner};
  }

 private:
  /// The database is read without locks, so a writer could move its pages.
  void requireUnchanged() const {
    for (const auto& [file, time] : write_times_) {
      std::error_code error;
      if (std::filesystem::last_write_time(file, error) != time && !error)
        throw InputError(bytes_.name() + ": it is still being written. Stop the recorder first.");
    }
  }

  BagBytes bytes_;
  std::optional<BagBytes> log_;
  std::map<Path, std::filesystem::file_time_type> write_times_;
  std::unique_ptr<BagDatabase> database_;
};

}  // namespace

std::unique_ptr<BagFile> openDb3(BagBytes bytes, const Path& path) {
  return std::make_unique<Db3File>(std::move(bytes), path);
}

}  // namespace tsdf
