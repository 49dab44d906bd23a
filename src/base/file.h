#pragma once

#include <cstdio>
#include <list>
#include <memory>
#include <span>

#include "base/array.h"
#include "base/text.h"

namespace tsdf {

using Bytes = Array<uint8_t>;

/// A path from UTF-8 text.
Path pathOf(std::string_view text);
/// The path's extension, with its dot and in lower case.
std::string extensionOf(const Path& path);

/// The end of a chain of symbolic links, which need not exist yet. Throws InputError for a loop.
Path followLinks(const Path& path);

/// A file to read pieces of. Every failure throws InputError with its name.
class InputFile {
 public:
  explicit InputFile(Path path);

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] uint64_t size() const { return size_; }
  /// Refuses a piece that is not all there before it takes memory for it.
  Bytes read(uint64_t offset, uint64_t count);

 private:
  Path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, nullptr};
  uint64_t size_ = 0;
};

/// The whole of a file of at most `max_bytes`.
Bytes readFile(const Path& path, uint64_t max_bytes);

/// The first few thousand bytes of a file, to tell its kind by. They are none if it cannot be read.
std::string startOf(const Path& path);

/// Explains an empty file, a Git LFS pointer or an HTML page. Returns "" for any other file.
std::string describeBadDownload(std::span<const uint8_t> start);

/// A name that no other file has.
Path temporaryPathIn(const Path& folder);
bool isTemporaryPath(const Path& path);

/// Throws for an errno: InputError if the path cannot be written, ResourceError for a full disk.
[[noreturn]] void throwWriteError(const Path& path, int error);

/// An earlier file stays whole until commit(). Until then the new one has no name where the system
/// allows, so that not even a kill leaves it behind. Failures throw as throwWriteError() does.
class OutputFile {
 public:
  explicit OutputFile(const Path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(const void* bytes, size_t count);
  void write(std::string_view text) { write(text.data(), text.size()); }
  void seek(uint64_t offset);
  [[nodiscard]] uint64_t position() const { return position_; }

  /// Waits for the disk, so that even a power cut leaves the old file or the new one.
  void sync();
  void commit();
  /// Commits files that belong together. If one fails, all the earlier files stay.
  static void commitTogether(std::list<OutputFile>& files);

 private:
  /// Gives the whole file its temporary name.
  void close();
  void replaceEarlier();
  [[noreturn]] void fail(int error) const { throwWriteError(path_, error); }

  Path path_;
  Path temporary_;
  std::FILE* file_ = nullptr;
  bool is_unnamed_ = false;
  uint64_t position_ = 0;
};

void writeFile(const Path& path, std::string_view content);

}  // namespace tsdf
