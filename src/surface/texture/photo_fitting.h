#pragma once

#include "surface/texture/canvas.h"
#include "surface/texture/color_vote.h"
#include "surface/texture/grey_image.h"

namespace tsdf {

/// Makes photos agree at some points of a surface. It solves their exposures. Then, in turn, it
/// takes the mean of their detail and fits each one's pose to that (Zhou and Koltun 2014, rigid).
/// The same rounds hold a vote on the points' colours.
class PhotoFitter {
 public:
  /// It keeps small copies of photos in up to `free_bytes`, and reads the others again each round.
  PhotoFitter(const Canvas& canvas, PhotoSet& photo_set, double texel_m, size_t free_bytes);

  /// Takes the first look at these photos. They must come in order.
  void add(std::span<const PhotoSet::Open* const> photos);
  /// Sets the corrections, the gains and the outvoted spots in the photo set.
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

  /// A weighted sum of the detail that the photos show at a point.
  struct DetailSum {
    SharedSum detail;
    SharedSum weight;
  };

  [[nodiscard]] Digest digestOf(const PhotoView& photo) const;
  void forEachDigest(const std::function<void(uint32_t entry, const Digest&)>& visit);
  /// Calls `visit(mark, point_m, detail)` for the marks that the moved camera has in its band. The
  /// detail comes with its slopes along the image's x / z and y / z.
  template <typename Visit>
  static void forEachDetail(const Digest& digest, int band, const Pose& moved_from_given,
                            const Visit& visit);
  void improvePose(const Digest& digest, int band, Pose& moved_from_given) const;
  void addDetail(uint32_t entry, const Digest& digest, int band);
  void addVotes(const Digest& digest, Float3 gains);
  [[nodiscard]] std::vector<Spot> outvotedSpotsOf(const Digest& digest, Float3 gains) const;
  void takeMeanDetails();

  const Canvas& canvas_;
  PhotoSet& photo_set_;
  float spot_radius_m_;
  size_t free_bytes_;
  /// For each chart, the nodes that are its points. Their numbers count the points of all charts.
  std::vector<std::vector<NodeBundle>> points_;
  std::vector<std::optional<Digest>> digests_;
  /// For each photo, its fitted camera from the given one.
  std::vector<Pose> moves_;
  /// For each photo, what its exposure is solved from.
  std::vector<std::vector<ColorSample>> samples_;
  std::vector<DetailSum> detail_sums_;
  std::vector<float> mean_details_;
  ColorVote vote_;
};

}  // namespace tsdf
