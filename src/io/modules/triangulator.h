#pragma once

#include "rules/backend/mesh.h"

namespace tsdf {

/// Turns polygons and triangle strips into triangles, one corner at a time.
class Triangulator {
 public:
  enum class Shape : uint8_t { kPolygon, kStrip };

  /// `triangles` must outlive it.
  explicit Triangulator(Array<Triangle>& triangles) : triangles_(triangles) {}

  void start(Shape shape) {
    shape_ = shape;
    corners_ = 0;
  }

  void addCorner(uint32_t vertex) {
    const bool is_strip = shape_ == Shape::kStrip;
    // Strips are joined by repeating a vertex, which makes no triangle.
    const bool is_joint = is_strip && (first_ == second_ || vertex == first_ || vertex == second_);
    if (corners_ >= 2 && !is_joint) triangles_.push_back({{first_, second_, vertex}});
    // A polygon fans out from its first corner. A strip replaces its two corners in turn, so that
    // all of its triangles face the same way.
    const bool replaces_first = is_strip ? corners_ % 2 == 0 : corners_ == 0;
    (replaces_first ? first_ : second_) = vertex;
    ++corners_;
  }

 private:
  Array<Triangle>& triangles_;
  Shape shape_ = Shape::kPolygon;
  size_t corners_ = 0;
  uint32_t first_ = 0;
  uint32_t second_ = 0;
};

}  // namespace tsdf
