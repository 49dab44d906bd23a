#pragma once

#include "surface/editing/backdrop.h"
#include "surface/editing/convex_bound.h"

namespace tsdf {

/// The space that an object takes: its convex hull, carried down to the backdrop that it rests on.
class ObjectSpace {
 public:
  /// Only the object's vertices are read, and it must have some.
  ObjectSpace(const Mesh& object, std::span<const Backdrop> backdrops, double voxel_size_m);

  /// Whether the place is in that space or within two voxels of it, and clear of the backdrops.
  [[nodiscard]] bool holds(Double3 place_m) const;

 private:
  [[nodiscard]] Float3 inVoxels(Double3 place_m) const;
  [[nodiscard]] ConvexBound hullOf(const Mesh& object) const;

  Double3 origin_m_;
  double voxel_size_m_;
  std::vector<Backdrop> backdrops_;
  ConvexBound hull_;
};

}  // namespace tsdf
