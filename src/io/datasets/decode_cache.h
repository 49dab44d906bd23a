#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "io/datasets/frame_files.h"

namespace tsdf {

/// A look ahead of the run keeps what it decodes. A pass over the frames takes that out of the
/// cache, unless the cache holds images for later passes. The last pass always takes.
enum class CacheUse : uint8_t { kKeep, kTake, kLastTake };

/// Keeps decoded files that a run will read again: the few that size and check it, or for a
/// textured run as many as fit. Any thread may use it.
class DecodeCache {
 public:
  /// Files that would take it past the limit are not kept.
  explicit DecodeCache(size_t limit_bytes) : limit_bytes_(limit_bytes) {}

  /// These copy from the cache, or else read from `files`.
  void read(const FrameFiles& files, const Path& file, ImageRole role, CacheUse use, Image& image);
  void read(const FrameFiles& files, const Path& file, CacheUse use, Cloud& cloud);

  /// For a run that reads its images several times: from now on they stay until their last use. A
  /// small limit means that memory is short, and then nothing changes.
  void holdImages();
  /// Empties the cache, unless it holds images and memory is still ample.
  void endPass(bool is_memory_ample);

 private:
  struct Entry {
    std::mutex mutex;
    /// The role is remembered, since one file may be both a frame's mask and its colours.
    std::optional<ImageRole> role;
    Image image;
    Cloud cloud;
  };

  /// Returns the file's entry, which is new if it had none. Unless `keeps`, it leaves the cache.
  std::shared_ptr<Entry> entryOf(const Path& file, bool keeps);
  bool tryReserve(size_t bytes);

  std::mutex mutex_;
  size_t limit_bytes_;
  size_t taken_bytes_ = 0;
  std::atomic<bool> holds_images_ = false;
  std::map<Path::string_type, std::shared_ptr<Entry>> entries_;
};

}  // namespace tsdf
