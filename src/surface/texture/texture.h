#pragma once

#include <array>
#include <vector>

#include "rules/shading.h"
#include "sensor/image.h"

namespace tsdf {

/// A place on a page, from (0, 0) at its top left corner to (1, 1).
using Uv = std::array<float, 2>;

/// Where a triangle lies in a texture.
struct Patch {
  /// The page of a triangle that has only its vertices' colours.
  static constexpr uint32_t kNoPage = UINT32_MAX;

  uint32_t page;
  std::array<Uv, 3> corners;
};

struct Texture {
  /// Images of four 8-bit channels.
  std::vector<Image> pages;
  /// One for each triangle of the mesh.
  std::vector<Patch> patches;
};

}  // namespace tsdf
