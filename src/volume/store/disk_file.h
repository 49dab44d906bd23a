#pragma once

#include "base/file.h"

namespace tsdf {

/// Throws InputError now, rather than at the first spill, unless scratch files can be made there.
void requireScratchFolder(const Path& folder);

/// A file of our own, to write and read back anywhere, from many threads at once. Failures throw as
/// throwWriteError() does.
class DiskFile {
 public:
  /// Opens the file, or makes it.
  explicit DiskFile(const Path& path);
  /// Makes a file that is deleted when it is closed, even if the process is killed.
  static std::shared_ptr<DiskFile> scratchIn(const Path& folder);

  /// The path that messages name. For a scratch file it is the folder.
  [[nodiscard]] const Path& path() const { return path_; }

  void write(uint64_t offset, const void* bytes, size_t count) const;
  void read(uint64_t offset, void* bytes, size_t count) const;
  void prefetch(uint64_t offset, size_t count) const {
    platform::prefetchFileAt(file_.get(), offset, count);
  }
  void sync() const;
  /// False if another process has locked it.
  [[nodiscard]] bool lock() const { return platform::lockFile(file_.get()); }

  /// Throws ResourceError: the file does not hold what was written.
  [[noreturn]] void failAsDamaged() const;

 private:
  DiskFile(Path path, std::FILE* file);

  Path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

}  // namespace tsdf
