#include "io/bags/bag_bytes.h"

#include <cerrno>

#include "io/bags/unpacking.h"
#include "tsdf/errors.h"

namespace tsdf {

BagBytes::BagBytes(const Path& path) : name_(toText(path)) {
  InputFile input(path);
  if (extensionOf(path) != ".zstd") {
    size_ = input.size();
    file_.reset(platform::openFile(path, "rb"));
    if (!file_) throw InputError(name_ + ": cannot be read. Check that it is still there.");
    return;
  }
  const Path folder = std::filesystem::temp_directory_path();
  file_.reset(platform::openScratchFile(temporaryPathIn(folder)));
  if (!file_) throwWriteError(folder, errno);
  was_cut_off_ = !unpackZstdFile(input, [&](std::span<const uint8_t> piece) {
    if (!platform::writeFileAt(file_.get(), size_, piece.data(), piece.size()))
      throwWriteError(folder, errno);
    size_ += piece.size();
  });
}

Bytes BagBytes::read(uint64_t offset, uint64_t count) const {
  Bytes bytes(count);
  if (platform::readFileAt(file_.get(), offset, bytes.data(), count)) return bytes;
  throw InputError(name_ +
                   ": reading failed part of the way. Check the disk, and that no program is "
                   "changing the file.");
}

}  // namespace tsdf
