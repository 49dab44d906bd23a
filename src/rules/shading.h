#pragma once

#include "rules/vec3.h"
#include "rules/voxel.h"

namespace tsdf {

enum class Shading : uint8_t {
  kShaded,  ///< The surface's colour, or grey, under a light.
  kPlain,   ///< Grey under a light.
  kColor,   ///< The colour alone.
  kNormal,  ///< The normal's parts to the right, up and toward the camera, as red, green and blue.
};

/// Red, green and blue, from 0 to 255.
TSDF_HOST_DEVICE inline Float3 levelsOf(Rgba color) {
  return Vec3<uint32_t>{channelOf(color, 0), channelOf(color, 1), channelOf(color, 2)}.as<float>();
}

TSDF_HOST_DEVICE inline Rgba colorOf(Float3 levels) {
  const Float3 kept = greaterEach(Float3{}, lesserEach(levels, {255, 255, 255}));
  return makeRgba(roundToInt(kept.x), roundToInt(kept.y), roundToInt(kept.z));
}

/// How a surface of that colour looks. `normal` is in the camera's axes.
TSDF_HOST_DEVICE inline Rgba shaded(Shading shading, Float3 levels, Float3 normal) {
  if (shading == Shading::kColor) return colorOf(levels);
  if (shading == Shading::kNormal)
    return colorOf(Float3{1 + normal.x, 1 - normal.y, 1 - normal.z} * 127.5F);
  // The light comes over the viewer's left shoulder, and is soft, so that no side is dark.
  const float lit = 0.5F + 0.5F * dot(normal, Float3{-0.28F, -0.46F, -0.84F});
  if (shading == Shading::kPlain) return colorOf(Float3{230, 230, 230} * (0.1F + 0.9F * lit * lit));
  return colorOf(levels * (0.35F + 0.72F * lit));
}

}  // namespace tsdf
