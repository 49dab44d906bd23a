#pragma once

// A depth sensor blends a thin leg into the floor and into the seat, and so loses both of its ends.

#include "surface/editing/backdrop.h"

namespace tsdf {

/// A straight, round stretch of a leg.
struct Strut {
  Double3 bottom_m;
  Double3 top_m;
  double radius_m;
};

/// The stretches that the object's legs lack: from a loose leg up to the body, and from a short one
/// down to the support. What ends clearly above that stays as it is if the object stands firmly
/// without it, since it may well hang in the air.
std::vector<Strut> missingPartsOfLegs(const Mesh& object, const Backdrop& support,
                                      double voxel_size_m);

}  // namespace tsdf
