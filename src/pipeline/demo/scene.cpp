#include "pipeline/demo/scene.h"

#include <limits>
#include <numbers>

namespace tsdf {
namespace {

/// The stretch of a ray that is inside a unit shape, narrowed by one condition after another.
struct Passage {
  double enter = -std::numeric_limits<double>::infinity();
  double leave = std::numeric_limits<double>::infinity();
  Double3 normal{};

  void narrow(double from, double to, Double3 normal_there) {
    if (from > enter) {
      enter = from;
      normal = normal_there;
    }
    leave = std::min(leave, to);
  }

  void keepWithinSlab(Double3 origin, Double3 direction, int axis) {
    if (direction[axis] == 0) {
      if (std::fabs(origin[axis]) > 1) leave = -1;
      return;
    }
    const double side = direction[axis] > 0 ? -1 : 1;
    narrow((side - origin[axis]) / direction[axis], (-side - origin[axis]) / direction[axis],
           unitVector<double>(axis) * side);
  }

  void keepWithinUnitDistance(Double3 origin, Double3 direction) {
    const double a = dot(direction, direction);
    const double b = dot(origin, direction);
    const double c = dot(origin, origin) - 1;
    if (a == 0 || b * b < a * c) {
      if (c > 0) leave = -1;
      return;
    }
    const double root = std::sqrt(b * b - a * c);
    narrow((-b - root) / a, (-b + root) / a, origin + direction * ((-b - root) / a));
  }
};

Passage passThrough(Shape::Kind kind, Double3 origin, Double3 direction) {
  Passage passage;
  if (kind == Shape::Kind::kBall) passage.keepWithinUnitDistance(origin, direction);
  if (kind == Shape::Kind::kCylinder) {
    passage.keepWithinUnitDistance({origin.x, origin.y, 0}, {direction.x, direction.y, 0});
    passage.keepWithinSlab(origin, direction, 2);
  }
  for (int axis = 0; axis < 3 && kind == Shape::Kind::kBox; ++axis) {
    passage.keepWithinSlab(origin, direction, axis);
  }
  return passage;
}

Rgba colorAt(const Shape& shape, Double3 point_m) {
  if (shape.pattern != nullptr) return shape.pattern(point_m - shape.centre_m, shape.color);
  if (shape.tile_m == 0) return shape.color;
  const auto square = [&](double m) {
    return static_cast<int64_t>(std::floor(m / shape.tile_m + 0.37));
  };
  if ((square(point_m.x) + square(point_m.y) + square(point_m.z)) % 2 == 0) return shape.color;
  const auto darker = [&](int channel) { return channelOf(shape.color, channel) * 13 / 16; };
  return makeRgba(darker(0), darker(1), darker(2));
}

/// Every unit shape is an outline of (radius, z) turned about z: a box in four steps.
std::vector<std::pair<double, double>> outlineOf(Shape::Kind kind) {
  if (kind != Shape::Kind::kBall) {
    const double radius = kind == Shape::Kind::kBox ? std::numbers::sqrt2 : 1.0;
    return {{0, -1}, {radius, -1}, {radius, 1}, {0, 1}};
  }
  constexpr int kRings = 48;
  std::vector<std::pair<double, double>> outline;
  for (int ring = 0; ring <= kRings; ++ring) {
    const double angle = std::numbers::pi * ring / kRings;
    outline.emplace_back(ring % kRings == 0 ? 0.0 : std::sin(angle), -std::cos(angle));
  }
  return outline;
}

}  // namespace

Scene::Scene(std::initializer_list<Shape> shapes) {
  for (const Shape& shape : shapes) add(shape);
}

void Scene::add(const Shape& shape) {
  const double c = std::cos(shape.yaw_rad);
  const double s = std::sin(shape.yaw_rad);
  const auto [x, y, z] = shape.half_size_m;
  const Pose world_from_unit{{{c * x, -s * y, 0}, {s * x, c * y, 0}, {0, 0, z}}, shape.centre_m};
  shapes_.push_back({shape, world_from_unit, world_from_unit.inverse(), length(shape.half_size_m)});
}

std::optional<Hit> Scene::trace(Double3 origin_m, Double3 direction) const {
  const Placed* nearest = nullptr;
  Passage best;
  best.enter = std::numeric_limits<double>::infinity();
  const Double3 unit = normalized(direction);
  for (const Placed& placed : shapes_) {
    const Double3 to_centre = placed.shape.centre_m - origin_m;
    const double along = dot(to_centre, unit);
    if (along < -placed.radius_m ||
        dot(to_centre, to_centre) - along * along > placed.radius_m * placed.radius_m) {
      continue;
    }
    const Passage passage =
        passThrough(placed.shape.kind, placed.unit_from_world.rotation * -to_centre,
                    placed.unit_from_world.rotation * direction);
    if (passage.enter > 0 && passage.enter <= passage.leave && passage.enter < best.enter) {
      best = passage;
      nearest = &placed;
    }
  }
  if (nearest == nullptr) return std::nullopt;
  return Hit{best.enter, normalized(nearest->unit_from_world.rotation.transposed() * best.normal),
             colorAt(nearest->shape, origin_m + direction * best.enter)};
}

Mesh Scene::surface() const {
  Mesh mesh;
  for (const Placed& placed : shapes_) {
    const uint32_t steps = placed.shape.kind == Shape::Kind::kBox ? 4 : 96;
    const auto outline = outlineOf(placed.shape.kind);
    for (size_t ring = 0; ring < outline.size(); ++ring) {
      const auto first = static_cast<uint32_t>(mesh.vertices.size());
      const auto [radius, z] = outline[ring];
      for (uint32_t step = 0; step < steps; ++step) {
        const double angle = 2 * std::numbers::pi * (step + 0.5) / steps;
        const Double3 unit{radius * std::cos(angle), radius * std::sin(angle), z};
        const Double3 outward = placed.unit_from_world.rotation.transposed() * unit;
        mesh.vertices.push_back(
            {placed.world_from_unit * unit, normalized(outward).as<float>(), placed.shape.color});
        if (ring == 0) continue;
        const uint32_t here = first + step;
        const uint32_t next = first + (step + 1) % steps;
        if (outline[ring - 1].first > 0)
          mesh.triangles.push_back({{here - steps, next - steps, next}});
        if (radius > 0) mesh.triangles.push_back({{here - steps, next, here}});
      }
    }
  }
  return mesh;
}

}  // namespace tsdf
