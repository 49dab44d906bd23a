#pragma once

// Clouds that stand for a mesh. Each point has the surface's normal, or zero if that is not known.

#include "rules/backend/mesh.h"

namespace tsdf {

enum class Sampling : uint8_t {
  kEven,         ///< Each point comes from its own equal part of the area.
  kIndependent,  ///< Each may come from anywhere, which leaves wider gaps.
};

/// `count` points, by area. With no triangles, the vertices, or that many of them. There are none
/// if the triangles have no area.
Mesh samplePoints(const Mesh& mesh, size_t count, uint64_t seed,
                  Sampling sampling = Sampling::kEven);

/// The mean of the vertices in each cell of a grid, which starts half a cell before the least one.
Mesh meansOfCells(const Mesh& mesh, double cell_m);

}  // namespace tsdf
