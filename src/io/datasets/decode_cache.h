#pragma once

#include <map>
#include <mutex>

#include "io/datasets/frame_files.h"

namespace tsdf {

/// A look ahead of the run keeps what it decodes. The run itself takes that out of the cache.
enum class CacheUse : uint8_t { kKeep, kTake };

/// Keeps the few files that are decoded ahead of a run, to size it and to check it, so that the run
/// need not decode them again. Any thread may use it.
class DecodeCache {
 public:
  /// Files that would take it past the limit are not kept.
  explicit DecodeCache(size_t limit_bytes) : free_bytes_(limit_bytes) {}

  /// These copy from the cache, or else read from `files`.
  void read(const FrameFiles& files, const Path& file, ImageRole role, CacheUse use, Image& image);
  void read(const FrameFiles& files, const Path& file, CacheUse use, Cloud& cloud);
  void clear();

 private:
  struct Entry {
    std::mutex mutex;
    /// The role is remembered, since one file may be both a frame's mask and its colours.
    std::optional<ImageRole> role;
    Image image;
    Cloud cloud;
  };

  /// Returns the file's entry, which is new if it had none. CacheUse::kTake takes it out of the
  /// cache.
  std::shared_ptr<Entry> entryOf(const Path& file, CacheUse use);
  bool tryReserve(size_t bytes);

  std::mutex mutex_;
  size_t free_bytes_;
  std::map<Path::string_type, std::shared_ptr<Entry>> entries_;
};

}  // namespace tsdf
