#pragma once

#include "rules/backend/mesh.h"

namespace tsdf {

/// Spans each hole that is at most `most_m` across with triangles between the vertices of its rim.
/// The outline of a flat piece is no hole. Returns the count of holes that were closed.
size_t fillHoles(Mesh& mesh, double most_m);

}  // namespace tsdf
