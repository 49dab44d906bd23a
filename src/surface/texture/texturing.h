#pragma once

#include "base/memory_budget.h"
#include "base/observer.h"
#include "rules/backend/mesh.h"
#include "surface/texture/photo_source.h"
#include "surface/texture/texture.h"

namespace tsdf {

/// What texturing did.
struct TexturingFacts {
  double texel_m = 0;
  size_t charts = 0;
  /// The photos that were used. Those that repeat a view are not.
  size_t photos = 0;
  /// The share of the texels that a photo showed. The others have the vertices' colours.
  double seen_share = 0;
};

/// A generous estimate of what makeTexture() takes, for use before any photo has been seen.
size_t mostBytesToTexture(double area_m2, size_t triangles, double texel_m);

/// Colours the mesh from photos. With a `texel_m` of 0, a texel is about a pixel of those. The
/// result has the same bytes for any threads and any budget. Throws InputError if no photo shows
/// the mesh, and ResourceError unless the texture fits in memory.
Texture makeTexture(const Mesh& mesh, const PhotoSource& photos, double texel_m,
                    const MemoryBudget& memory, const Observer& observer, TexturingFacts& facts);

}  // namespace tsdf
