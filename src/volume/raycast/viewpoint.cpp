#include "volume/raycast/viewpoint.h"

#include <algorithm>

#include "base/percentile.h"
#include "volume/mesh/triangle.h"

namespace tsdf {
namespace {

/// The greatest `dot(point, direction)`, but for strays and for thin parts far from the rest.
double reachAlong(const std::vector<Double3>& points_m, Double3 direction) {
  std::vector<double> reaches_m;
  reaches_m.reserve(points_m.size());
  for (const Double3& point_m : points_m) reaches_m.push_back(dot(point_m, direction));
  const auto at = [&](double share) { return percentileOf(reaches_m, share); };
  const double bulk_m = at(0.94);
  return std::min(at(0.999), bulk_m + 0.22 * (bulk_m - at(0.06)));
}

/// Moves an eye that looks along z to the side, so that the scene is in the middle of its view.
Double3 centredOn(const std::vector<Double3>& points_m, Double3 eye_m) {
  for (int round = 0; round < 3; ++round) {
    std::vector<Double3> seen;
    double depths_m = 0;
    for (const Double3& point_m : points_m) {
      const Double3 way_m = point_m - eye_m;
      if (way_m.z <= 0) continue;
      seen.push_back(way_m / way_m.z);
      depths_m += way_m.z;
    }
    if (seen.empty()) break;
    const auto middle = [&](Double3 side) {
      return (reachAlong(seen, side) - reachAlong(seen, -side)) / 2;
    };
    eye_m = eye_m + Double3{middle({1, 0, 0}), middle({0, 1, 0}), 0} *
                        (depths_m / static_cast<double>(seen.size()));
  }
  return eye_m;
}

}  // namespace

Viewpoint usualCamera(int width, int height) {
  const double focal = 1.07 * std::max(width, height);
  return {width, height, {focal, focal, (width - 1) / 2.0, (height - 1) / 2.0}, {}};
}

std::vector<SurfaceCell> cellsSpreadOver(const RayScene& scene) {
  // A block of a plain surface has 64 cells. An odd stride does not keep to one of their rows.
  const size_t stride = scene.blocks.size() * kSliceVoxels / 20000 | 1;
  std::vector<SurfaceCell> cells;
  size_t passed = 0;
  for (const auto& [group, table] : scene.groups) {
    for (int i = 0; i < kBlockVoxels; ++i) {
      if (scene.tables[table].blocks[i] < 0) continue;
      const SurfaceBlock& block = scene.blocks[scene.tables[table].blocks[i]];
      const BlockKey key = scene.anchor + group * kBlockSide + voxelInBlock(i);
      for (int z = 0; z < kBlockSide; ++z) {
        for (uint64_t left = block.crossed[z]; left != 0; left &= left - 1) {
          if (passed++ % stride == 0)
            cells.push_back({&block, key, voxelInBlock(z * kSliceVoxels + lowestBit(left))});
        }
      }
    }
  }
  return cells;
}

std::vector<Double3> spreadOver(const RayScene& scene) {
  std::vector<Double3> points_m;
  for (const auto& [block, key, in_block] : cellsSpreadOver(scene)) {
    // Opposite corners give even a single cell a size.
    for (const Int3 corner : {Int3{0, 0, 0}, {1, 1, 1}})
      points_m.push_back(voxelCentre(key, in_block + corner) * scene.voxel_size_m);
  }
  return points_m;
}

std::vector<Double3> spreadOver(const Mesh& mesh) {
  constexpr double kPoints = 10000;
  double all = 0;
  for (const Triangle& triangle : mesh.triangles) all += length(facingOf(mesh, triangle));
  std::vector<Double3> points_m{mesh.vertices.at(0).position_m};
  double passed = 0;
  for (const Triangle& triangle : mesh.triangles) {
    passed += length(facingOf(mesh, triangle));
    while (static_cast<double>(points_m.size()) * all < passed * kPoints)
      points_m.push_back(cornersM(mesh, triangle)[points_m.size() % 3]);
  }
  return points_m;
}

Pose overviewPose(std::span<const Double3> scene_m, const ViewDirections& directions,
                  const Viewpoint& camera) {
  const Double3 up = normalized(directions.up);
  const auto level = [&](Double3 direction) { return direction - up * dot(direction, up); };
  // Sensors that looked all around favour no side, so a diagonal is used: it shows two walls.
  // A model that was turned from z up to y up is seen from the same side.
  Double3 diagonal = level({-0.62, 0.75, up.y > 0.9 ? -0.75 : 0.62});
  if (length(diagonal) < 0.3) diagonal = level({1, 0, 0});
  const Double3 ahead = length(level(directions.facing)) > 0.3
                            ? normalized(directions.facing) - up * 0.15
                            : normalized(diagonal) - up * 0.7;
  Pose world_from_camera = lookAt({}, ahead, up);

  const Mat3<double> camera_from_world = world_from_camera.rotation.transposed();
  std::vector<Double3> points_m;
  points_m.reserve(scene_m.size());
  for (const Double3& point_m : scene_m)
    points_m.push_back(camera_from_world * (point_m - scene_m[0]));
  // Push each pair of the frustum's sides against the scene: they meet where the eye may be.
  const auto fit = [&](int axis, double focal, int pixels) {
    const double slope = 0.45 * pixels / std::fabs(focal);
    const Double3 side = unitVector<double>(axis);
    const double high_m = reachAlong(points_m, side - Double3{0, 0, slope});
    const double low_m = reachAlong(points_m, -side - Double3{0, 0, slope});
    return std::pair((high_m - low_m) / 2, -(high_m + low_m) / (2 * slope));
  };
  const auto [x_m, z_for_x_m] = fit(0, camera.intrinsics.fx, camera.width);
  const auto [y_m, z_for_y_m] = fit(1, camera.intrinsics.fy, camera.height);
  const Double3 eye_m = centredOn(points_m, {x_m, y_m, std::min(z_for_x_m, z_for_y_m)});
  world_from_camera.translation_m = world_from_camera.rotation * eye_m + scene_m[0];
  return world_from_camera;
}

}  // namespace tsdf
