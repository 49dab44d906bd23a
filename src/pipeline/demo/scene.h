#pragma once

#include <optional>
#include <vector>

#include "rules/backend/mesh.h"
#include "volume/frames/pose.h"

namespace tsdf {

/// A unit shape, stretched and placed: a box, an ellipsoid, or a cylinder along z.
struct Shape {
  enum class Kind : uint8_t { kBox, kBall, kCylinder };

  Kind kind = Kind::kBox;
  Double3 centre_m{};
  Double3 half_size_m{};
  Rgba color = kUncoloredSurface;
  double yaw_rad = 0;
  /// If not 0, the colour is chequered with squares of this size.
  double tile_m = 0;
  /// If not null, this gives the colour at a place that is measured from the centre.
  Rgba (*pattern)(Double3 place_m, Rgba color) = nullptr;
};

struct Hit {
  /// The distance along the ray, in lengths of its direction vector.
  double along = 0;
  Double3 normal{};
  Rgba color = 0;
};

/// Shapes whose surface is known exactly, for simulated sensors to look at. z is up.
class Scene {
 public:
  Scene() = default;
  Scene(std::initializer_list<Shape> shapes);

  void add(const Shape& shape);

  /// The first surface that the ray enters.
  [[nodiscard]] std::optional<Hit> trace(Double3 origin_m, Double3 direction) const;

  /// Every shape's whole surface, hidden parts too.
  [[nodiscard]] Mesh surface() const;

 private:
  struct Placed {
    Shape shape;
    Pose world_from_unit;
    Pose unit_from_world;
    double radius_m;
  };

  std::vector<Placed> shapes_;
};

}  // namespace tsdf
