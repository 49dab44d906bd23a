#include "volume/raycast/rasterizer.h"

#include "base/parallel.h"
#include "volume/blocks/summary.h"

namespace tsdf {

ViewFrustum::ViewFrustum(const Viewpoint& view) : eye_m_(view.world_from_camera.translation_m) {
  const auto& [fx, fy, cx, cy] = view.intrinsics;
  to_pixels_ =
      Mat3<double>{{fx, 0, cx}, {0, fy, cy}, {0, 0, 1}} * view.world_from_camera.inverse().rotation;
  const auto& [columns, rows, depths] = to_pixels_;
  sides_ = {normalized(columns + depths), normalized(depths * view.width - columns),
            normalized(rows + depths), normalized(depths * view.height - rows)};
}

bool ViewFrustum::meets(const Ball& ball) const {
  return std::ranges::all_of(
      sides_, [&](Double3 side) { return dot(side, ball.centre_m - eye_m_) >= -ball.radius_m; });
}

Rasterizer::Rasterizer(const Mesh& mesh)
    : mesh_(mesh), runs_(divideRoundingUp(mesh.triangles.size(), kRunTriangles)) {
  parallelFor(runs_.size(), 256, [&](size_t run) {
    Bounds bounds;
    const size_t end = std::min((run + 1) * kRunTriangles, mesh.triangles.size());
    for (size_t i = run * kRunTriangles; i < end; ++i) {
      for (const Double3& corner_m : cornersM(mesh, mesh.triangles[i])) bounds.take(corner_m);
    }
    runs_[run] = {bounds.centre(), length(bounds.size()) / 2};
  });
}

VoxelBox Rasterizer::pixelsUnder(const std::array<Double3, 3>& corners, const Viewpoint& view) {
  constexpr double kNearM = 1e-6;
  Bounds seen;
  const auto& [a, b, c] = corners;
  const bool is_ahead = std::min({a.z, b.z, c.z}) > kNearM;
  if (is_ahead) {
    const std::array flat{a * (1 / a.z), b * (1 / b.z), c * (1 / c.z)};
    seen = {lesserEach(lesserEach(flat[0], flat[1]), flat[2]),
            greaterEach(greaterEach(flat[0], flat[1]), flat[2])};
  }
  for (int i = 0; i < 3 && !is_ahead; ++i) {
    const Double3& from = corners[i];
    const Double3& to = corners[i == 2 ? 0 : i + 1];
    if (from.z > kNearM) seen.take(from * (1 / from.z));
    if ((from.z > kNearM) != (to.z > kNearM))
      seen.take((from + (to - from) * ((kNearM - from.z) / (to.z - from.z))) / kNearM);
  }
  const auto first = [](double low, int count) {
    return count - static_cast<int>(count - std::clamp<double>(low - 1e-6, 0, count));
  };
  const auto last = [](double high, int count) {
    return static_cast<int>(std::clamp<double>(high + 1e-6, -1, count - 1) + 1) - 1;
  };
  return {{first(seen.min_m.x, view.width), first(seen.min_m.y, view.height), 0},
          {last(seen.max_m.x, view.width), last(seen.max_m.y, view.height), 0}};
}

}  // namespace tsdf
