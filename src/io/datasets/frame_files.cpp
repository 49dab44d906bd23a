#include "io/datasets/frame_files.h"

#include "io/geometry/cloud_file.h"
#include "io/image/image_file.h"

namespace tsdf {

void FrameFiles::read(const Path& file, ImageRole role, Image& image) const {
  readImageFile(file, role, image);
}

void FrameFiles::read(const Path& file, Cloud& cloud) const { readCloud(file, cloud); }

uint64_t FrameFiles::bytesOf(const Path& file) const {
  std::error_code error;
  const uintmax_t bytes = std::filesystem::file_size(file, error);
  return error ? 0 : bytes;
}

Path numberedName(size_t number) {
  constexpr size_t kWidth = 6;
  const std::string digits = toText(number);
  return std::string(kWidth - std::min(digits.size(), kWidth), '0') + digits;
}

}  // namespace tsdf
