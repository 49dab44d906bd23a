#pragma once

// A depth sensor blends a thin leg into the floor and into the seat, and so loses both of its ends.

#include "surface/editing/backdrop.h"

namespace tsdf {

/// A straight, round stretch of a leg.
struct Strut {
  Double3 bottom_m;
  Double3 top_m;
  double radius_m;

  [[nodiscard]] double distanceFromLineM(Double3 place_m) const {
    return length(cross(place_m - bottom_m, normalized(top_m - bottom_m)));
  }
};

/// The thin leg that a piece's upper part is, whatever clings to its foot. Only the piece's
/// vertices are read.
std::optional<Strut> legAtTopOf(const Mesh& piece, const Backdrop& support, double voxel_size_m);

/// The stretches that the object's legs lack: from a loose leg up to the body, and from a short one
/// down to the support. What ends clearly above that stays as it is if the object stands firmly
/// without it, since it may well hang in the air.
std::vector<Strut> missingPartsOfLegs(const Mesh& object, const Backdrop& support,
                                      double voxel_size_m);

/// Whether the object has legs, but does not stand firmly on them.
bool lacksALeg(const Mesh& object, const Backdrop& support, double voxel_size_m);

}  // namespace tsdf
