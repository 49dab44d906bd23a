#pragma once

// People keep what they scan in the middle of the image, and let its surroundings leave the view.

#include "rules/backend/mesh.h"
#include "volume/frames/ledger.h"

namespace tsdf {

/// How some of a volume's cameras looked at the vertices of its mesh.
class ViewCoverage {
 public:
  /// A vertex that a camera saw near the middle of its image.
  struct Hit {
    uint32_t vertex;
    /// From 1 in the very middle, down to 0.
    double weight;
  };

  /// A cloud counts as from a camera that looks along its z.
  ViewCoverage(const Mesh& mesh, const Ledger& ledger);

  /// A list for each camera.
  [[nodiscard]] const std::vector<std::vector<Hit>>& centralHits() const { return central_hits_; }
  /// The share of the cameras that have the point within their image, hidden or not.
  [[nodiscard]] double shareInView(Double3 point_m) const;

 private:
  struct View {
    Pose camera_from_world;
    /// Half of the image's width and height, over the focal length.
    double slope_x;
    double slope_y;
  };

  static std::vector<Hit> centralHitsOf(const View& view, const Mesh& mesh);

  std::vector<View> views_;
  std::vector<std::vector<Hit>> central_hits_;
};

}  // namespace tsdf
