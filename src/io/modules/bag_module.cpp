#include <bzlib.h>
#include <lz4frame.h>
#include <sqlite3.h>

#include <mutex>

#include "base/binary.h"
#include "io/module_loader.h"
#include "io/modules/sqlite_files.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

std::span<const uint8_t> blobOf(const Statement& row, int column) {
  const auto* bytes = static_cast<const uint8_t*>(sqlite3_column_blob(row.get(), column));
  return {bytes, static_cast<size_t>(sqlite3_column_bytes(row.get(), column))};
}

class Database final : public BagDatabase {
 public:
  Database(File database, File log, std::string where)
      : where_(std::move(where)), files_(database, log) {
    sqlite3* opened = nullptr;
    const int status = sqlite3_open_v2("recording", &opened, SQLITE_OPEN_READONLY, files_.name());
    connection_.reset(opened);
    if (status != SQLITE_OK) fail();
    // With this setting SQLite reads a file that is shorter than its header says.
    sqlite3_db_config(opened, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, nullptr);
    sqlite3_db_config(opened, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    // This mode keeps the index of a write-ahead log in memory, and not in a -shm file.
    if (sqlite3_exec(opened, "PRAGMA locking_mode = EXCLUSIVE", nullptr, nullptr, nullptr) !=
        SQLITE_OK)
      fail();
  }

  [[nodiscard]] std::vector<TopicRow> topics() const override {
    const Statement row = prepare("SELECT id, name, type, serialization_format FROM topics");
    const auto text = [&](int column) { return std::string(textOf(blobOf(row, column))); };
    std::vector<TopicRow> rows;
    int status = SQLITE_OK;
    while ((status = sqlite3_step(row.get())) == SQLITE_ROW)
      rows.push_back({sqlite3_column_int64(row.get(), 0), text(1), text(2), text(3)});
    if (status != SQLITE_DONE) fail();
    return rows;
  }

  bool forEachMessage(const std::function<void(const MessageRow&)>& visit) const override {
    const Statement row = prepare("SELECT rowid, topic_id, timestamp, data FROM messages");
    int status = SQLITE_OK;
    while ((status = sqlite3_step(row.get())) == SQLITE_ROW) {
      visit({sqlite3_column_int64(row.get(), 0), sqlite3_column_int64(row.get(), 1),
             sqlite3_column_int64(row.get(), 2), blobOf(row, 3)});
    }
    if (status != SQLITE_DONE && status != SQLITE_CORRUPT) fail();
    return status == SQLITE_DONE;
  }

  void readMessage(int64_t id, std::span<uint8_t> bytes) const override {
    const std::scoped_lock lock(mutex_);
    sqlite3_blob* opened = nullptr;
    const int status =
        sqlite3_blob_open(connection_.get(), "main", "messages", "data", id, 0, &opened);
    const std::unique_ptr<sqlite3_blob, decltype(&sqlite3_blob_close)> blob(opened,
                                                                            sqlite3_blob_close);
    if (status != SQLITE_OK ||
        sqlite3_blob_read(opened, bytes.data(), static_cast<int>(bytes.size()), 0) != SQLITE_OK)
      fail();
  }

 private:
  [[noreturn]] void fail() const {
    throw InputError(concat(
        where_, ": it cannot be read as a ROS 2 recording: ", sqlite3_errmsg(connection_.get()),
        ". Copy it again, or mend it with sqlite3's `.recover`."));
  }

  Statement prepare(const char* query) const {
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v2(connection_.get(), query, -1, &statement, nullptr) != SQLITE_OK) fail();
    return {statement, sqlite3_finalize};
  }

  std::string where_;
  SqliteFiles files_;
  mutable std::mutex mutex_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> connection_{nullptr, sqlite3_close};
};

class Libraries final : public BagLibraries {
 public:
  [[nodiscard]] std::unique_ptr<BagDatabase> openDatabase(BagDatabase::File database,
                                                          BagDatabase::File log,
                                                          const std::string& where) const override {
    return std::make_unique<Database>(database, log, where);
  }

  [[nodiscard]] size_t unpackLz4(std::span<const uint8_t> packed,
                                 std::span<uint8_t> unpacked) const override {
    LZ4F_dctx* context = nullptr;
    if (LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)) != 0)
      throw std::bad_alloc();
    size_t read = packed.size();
    size_t written = unpacked.size();
    const size_t status =
        LZ4F_decompress(context, unpacked.data(), &written, packed.data(), &read, nullptr);
    LZ4F_freeDecompressionContext(context);
    return LZ4F_isError(status) != 0 ? 0 : written;
  }

  [[nodiscard]] size_t unpackBz2(std::span<const uint8_t> packed,
                                 std::span<uint8_t> unpacked) const override {
    bz_stream stream{};
    if (BZ2_bzDecompressInit(&stream, 0, 0) != BZ_OK) throw std::bad_alloc();
    // The library does not write to its input.
    stream.next_in = const_cast<char*>(textOf(packed).data());
    stream.avail_in = static_cast<unsigned>(packed.size());
    stream.next_out = reinterpret_cast<char*>(unpacked.data());
    stream.avail_out = static_cast<unsigned>(unpacked.size());
    const int status = BZ2_bzDecompress(&stream);
    BZ2_bzDecompressEnd(&stream);
    return status < 0 ? 0 : unpacked.size() - stream.avail_out;
  }
};

}  // namespace
}  // namespace tsdf

const tsdf::Interface* tsdfModule() {
  static const tsdf::Libraries libraries;
  return &libraries;
}
