#pragma once

#include <functional>
#include <map>
#include <span>

#include "base/memory_budget.h"
#include "base/observer.h"
#include "sensor/exposure.h"
#include "surface/texture/photo_view.h"

namespace tsdf {

/// The photos that a texture is made from, with what has been learnt about each. Only a few need be
/// in memory at a time.
class PhotoSet {
 public:
  struct Entry {
    /// The photo's number in its source.
    size_t number;
    /// Up to 1. It is less for a camera that moved fast, and so blurred the photo.
    float steadiness;
    /// The move, in the camera's axes, that lines the photo up with the others.
    Pose correction{};
    /// The factors for red, green and blue that give it the others' exposure.
    Float3 gains{1, 1, 1};
    /// Where most other photos show something else, as at glare.
    std::vector<Spot> outvoted{};
  };

  /// What a pass needs of each photo. Its visibility alone is small, so more of those are kept.
  enum class Need : uint8_t { kColors, kVisibility };

  /// One photo of a batch.
  struct Open {
    uint32_t entry = 0;
    PhotoView view;
  };

  /// Looks at some photos to learn their scale, and leaves out those that repeat a view. All
  /// arguments must outlive the photo set.
  PhotoSet(const PhotoSource& source, const Mesh& mesh, const MemoryBudget& memory,
           const Observer& observer);

  /// The typical distance of the mesh from the cameras, and the size of a pixel there. Both are 0
  /// if no photo shows it.
  [[nodiscard]] double depthM() const { return depth_m_; }
  [[nodiscard]] double pixelM() const { return pixel_m_; }
  /// From now on, photos are shrunk until a pixel is about this large.
  void shrinkPixelsTo(double size_m) {
    shrink_ = static_cast<int>(std::clamp(size_m / pixel_m_, 1.0, 256.0));
  }
  /// From now on, photos stay in memory for their next use, until they take this much. Of
  /// further ones the visibility stays, in half as much again, for one pass that needs no more.
  void keepPhotosIn(size_t bytes) {
    whole_.free_bytes = bytes;
    bare_.free_bytes = bytes / 2;
  }
  /// The memory that a batch takes.
  [[nodiscard]] size_t batchBytes() const { return batch_.size() * photo_bytes_; }

  /// Reads these entries on all threads, and passes them on in order, some at a time.
  void forEachBatch(const char* stage, std::span<const uint32_t> chosen,
                    const std::function<void(std::span<const Open* const>)>& take,
                    Need need = Need::kColors);
  [[nodiscard]] std::vector<uint32_t> all() const;

  std::vector<Entry> entries;
  /// The tone curve that follows the entries' gains.
  Shoulder shoulder;

 private:
  /// Photos that stay in memory, by entry, and the bytes that more may take.
  struct Shelf {
    std::map<uint32_t, Open> photos;
    size_t free_bytes = 0;
  };

  void measureScale();
  void keepDistinctViews(const std::vector<Pose>& poses);
  [[nodiscard]] Open* findKept(uint32_t entry, Need need);
  void keepIfItFits(Open& photo);

  const PhotoSource& source_;
  Rasterizer rasterizer_;
  const MemoryBudget& memory_;
  const Observer& observer_;
  std::vector<Open> batch_{1};
  size_t photo_bytes_ = 0;
  Shelf whole_;
  Shelf bare_;
  int shrink_ = 1;
  double depth_m_ = 0;
  double pixel_m_ = 0;
};

}  // namespace tsdf
