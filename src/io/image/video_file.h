#pragma once

#include <deque>
#include <mutex>

#include "io/module_loader.h"

namespace tsdf {

/// An MP4 file's frames by number, for threads that ask in about the video's order. It is opened on
/// first use, and decoded in sequence, since seeking is not exact.
class VideoFile {
 public:
  explicit VideoFile(Path path) : path_(std::move(path)) {}

  /// The frame stretched to that size, or false if the video ends before it. Throws InputError.
  bool read(size_t number, int width, int height, Image& image);

  /// The same at the video's own size, for a caller that asks in exactly the video's order.
  bool readWhole(size_t number, Image& image);

 private:
  [[nodiscard]] std::unique_ptr<VideoStream> open() const;
  void rewind();

  Path path_;
  std::mutex mutex_;
  std::unique_ptr<VideoStream> stream_;
  size_t decoded_ = 0;
  /// The last frames decoded.
  std::deque<Image> recent_;
  /// readWhole() keeps no frames, and has a stream of its own.
  std::unique_ptr<VideoStream> whole_stream_;
  size_t whole_decoded_ = 0;
};

}  // namespace tsdf
