#pragma once

#include "base/interface.h"
#include "base/text.h"
#include "io/geometry/cloud_file.h"
#include "sensor/image.h"

namespace tsdf {

/// Reads the files that a dataset's frames name. This class reads them from the disk. A dataset
/// whose frames lie inside one file overrides it, and names them by paths that lead into that file,
/// such as run.mcap/camera/depth/000012. Any thread may use it. Failures throw InputError.
class FrameFiles : public Interface {
 public:
  virtual void read(const Path& file, ImageRole role, Image& image) const;
  virtual void read(const Path& file, Cloud& cloud) const;
  /// The file's size, or 0 if that is not known.
  [[nodiscard]] virtual uint64_t bytesOf(const Path& file) const;
  /// The files on the disk that hold the frames, unless each frame has its own.
  [[nodiscard]] virtual std::vector<Path> containers() const { return {}; }
};

/// "000012"
Path numberedName(size_t number);

}  // namespace tsdf
