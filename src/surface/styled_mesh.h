#pragma once

#include "surface/texture/texture.h"
#include "volume/raycast/viewpoint.h"

namespace tsdf {

/// What files and pictures show of a mesh besides its shape.
struct MeshStyle {
  bool colored = false;
  /// Coordinates are written as doubles where floats would be coarser than 1/256 of this.
  double voxel_size_m = 0;
  ViewDirections directions{};
  /// Null if there is none.
  std::shared_ptr<const Texture> texture{};
  /// The mesh's units in a metre.
  double scale = 1;
  /// An object is shown whole and with its backs. Of a scene the bulk is shown, through the backs
  /// of the near walls. In a GLB file, an object has a material that is `doubleSided`.
  bool is_object = false;
};

struct StyledMesh {
  Mesh mesh;
  MeshStyle style;
};

}  // namespace tsdf
