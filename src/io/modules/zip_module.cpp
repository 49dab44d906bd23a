#include <zip.h>

#include <mutex>
#include <utility>

#include "base/binary.h"
#include "io/module_loader.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;
using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

/// On an archive in memory, libzip fails only when memory runs out.
void require(bool done) {
  if (!done) throw std::bad_alloc();
}

Source sourceOf(const void* bytes, size_t size) {
  Source source(zip_source_buffer_create(bytes, size, 0, nullptr), zip_source_free);
  require(source != nullptr);
  return source;
}

/// Returns null if the source is no zip archive.
Archive openArchive(const Source& source, int flags) {
  Archive archive(zip_open_from_source(source.get(), flags, nullptr), zip_discard);
  // The archive has taken over one reference.
  if (archive) zip_source_keep(source.get());
  return archive;
}

/// A file in an open archive. Failures throw InputError, starting with `where`.
class Member {
 public:
  Member(zip_t* archive, const std::string& name, const std::string& where)
      : where_(concat(where, ": ", name, " in it")),
        file_(zip_fopen(archive, name.c_str(), 0), zip_fclose) {
    if (!file_ || zip_stat(archive, name.c_str(), 0, &facts_) != 0) fail();
  }

  [[nodiscard]] ZipFile::Facts facts() const {
    return {facts_.size, facts_.comp_method != ZIP_CM_STORE};
  }

  /// libzip checks the checksum at the end, but gives more bytes than the archive states.
  void forEachPiece(const ZipFile::Visitor& visit) {
    Array<uint8_t> piece(1 << 16);
    uint64_t left = facts_.size;
    while (const zip_int64_t count = zip_fread(file_.get(), piece.data(), piece.size())) {
      if (count < 0 || std::cmp_greater(count, left)) fail();
      left -= count;
      visit(std::span(piece).first(count));
    }
    if (left > 0) fail();
  }

  std::string read(uint64_t max_bytes) {
    if (facts_.size > max_bytes) {
      throw InputError(concat(where_, " holds ", bytesText(static_cast<double>(facts_.size)),
                              ", and the limit for its kind is ",
                              bytesText(static_cast<double>(max_bytes)),
                              ". Check that it is the right file."));
    }
    // The stated size may be false, so it counts only as far as deflate could have packed it.
    constexpr uint64_t kBestRatio = 1032;
    std::string content;
    content.reserve(std::min(facts_.size / kBestRatio + 1, facts_.comp_size) * kBestRatio);
    forEachPiece([&](std::span<const uint8_t> piece) { content += textOf(piece); });
    return content;
  }

  Array<uint8_t> readPart(uint64_t offset, size_t count) {
    Array<uint8_t> bytes(count);
    if ((offset > 0 && zip_fseek(file_.get(), static_cast<zip_int64_t>(offset), SEEK_SET) != 0) ||
        std::cmp_not_equal(zip_fread(file_.get(), bytes.data(), count), count))
      fail();
    return bytes;
  }

 private:
  [[noreturn]] void fail() const {
    throw InputError(where_ + " is missing, damaged or encrypted. Copy or export the file again.");
  }

  std::string where_;
  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file_;
  zip_stat_t facts_{};
};

class ArchiveOnDisk final : public ZipFile {
 public:
  explicit ArchiveOnDisk(Path path) : path_(std::move(path)) {
    Archive archive = borrow();
    for (zip_int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
      const char* name = zip_get_name(archive.get(), i, 0);
      if (name != nullptr && !std::string_view(name).ends_with('/')) names_.emplace_back(name);
    }
    idle_.push_back(std::move(archive));
  }

  [[nodiscard]] const std::vector<std::string>& names() const override { return names_; }

  [[nodiscard]] Facts factsOf(const std::string& name) const override {
    Facts facts{};
    use(name, [&](Member member) { facts = member.facts(); });
    return facts;
  }

  [[nodiscard]] std::string read(const std::string& name, uint64_t max_bytes) const override {
    std::string content;
    use(name, [&](Member member) { content = member.read(max_bytes); });
    return content;
  }

  void forEachPiece(const std::string& name, const Visitor& visit) const override {
    use(name, [&](Member member) { member.forEachPiece(visit); });
  }

  [[nodiscard]] Array<uint8_t> readPart(const std::string& name, uint64_t offset,
                                        size_t count) const override {
    Array<uint8_t> bytes;
    use(name, [&](Member member) { bytes = member.readPart(offset, count); });
    return bytes;
  }

 private:
  void use(const std::string& name, const std::function<void(Member)>& action) const {
    Archive archive = borrow();
    action(Member(archive.get(), name, toText(path_)));
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(archive));
  }

  /// An open archive serves one thread at a time.
  Archive borrow() const {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty())
      idle_.emplace_back(zip_open(toText(path_).c_str(), ZIP_RDONLY, nullptr), zip_discard);
    Archive archive = std::move(idle_.back());
    idle_.pop_back();
    if (archive) return archive;
    throw InputError(
        concat(path_, ": it is damaged, cut off, or no zip archive. Copy or export it again."));
  }

  Path path_;
  std::vector<std::string> names_;
  mutable std::mutex mutex_;
  mutable std::vector<Archive> idle_;
};

class Archives final : public ZipArchives {
 public:
  [[nodiscard]] std::unique_ptr<ZipFile> open(const Path& path) const override {
    return std::make_unique<ArchiveOnDisk>(path);
  }

  [[nodiscard]] std::string pack(const Members& members,
                                 std::function<bool()> should_stop) const override {
    // Every member is dated 1 January 2000 at noon, so that equal grids give equal files. The date
    // is given as the archive stores it, since a time_t would be converted to the local time zone.
    constexpr zip_uint16_t kDosDate = (2000 - 1980) << 9 | 1 << 5 | 1;
    constexpr zip_uint16_t kDosTime = 12 << 11;
    const Source memory = sourceOf(nullptr, 0);
    Archive archive = openArchive(memory, ZIP_TRUNCATE);
    require(archive != nullptr);
    for (const auto& [name, content] : members) {
      const Source source = sourceOf(content.data(), content.size());
      const zip_int64_t index = zip_file_add(archive.get(), name.c_str(), source.get(), 0);
      require(index >= 0);
      zip_source_keep(source.get());
      require(zip_set_file_compression(archive.get(), index, ZIP_CM_DEFLATE, 1) == 0 &&
              zip_file_set_dostime(archive.get(), index, kDosTime, kDosDate, 0) == 0);
    }
    const auto cancels = [](zip_t* /*archive*/, void* ask) {
      return (*static_cast<std::function<bool()>*>(ask))() ? 1 : 0;
    };
    if (should_stop)
      zip_register_cancel_callback_with_state(archive.get(), cancels, nullptr, &should_stop);
    const bool is_closed = zip_close(archive.get()) == 0;
    if (!is_closed && should_stop && should_stop()) return {};
    require(is_closed);
    [[maybe_unused]] const zip_t* closed = archive.release();

    zip_stat_t facts;
    require(zip_source_stat(memory.get(), &facts) == 0 && zip_source_open(memory.get()) == 0);
    std::string bytes(facts.size, '\0');
    require(zip_source_read(memory.get(), bytes.data(), bytes.size()) == std::ssize(bytes));
    return bytes;
  }

  [[nodiscard]] Members unpack(std::span<const uint8_t> bytes,
                               const std::vector<std::string>& names, uint64_t max_bytes,
                               const std::string& where) const override {
    const std::string message =
        where + ": it is damaged, cut off, or no zip archive. Write it again with numpy.savez.";
    const Source memory = sourceOf(bytes.data(), bytes.size());
    const Archive archive = openArchive(memory, ZIP_RDONLY);
    if (!archive) throw InputError(message);
    Members members;
    for (const std::string& name : names) {
      if (zip_name_locate(archive.get(), name.c_str(), 0) >= 0)
        members[name] = Member(archive.get(), name, where).read(max_bytes);
    }
    return members;
  }
};

}  // namespace
}  // namespace tsdf

const tsdf::Interface* tsdfModule() {
  static const tsdf::Archives archives;
  return &archives;
}
