#pragma once

#include <map>
#include <mutex>

#include "formats/geometry/cloud_file.h"
#include "formats/image.h"

namespace tsdf {

/// Whether a file will be wanted again.
enum class Look : uint8_t { kAhead, kLast };

/// Keeps the few files that are decoded ahead of a run, to size it and to check it, so that the run
/// need not decode them again. Any thread may use it.
class DecodeCache {
 public:
  /// Files that would take it past the limit are not kept.
  explicit DecodeCache(size_t limit_bytes) : free_bytes_(limit_bytes) {}

  /// Copies the image from the cache, or reads it with `decode`, such as readDepthImage().
  void read(const Path& file, Look look, Image& image, void (*decode)(const Path&, Image&));
  void read(const Path& file, Look look, Cloud& cloud);
  void clear();

 private:
  struct Entry {
    std::mutex mutex;
    /// The decoder is remembered, since one file may be both a frame's mask and its colours.
    void (*decoded_by)(const Path&, Image&) = nullptr;
    Image image;
    Cloud cloud;
  };

  /// Returns the file's entry, which is new if it had none. A last look takes it out of the cache.
  std::shared_ptr<Entry> entryOf(const Path& file, Look look);
  bool makeRoomFor(size_t bytes);

  std::mutex mutex_;
  size_t free_bytes_;
  std::map<Path::string_type, std::shared_ptr<Entry>> entries_;
};

}  // namespace tsdf
