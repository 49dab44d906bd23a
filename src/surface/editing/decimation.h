#pragma once

#include <functional>
#include <optional>

#include "rules/backend/mesh.h"

namespace tsdf {

/// Decimating ends at whichever limit comes first, or when no more edges can go.
struct DecimationLimits {
  size_t triangles = 0;
  /// No vertex of the original ends up farther than this from the surface.
  std::optional<double> max_error_m{};
  /// Without this, colour edges count for nothing, as when a texture is to follow.
  bool spares_colors = true;
};

/// This is told now and then how many triangles are left.
using TrianglesLeft = std::function<void(size_t)>;

/// Collapses edges by their quadrics (Garland and Heckbert 1997). No
/// piece, hole or handle comes or goes, and no triangle is turned over or made flat. The vertices
/// that stay keep their place. Returns the error in metres: a bound if there is a limit on it, else
/// an estimate.
double decimateMesh(Mesh& mesh, const DecimationLimits& limits, const TrianglesLeft& report = {});

}  // namespace tsdf
