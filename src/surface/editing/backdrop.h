#pragma once

#include <optional>
#include <span>

#include "rules/backend/mesh.h"

namespace tsdf {

/// The plane of a floor, table or wall that an object is cut from.
struct Backdrop {
  Double3 point_m{};
  /// It has unit length, and faces the object.
  Double3 normal{};
  /// The backdrop's own surface rises up to this height by its noise.
  double roughness_m = 0;

  [[nodiscard]] double heightM(Double3 place_m) const { return dot(place_m - point_m, normal); }
  [[nodiscard]] Double3 footOf(Double3 place_m) const {
    return place_m - normal * heightM(place_m);
  }

  /// Whether the vertex lies on the backdrop or behind it. A bump may rise twice as high as noise
  /// does, and is told from an object's side by its normal.
  [[nodiscard]] bool takes(const Vertex& vertex) const {
    constexpr double kBumpCosine = 0.8;
    const bool is_level = dot(vertex.normal.as<double>(), normal) > kBumpCosine;
    return heightM(vertex.position_m) < (is_level ? 2 : 1) * roughness_m;
  }
  /// Whether a vertex that stays is so low that the cut may run through its triangles.
  [[nodiscard]] bool isBesideCut(Double3 place_m, double voxel_size_m) const {
    return heightM(place_m) < 2 * roughness_m + 1.5 * voxel_size_m;
  }
};

/// Puts the vertices that smoothing has pushed through a backdrop back on its plane. So it does
/// with those that lay on it `before`, which has the same vertices or none.
void keepOn(std::span<const Backdrop> backdrops, std::span<const Vertex> before,
            double voxel_size_m, Mesh& mesh);

/// The backdrop that the object comes nearest to, and so rests on.
std::optional<Backdrop> nearestBackdrop(std::span<const Backdrop> backdrops, const Mesh& object);

}  // namespace tsdf
