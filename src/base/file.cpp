#include "base/file.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <fstream>
#include <random>
#include <utility>

#include "base/outputs.h"
#include "base/stopping.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kTemporaryStart = ".tsdf_fuse-";

std::string reasonOf(int error) { return lowerCase(std::generic_category().message(error)); }

/// A rename needs no right to the file that it replaces, so that right is checked here.
void requireUnprotected(const Path& file, fs::perms permissions) {
  constexpr fs::perms kWrite =
      fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write;
  // Root may open any file, but should not lose a protected one either.
  if ((permissions & kWrite) != fs::perms::none) {
    if (std::FILE* opened = platform::openFile(file, "ab")) {
      std::fclose(opened);
      return;
    }
    if (errno != EACCES) throwWriteError(file, errno);
  }
  throw InputError(concat(
      file, ": cannot be written: it is write-protected. Choose another name, or allow writing."));
}

/// Does nothing where there is no earlier file, or the file system has no permissions.
void copyPermissions(const Path& earlier, const Path& file) {
  std::error_code error;
  const fs::file_status status = fs::status(earlier, error);
  if (!error) fs::permissions(file, status.permissions() & fs::perms::all, error);
}

void renameFor(const Path& output, const Path& from, const Path& to) {
  std::error_code error;
  fs::rename(from, to, error);
  if (error) throwWriteError(output, error.default_error_condition().value());
}

}  // namespace

Path pathOf(std::string_view text) { return {std::u8string(text.begin(), text.end())}; }

std::string extensionOf(const Path& path) { return lowerCase(toText(path.extension())); }

Path followLinks(const Path& path) {
  constexpr int kMostLinks = 40;
  Path target = path;
  std::error_code error;
  for (int links = 0; fs::is_symlink(target, error); ++links) {
    if (links == kMostLinks)
      throw InputError(concat(path, ": cannot be written: its links form a loop. Name a file."));
    target = target.parent_path() / fs::read_symlink(target, error);
  }
  return target;
}

InputFile::InputFile(Path path) : path_(std::move(path)) {
  std::error_code error;
  size_ = fs::file_size(path_, error);
  if (!error) file_ = {platform::openFile(path_, "rb"), &std::fclose};
  if (!file_) {
    throw InputError(concat(path_, ": cannot be read: ", reasonOf(error ? error.value() : errno),
                            ". Check the path, and that it is a file that you may read."));
  }
  // Reads are few and large, so a buffer would only add a copy.
  std::setvbuf(file_.get(), nullptr, _IONBF, 0);
}

Bytes InputFile::read(uint64_t offset, uint64_t count) {
  throwIfStopped();
  if (offset > size_ || count > size_ - offset) {
    throw InputError(concat(path_, ": the file is cut off: it ends after ",
                            countText(size_, "byte"), ". Copy or download it again."));
  }
  Bytes bytes(count);
  if (count > 0 && (!platform::seekFile(file_.get(), offset) ||
                    std::fread(bytes.data(), 1, count, file_.get()) != count)) {
    throw InputError(concat(path_,
                            ": reading failed part of the way. Check the disk, and that no "
                            "program is changing the file."));
  }
  return bytes;
}

Bytes readFile(const Path& path, uint64_t max_bytes) {
  InputFile file(path);
  if (file.size() > max_bytes) {
    throw InputError(concat(path, ": the file holds ", bytesText(static_cast<double>(file.size())),
                            ", and the limit for its kind is ",
                            bytesText(static_cast<double>(max_bytes)),
                            ". Check that it is the right file."));
  }
  OutputCheck::noteRead(path, file.size());
  return file.read(0, file.size());
}

std::string startOf(const Path& path) {
  constexpr std::streamsize kStartBytes = 4096;
  if (std::error_code error; !fs::is_regular_file(path, error)) return {};
  std::string start(kStartBytes, '\0');
  start.resize(std::ifstream(path, std::ios::binary).read(start.data(), kStartBytes).gcount());
  return start;
}

std::string describeBadDownload(std::span<const uint8_t> start) {
  if (start.empty()) return "the file is empty. Copy or download it again.";
  const auto head = start.first(std::min<size_t>(start.size(), 200));
  const std::string text = lowerCase({head.begin(), head.end()});
  if (text.starts_with("version https://git-lfs")) {
    return "the file is a Git LFS pointer, not the data. Run `git lfs pull`.";
  }
  if (text.find("<!doctype html") != std::string::npos || text.find("<html") != std::string::npos) {
    return "the file is an HTML page, not the data. Download the raw file again.";
  }
  return {};
}

Path temporaryPathIn(const Path& folder) {
  // The salt keeps names apart on machines that share the folder and have equal process numbers.
  static const uint32_t salt = std::random_device()();
  static std::atomic<int> serial = 0;
  return folder / concat(kTemporaryStart, platform::processId(), "-", salt, "-", serial++, ".tmp");
}

bool isTemporaryPath(const Path& path) {
  return toText(path.filename()).starts_with(kTemporaryStart);
}

// Symbolic links are followed first, or the rename would replace a link itself.
OutputFile::OutputFile(const Path& path) : path_(followLinks(path)) {
  std::error_code error;
  // The system follows the links here, since /dev/stdout may lead to a pipe, which has no path.
  const fs::file_status earlier = fs::status(path, error);
  if (path_.filename().empty() || (fs::exists(earlier) && !fs::is_regular_file(earlier))) {
    throw InputError(concat(path, ": cannot be written: it is a folder or a device. Name a file."));
  }
  if (fs::exists(earlier)) requireUnprotected(path, earlier.permissions());
  temporary_ = temporaryPathIn(path_.parent_path());
  file_ = platform::openUnnamedFile(path_.parent_path());
  is_unnamed_ = file_ != nullptr;
  if (!is_unnamed_) file_ = platform::openFile(temporary_, "wb");
  if (file_ == nullptr) fail(errno);
  if (!is_unnamed_) copyPermissions(path_, temporary_);
}

OutputFile::~OutputFile() {
  if (file_ != nullptr) std::fclose(file_);
  std::error_code ignored;
  if (!temporary_.empty()) fs::remove(temporary_, ignored);
}

void throwWriteError(const Path& path, int error) {
  const std::string what = concat(path, ": cannot be written: ", reasonOf(error), ". ");
  if (error == ENOENT) throw InputError(what + "Make its folder first, or choose another path.");
  if (error == EACCES || error == EPERM || error == EROFS || error == ENOTDIR ||
      error == ENAMETOOLONG || error == EISDIR) {
    throw InputError(what + "Choose a path that you may write to.");
  }
  throw ResourceError(concat(what, "Make room on the disk, ",
                             error == EFBIG ? "raise `ulimit -f`, " : "",
                             "or write to another disk. Earlier files are whole."));
}

void OutputFile::write(const void* bytes, size_t count) {
  throwIfStopped();
  if (count > 0 && std::fwrite(bytes, 1, count, file_) != count) fail(errno);
  position_ += count;
}

void OutputFile::seek(uint64_t offset) {
  if (offset != position_ && !platform::seekFile(file_, offset)) fail(errno);
  position_ = offset;
}

void OutputFile::sync() {
  if (std::fflush(file_) != 0) fail(errno);
  if (!platform::syncFile(file_)) fail(errno);
}

void OutputFile::close() {
  if (is_unnamed_ && (std::fflush(file_) != 0 || !platform::nameFile(file_, temporary_)))
    fail(errno);
  if (is_unnamed_) copyPermissions(path_, temporary_);
  if (std::fclose(std::exchange(file_, nullptr)) != 0) fail(errno);
}

void OutputFile::replaceEarlier() {
  renameFor(path_, temporary_, path_);
  temporary_.clear();
}

void OutputFile::commit() {
  close();
  replaceEarlier();
}

void OutputFile::commitTogether(std::list<OutputFile>& files) {
  if (files.size() == 1) return files.front().commit();
  // A full disk shows here at the latest, before any earlier file is touched.
  for (OutputFile& file : files) file.close();

  std::vector<std::pair<Path, Path>> set_aside;
  std::error_code ignored;
  try {
    for (OutputFile& file : files) {
      if (!fs::is_regular_file(file.path_, ignored)) continue;
      Path aside = temporaryPathIn(file.path_.parent_path());
      renameFor(file.path_, file.path_, aside);
      set_aside.emplace_back(std::move(aside), file.path_);
    }
    for (OutputFile& file : files) file.replaceEarlier();
  } catch (...) {
    for (const OutputFile& file : files) {
      if (file.temporary_.empty()) fs::remove(file.path_, ignored);
    }
    for (const auto& [aside, path] : set_aside) fs::rename(aside, path, ignored);
    throw;
  }
  for (const auto& [aside, path] : set_aside) fs::remove(aside, ignored);
}

void writeFile(const Path& path, std::string_view content) {
  OutputFile file(path);
  file.write(content);
  file.commit();
}

}  // namespace tsdf
