#pragma once

#include <memory>

#include "base/interface.h"
#include "formats/image.h"

namespace tsdf {

/// A video's frames, from first to last.
class VideoStream : public Interface {
 public:
  /// Takes the next frame into four 8-bit channels, at the size that `image` has. False at the end.
  virtual bool next(Image& image) = 0;
};

/// OpenCV's video decoding, a module of its own since it brings in FFmpeg.
class VideoCodecs : public Interface {
 public:
  /// Null if the file is no video that can be decoded.
  [[nodiscard]] virtual std::unique_ptr<VideoStream> open(const Path& file) const = 0;
};

/// Throws ResourceError if the module cannot be loaded.
const VideoCodecs& videoCodecs();

}  // namespace tsdf
