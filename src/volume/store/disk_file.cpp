#include "volume/store/disk_file.h"

#include <cerrno>

#include "base/message.h"

namespace tsdf {
namespace {

std::FILE* opened(std::FILE* file, const Path& path) {
  if (file == nullptr) throwWriteError(path, errno);
  return file;
}

std::FILE* openOrMake(const Path& path) {
  std::FILE* file = platform::openFile(path, "r+b");
  return file != nullptr || errno != ENOENT ? file : platform::openFile(path, "w+b");
}

}  // namespace

DiskFile::DiskFile(Path path, std::FILE* file)
    : path_(std::move(path)), file_(file, &std::fclose) {}

DiskFile::DiskFile(const Path& path) : DiskFile(path, opened(openOrMake(path), path)) {}

std::shared_ptr<DiskFile> DiskFile::scratchIn(const Path& folder) {
  const Path shown = folder.empty() ? "." : folder;
  std::FILE* file = opened(platform::openScratchFile(temporaryPathIn(folder)), shown);
  return std::make_shared<DiskFile>(DiskFile(shown, file));
}

void requireScratchFolder(const Path& folder) {
  if (std::error_code error; !std::filesystem::is_directory(folder, error))
    throw InputError(Message("{scratch}: ", folder, " is not a folder. Make it first."));
  DiskFile::scratchIn(folder);
}

void DiskFile::write(uint64_t offset, const void* bytes, size_t count) const {
  if (platform::writeFileAt(file_.get(), offset, bytes, count)) return;
  const int error = errno;
  throw ResourceError(Message(
      path_,
      ": blocks cannot be put aside there: ", lowerCase(std::generic_category().message(error)),
      ". Make room on that disk, ", std::string(error == EFBIG ? "raise `ulimit -f`, " : ""),
      "or name another disk with {scratch}. Earlier files are whole."));
}

void DiskFile::read(uint64_t offset, void* bytes, size_t count) const {
  if (!platform::readFileAt(file_.get(), offset, bytes, count)) failAsDamaged();
}

void DiskFile::sync() const {
  if (!platform::syncFile(file_.get())) throwWriteError(path_, errno);
}

void DiskFile::failAsDamaged() const {
  throw ResourceError(concat(path_,
                             ": blocks that were put there came back damaged. Check the disk. If "
                             "this is in a checkpoint, delete its folder to start again."));
}

}  // namespace tsdf
