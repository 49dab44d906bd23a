#pragma once

#include <optional>

#include "rules/backend/mesh.h"
#include "volume/blocks/summary.h"

namespace tsdf {

/// Finds the distance to a mesh's triangles, or to its vertices if it has none. It is a tree of
/// boxes in doubles, which UTM coordinates need. Any thread may ask it.
class SurfaceIndex {
 public:
  /// The mesh must outlive the index.
  explicit SurfaceIndex(const Mesh& mesh);

  struct Nearest {
    double distance_m;
    /// A corner of the nearest triangle, or the nearest vertex.
    Double3 corner_m;
    /// Its unit normal, or zero if it has none.
    Double3 normal;
  };

  /// The mesh must have a vertex.
  [[nodiscard]] Nearest nearest(Double3 point_m) const;
  /// Returns nothing if the surface is no nearer than `farthest_m`, and is then quick.
  [[nodiscard]] std::optional<Nearest> nearestWithin(Double3 point_m, double farthest_m) const;
  /// The distance to the surface, or `farthest_m` if the surface is no nearer.
  [[nodiscard]] double distanceM(Double3 point_m, double farthest_m = Bounds::kFar) const;

 private:
  /// A triangle, or one vertex three times.
  struct Item {
    Triangle corners;
    Double3 centre_m;
  };

  void build(size_t node, std::span<Item> items);
  struct Best {
    double square_m2;
    const Item* item;
  };

  void search(size_t node, std::span<const Item> items, Double3 point_m, Best& best) const;
  [[nodiscard]] Nearest describe(const Best& best) const;

  const Mesh* mesh_;
  std::vector<Item> items_;
  /// Node n has the halves of its items in nodes 2n and 2n + 1. The root is node 1.
  std::vector<Bounds> boxes_;
};

}  // namespace tsdf
