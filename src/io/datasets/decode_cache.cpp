#include "io/datasets/decode_cache.h"

#include <utility>

#include "base/memory_budget.h"

namespace tsdf {

void DecodeCache::read(const FrameFiles& files, const Path& file, ImageRole role, CacheUse use,
                       Image& image) {
  const bool keeps = use == CacheUse::kKeep || (use == CacheUse::kTake && holds_images_);
  const std::shared_ptr<Entry> entry = entryOf(file, keeps);
  const std::scoped_lock lock(entry->mutex);
  if (entry->role == role) {
    if (keeps || image.data<void>() != nullptr) return image.copyFrom(entry->image);
    // An image that has no memory yet takes the entry's, which spares it fresh pages.
    image = std::exchange(entry->image, {});
    return entry->role.reset();
  }
  files.read(file, role, image);
  if (!keeps || !tryReserve(platform::pageBytes(image.bytes()))) return;
  entry->image.copyFrom(image);
  entry->role = role;
}

void DecodeCache::read(const FrameFiles& files, const Path& file, CacheUse use, Cloud& cloud) {
  constexpr size_t kMostBytesPerPoint = 48;
  const std::shared_ptr<Entry> entry = entryOf(file, use == CacheUse::kKeep);
  const std::scoped_lock lock(entry->mutex);
  cloud = entry->cloud;
  if (!cloud.points.empty()) return;
  files.read(file, cloud);
  if (use == CacheUse::kKeep && tryReserve(kMostBytesPerPoint * cloud.points.size()))
    entry->cloud = cloud;
}

void DecodeCache::holdImages() {
  constexpr size_t kLeastBytes = 128 * kMegabyte;
  holds_images_ = limit_bytes_ >= kLeastBytes;
}

void DecodeCache::endPass(bool is_memory_ample) {
  const std::scoped_lock lock(mutex_);
  if (!is_memory_ample) holds_images_ = false;
  if (!holds_images_) entries_.clear();
}

std::shared_ptr<DecodeCache::Entry> DecodeCache::entryOf(const Path& file, bool keeps) {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.emplace(file.native(), std::make_shared<Entry>()).first;
  return keeps ? found->second : entries_.extract(found).mapped();
}

bool DecodeCache::tryReserve(size_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (bytes > limit_bytes_ - taken_bytes_) return false;
  taken_bytes_ += bytes;
  return true;
}

}  // namespace tsdf
