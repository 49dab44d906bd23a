#pragma once

#include "rules/backend/mesh.h"
#include "rules/backend/ray_caster.h"
#include "volume/frames/ledger.h"

namespace tsdf {

struct Viewpoint {
  int width = 0;
  int height = 0;
  Intrinsics intrinsics;
  Pose world_from_camera;
};

/// An overview sees nothing for so far behind the back of a surface, which takes away near walls.
constexpr float kCutawayVoxels = 10;

/// A camera at the origin that sees 50 degrees across its longer side.
Viewpoint usualCamera(int width, int height);

/// How to look at a scene.
struct ViewDirections {
  Double3 up{0, 0, 1};
  /// The mean of the directions that it was seen along, which is short if it was seen from all
  /// sides.
  Double3 facing{};
};

/// A cell that the surface passes through.
struct SurfaceCell {
  const SurfaceBlock* block;
  BlockKey key;
  Int3 in_block;
};

/// Some ten thousand cells, spread evenly over the surface.
std::vector<SurfaceCell> cellsSpreadOver(const RayScene& scene);
/// Points that are spread evenly over a surface.
std::vector<Double3> spreadOver(const RayScene& scene);
std::vector<Double3> spreadOver(const Mesh& mesh);

/// A pose from which `camera` sees the bulk of the scene, from above and from the side that the
/// sensors saw it from. The scene must not be empty.
Pose overviewPose(std::span<const Double3> scene_m, const ViewDirections& directions,
                  const Viewpoint& camera);

}  // namespace tsdf
