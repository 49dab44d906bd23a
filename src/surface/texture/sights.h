#pragma once

// Where points of a chart appear in a photo, and the colours there. These are texturing's inner
// loops, so they take a bundle of points at a time, in SIMD.

#include <array>

#include "rules/vec3.h"
#include "sensor/image.h"
#include "sensor/image_sampling.h"

namespace tsdf {

constexpr int kBundleSize = 16;

template <typename T>
using Bundle = std::array<T, kBundleSize>;

/// A Float3 for each point of a bundle.
struct Float3Bundle {
  Bundle<float> x{};
  Bundle<float> y{};
  Bundle<float> z{};

  [[nodiscard]] Float3 at(int i) const { return {x[i], y[i], z[i]}; }
  void set(int i, Float3 value) {
    x[i] = value.x;
    y[i] = value.y;
    z[i] = value.z;
  }
};

/// Takes a place in a chart to (column * z, row * z, z) of an image.
struct Projection {
  Float3 origin;
  Mat3<float> per_texel;
};

/// A coarse grid over a photo, by rows.
struct SurfaceCells {
  /// The nearest surface in each cell.
  const float* depths_m;
  const float* trusts;
  int width;
  int height;
};

/// Where a bundle's points appear in a photo. Those with no trust are at (0, 0) and 1 m.
struct Sights {
  Bundle<float> x;
  Bundle<float> y;
  Bundle<float> depth_m;
  /// From 0 where the point is hidden, through little near outlines and borders, to 1.
  Bundle<float> trust;
};

/// Returns whether the photo shows any of the places; only then are `sights` set. A place whose
/// height is NaN is hidden.
bool findSights(const Float3Bundle& places, const Projection& to_pixels, const Projection& to_cells,
                const SurfaceCells& cells, Sights& sights);

/// The colours at the sights, mixed from four pixels of an image that is the photo shrunk by
/// `shrink`. Beyond the image they are those of its border.
Float3Bundle levelsAt(const Image& image, int shrink, const Sights& sights);

}  // namespace tsdf
