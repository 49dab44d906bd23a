#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace tsdf {

/// Which surface to mesh or to cast rays at.
struct SurfaceOptions {
  /// Voxels that fewer than about so many frames saw count as unobserved. With 0, any weight
  /// counts.
  double min_weight = 0;
  /// A mesh also has the small pieces that little weight supports.
  bool keeps_crumbs = false;
};

struct TriangleMesh {
  std::vector<std::array<double, 3>> vertices_m;
  /// A unit normal for each vertex, pointing toward free space.
  std::vector<std::array<float, 3>> normals;
  /// Red, green and blue for each vertex. Empty if no frame had colour.
  std::vector<std::array<std::uint8_t, 3>> colors;
  /// Indices of vertices, anticlockwise as seen from free space.
  std::vector<std::array<std::uint32_t, 3>> triangles;
};

struct SavedMesh {
  /// 0 unless the format holds only floats, as .stl does, and the mesh lies so far from the origin
  /// that those are coarse beside a voxel. Then it is the most that a coordinate has moved.
  double rounding_m = 0;
};

/// What a camera would see, by rows. Where a ray meets nothing, all are 0.
struct RayImage {
  int width = 0;
  int height = 0;
  /// Each pixel's depth along the camera's z axis.
  std::vector<float> depth_m;
  /// Red, green and blue, with no lighting. Empty if no frame had colour.
  std::vector<std::array<std::uint8_t, 3>> colors;
  /// Unit normals in world axes, toward free space.
  std::vector<std::array<float, 3>> normals{};
};

}  // namespace tsdf
