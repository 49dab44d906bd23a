#pragma once

// Measures how well depth frames agree under given poses, by projecting points of each into
// another.

#include <functional>

#include "io/datasets/frame_loader.h"

namespace tsdf {

/// What became of the points of some frames in their partners' images.
struct Votes {
  double points = 0;
  /// The points that fall on a reading.
  double overlapping = 0;
  double agreeing = 0;
  /// The points that lie where the partner saw empty space.
  double floating = 0;
  /// The agreeing points, each counted less the farther it is from the partner's surface.
  double fit = 0;

  [[nodiscard]] double floatingShare() const {
    return floating / std::max(agreeing + floating, 1.0);
  }
};

/// One frame of a pair, and its sampled points in its camera's frame.
struct SampledView {
  LoadedFrame loaded;
  std::vector<Double3> points_m;
};

/// A place on a surface that both frames of a pair show.
struct SharedPoint {
  std::array<const DepthFrame*, 2> frames;
  std::array<Double3, 2> in_cameras_m;
};

/// Pairs of a dataset's frames that were taken a little apart.
class ViewPairs {
 public:
  /// Gives a frame's pose under the reading that is to be tried.
  using Placing = std::function<Pose(const Pose& as_read)>;

  using Loader = std::function<void(size_t frame, LoadedFrame&)>;

  /// Loads up to `count` pairs of the frames that have these poses.
  ViewPairs(std::span<const Pose> poses, size_t count, const Loader& load);
  /// Reads up to `count` pairs, spread over the jobs. Those that cannot be read are left out.
  ViewPairs(std::span<const FrameJob> jobs, size_t count, bool with_photos = false);

  /// With a `stride`, only every so many points vote.
  [[nodiscard]] Votes vote(const Placing& place, size_t stride = 1) const;

  /// Goes over a grid of points in the first frame of each pair, with the poses as read.
  void forEachSharedPoint(const std::function<void(const SharedPoint&)>& visit) const;

  [[nodiscard]] bool empty() const { return pairs_.empty(); }
  [[nodiscard]] const LoadedFrame& first() const { return pairs_[0][0].loaded; }
  /// False if the two images of the pairs are all but equal, as those of a wall or a ball are.
  /// Many wrong poses then fit too.
  [[nodiscard]] bool showsChange() const { return shows_change_; }
  [[nodiscard]] double medianDepthM() const { return median_depth_m_; }
  /// The mean distance between the two cameras of a pair.
  [[nodiscard]] double baselineM(const Placing& place) const;
  /// False if the poses say that the camera stood still, so that any change is the scene's own.
  [[nodiscard]] bool cameraMoves() const;

 private:
  void samplePoints();

  std::vector<std::array<SampledView, 2>> pairs_;
  bool shows_change_ = false;
  double median_depth_m_ = 0;
};

/// If the photos of the pairs match each other clearly better with another focal length, says so
/// and gives the option. Otherwise it returns an empty message.
Message checkPhotoFit(const ViewPairs& pairs);

/// Options under which a dataset's views agree.
struct Cure {
  Message options;
  /// A sentence on other options that fit equally well, if there are any.
  Message alternative;
  Votes votes;
};

/// Tries each convention for poses, at every scale between them and the depths. Returns the
/// simplest one that fits well, and clearly better than the dataset does `as_read`.
std::optional<Cure> findCure(const ViewPairs& pairs, const Dataset& dataset, const Votes& as_read);

}  // namespace tsdf
