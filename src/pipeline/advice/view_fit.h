#pragma once

// How far apart two views put the surfaces that they share, and how far aligning them would help.

#include "sensor/coarse_view.h"

namespace tsdf {

class ViewFit {
 public:
  /// The views must outlive this.
  ViewFit(const CoarseView& own, const CoarseView& other);

  /// The distance between the two surfaces that a quarter of the shared points exceed. A slide
  /// along the floor moves only the walls, so the median would miss it.
  struct Gap {
    double distance_m = 0;
    size_t points = 0;
  };
  [[nodiscard]] Gap gapAt(const Pose& other_from_own) const;
  /// Point-to-plane ICP (Chen and Medioni 1992) with projective association.
  [[nodiscard]] Pose aligned(Pose other_from_own) const;

  [[nodiscard]] Pose givenOtherFromOwn() const {
    return other_.world_from_sensor.inverse() * own_.world_from_sensor;
  }

 private:
  /// A point and its normal.
  struct Facet {
    Double3 point_m;
    Double3 normal;
  };
  /// A point of the own view in the other's frame, the other's normal there, and its distance from
  /// that plane.
  struct Match {
    Facet facet;
    double distance_m;
  };

  static std::optional<Facet> facetAt(const CoarseView& view, int cell);
  [[nodiscard]] std::vector<Match> matchesAt(const Pose& other_from_own) const;

  const CoarseView& own_;
  const CoarseView& other_;
  std::vector<Facet> probes_;
};

}  // namespace tsdf
