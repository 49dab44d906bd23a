#pragma once

#include <atomic>

#include "surface/texture/canvas.h"
#include "surface/texture/grey_image.h"

namespace tsdf {

/// Lines photos up on a surface. In turn, it takes the mean of what they show at some of its
/// points, and fits each photo's pose and exposure to that mean (Zhou and Koltun 2014, rigid).
class PhotoFitter {
 public:
  /// It keeps small copies of photos in up to `free_bytes`, and reads the others again each round.
  PhotoFitter(const Canvas& canvas, PhotoSet& photo_set, size_t free_bytes);

  /// Takes the first look at these photos. They must come in order.
  void add(std::span<const PhotoSet::Open* const> photos);
  /// Sets the corrections and the gains in the photo set.
  void fit(const Observer& observer);

 private:
  /// A point that a photo shows.
  struct Mark {
    uint32_t point;
    Float3 in_camera_m;
    float weight;
    Rgba color;
  };

  /// What fitting needs of one photo.
  struct Digest {
    Viewpoint view;
    std::vector<Mark> marks;
    /// Its detail at a quarter of its size, and at half.
    std::vector<GreyImage> bands;
  };

  /// Weighted sums of what the photos show at a point. Integers add up the same in any order.
  struct Sums {
    std::atomic<int64_t> detail;
    std::atomic<int64_t> detail_weight;
    std::array<std::atomic<int64_t>, 3> levels;
    std::atomic<int64_t> weight;
  };

  struct Mean {
    float detail = 0;
    Float3 levels{};
  };

  [[nodiscard]] Digest digestOf(const PhotoView& photo) const;
  void forEachDigest(const std::function<void(uint32_t entry, const Digest&)>& visit);
  void improvePose(const Digest& digest, int band, Pose& moved_from_given) const;
  [[nodiscard]] Float3 gainsOf(const Digest& digest) const;
  void addToSums(uint32_t entry, const Digest& digest, int band);
  void takeMeans();

  const Canvas& canvas_;
  PhotoSet& photo_set_;
  size_t free_bytes_;
  /// For each chart, the nodes that are its points. Their numbers count the points of all charts.
  std::vector<std::vector<NodeBundle>> points_;
  std::vector<std::optional<Digest>> digests_;
  /// For each photo, its fitted camera from the given one.
  std::vector<Pose> moves_;
  std::vector<Sums> sums_;
  std::vector<Mean> means_;
};

}  // namespace tsdf
