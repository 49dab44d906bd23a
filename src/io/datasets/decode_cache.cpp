#include "io/datasets/decode_cache.h"

namespace tsdf {

void DecodeCache::read(const FrameFiles& files, const Path& file, ImageRole role, CacheUse use,
                       Image& image) {
  const std::shared_ptr<Entry> entry = entryOf(file, use);
  const std::scoped_lock lock(entry->mutex);
  if (entry->role == role) return image.copyFrom(entry->image);
  files.read(file, role, image);
  if (use == CacheUse::kTake || !tryReserve(image.bytes())) return;
  entry->image.copyFrom(image);
  entry->role = role;
}

void DecodeCache::read(const FrameFiles& files, const Path& file, CacheUse use, Cloud& cloud) {
  constexpr size_t kMostBytesPerPoint = 48;
  const std::shared_ptr<Entry> entry = entryOf(file, use);
  const std::scoped_lock lock(entry->mutex);
  cloud = entry->cloud;
  if (!cloud.points.empty()) return;
  files.read(file, cloud);
  if (use == CacheUse::kKeep && tryReserve(kMostBytesPerPoint * cloud.points.size()))
    entry->cloud = cloud;
}

void DecodeCache::clear() {
  const std::scoped_lock lock(mutex_);
  entries_.clear();
}

std::shared_ptr<DecodeCache::Entry> DecodeCache::entryOf(const Path& file, CacheUse use) {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.emplace(file.native(), std::make_shared<Entry>()).first;
  return use == CacheUse::kKeep ? found->second : entries_.extract(found).mapped();
}

bool DecodeCache::tryReserve(size_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (bytes > free_bytes_) return false;
  free_bytes_ -= bytes;
  return true;
}

}  // namespace tsdf
