#include "volume/raycast/ray_casting.h"

#include <array>

#include "base/parallel.h"
#include "rules/backend/cuda.h"
#include "tsdf/errors.h"
#include "volume/blocks/summary.h"

namespace tsdf {
namespace {

/// For each tile of a picture, the depths between which its rays may meet the scene's blocks.
class TileSpans {
 public:
  static constexpr int kSide = 8;

  TileSpans(const RayTracer& scene, const RayCamera& camera)
      : columns_(static_cast<int>(divideRoundingUp(camera.width, kSide))),
        rows_(static_cast<int>(divideRoundingUp(camera.height, kSide))),
        spans_(static_cast<size_t>(columns_) * rows_) {
    // With few rays, a look at every block would cost more than it saves.
    if (size_t{64} * scene.group_count > spans_.size()) return;
    std::ranges::fill(spans_, RaySpan{RaySpan().farthest, -1});
    const Mat3<double> rays = Mat3<float>{camera.ray_du * kSide, camera.ray_dv * kSide, camera.ray}
                                  .as<double>()
                                  .transposed();
    const Mat3<double> to_tiles = adjugate(rays) * (1 / determinant(rays));
    const Double3 eye = camera.cell.as<double>() + camera.in_cell.as<double>();
    for (const auto& [group, table] : std::span(scene.groups, scene.group_count)) {
      for (int i = 0; i < kBlockVoxels; ++i) {
        if (scene.tables[table].blocks[i] < 0) continue;
        const BlockKey key = group * kBlockSide + voxelInBlock(i);
        takeBlock((key * kBlockSide).as<double>() - eye, to_tiles);
      }
    }
  }

  [[nodiscard]] RaySpan at(int column, int row) const {
    return spans_[row / kSide * columns_ + column / kSide];
  }

 private:
  void takeBlock(Double3 low, const Mat3<double>& to_tiles) {
    // The margin is beyond all rounding, and lets a ray start in a cell of no block.
    const double margin = 0.05 + 1e-5 * sumOfMagnitudes(low);
    Bounds seen;
    // This is in homogeneous coordinates from the picture's first corner, and then from its last.
    std::array<Bounds, 2> from_sides;
    for (int corner = 0; corner < 8; ++corner) {
      const Double3 point =
          to_tiles * (low - Double3{margin, margin, margin} +
                      cornerOfCell(corner).as<double>() * (kBlockSide + 2 * margin));
      const double depth = std::max(point.z, 1e-9);
      seen.take({point.x / depth, point.y / depth, point.z});
      from_sides[0].take(point);
      from_sides[1].take(Double3{columns_ * point.z, rows_ * point.z, 2 * point.z} - point);
    }
    for (const Bounds& from : from_sides) {
      if (std::min({from.max_m.x, from.max_m.y, from.max_m.z}) < 0) return;
    }
    // A block that reaches behind the camera may show anywhere.
    if (seen.min_m.z <= 0) seen = {{0, 0, 0}, {Bounds::kFar, Bounds::kFar, seen.max_m.z}};
    const auto tile = [](double place, int count) {
      return static_cast<int>(std::clamp<double>(place + 1, 0, count + 1)) - 1;
    };
    const int first_column = std::max(tile(seen.min_m.x, columns_), 0);
    const int last_column = std::min(tile(seen.max_m.x, columns_), columns_ - 1);
    const int last_row = std::min(tile(seen.max_m.y, rows_), rows_ - 1);
    for (int row = std::max(tile(seen.min_m.y, rows_), 0); row <= last_row; ++row) {
      for (int column = first_column; column <= last_column; ++column) {
        RaySpan& span = spans_[row * columns_ + column];
        span = {std::min(span.nearest, static_cast<float>(seen.min_m.z)),
                std::max(span.farthest, static_cast<float>(seen.max_m.z))};
      }
    }
  }

  int columns_;
  int rows_;
  std::vector<RaySpan> spans_;
};

class CpuRayCaster final : public RayCaster {
 public:
  explicit CpuRayCaster(const RayScene& scene) : tracer_(scene.tracer()) {}

  [[nodiscard]] BackendKind kind() const override { return BackendKind::kCpu; }

  std::span<const RayPixel> cast(const RayCamera& camera) override {
    pixels_.resize(static_cast<size_t>(camera.width) * camera.height);
    normals_.resize(camera.gives_normals ? pixels_.size() : 0);
    const TileSpans tiles(tracer_, camera);
    const auto fill_row = [&](int row, bool anchors) {
      for (int column = 0; column < camera.width; ++column) {
        if (isAnchor(camera, column, row) != anchors) continue;
        const int pixel = row * camera.width + column;
        // A tile starts on an anchor, so in an empty one a blend would be empty too.
        if (const RaySpan span = tiles.at(column, row); span.farthest < 0) {
          pixels_[pixel] = {};
        } else if (anchors || !blendsAnchors(camera, column, row, pixels_.data())) {
          pixels_[pixel] = tracer_.trace(camera, pixel, normals_.data(), span);
        }
      }
    };
    parallelFor(camera.height, 4, [&](size_t row) { fill_row(static_cast<int>(row), true); });
    if (camera.is_adaptive)
      parallelFor(camera.height, 4, [&](size_t row) { fill_row(static_cast<int>(row), false); });
    return pixels_;
  }

  [[nodiscard]] const Float3* normals() const override { return normals_.data(); }
  void update(const RayScene& scene, const SceneEdits& /*edits*/) override {
    tracer_ = scene.tracer();
  }

 private:
  RayTracer tracer_;
  Array<RayPixel> pixels_;
  Array<Float3> normals_;
};

}  // namespace

std::unique_ptr<RayCaster> makeRayCaster(BackendKind kind, const RayScene& scene) {
  return cuda::isChosenBy(kind) ? cuda::makeRayCaster(scene)
                                : std::make_unique<CpuRayCaster>(scene);
}

RayCamera makeRayCamera(const RayScene& scene, const Viewpoint& viewpoint, Shading shading) {
  const Pose& world_from_camera = viewpoint.world_from_camera;
  const Double3 eye =
      world_from_camera.translation_m / scene.voxel_size_m - voxelCentre(scene.anchor, {});
  if (!(sumOfMagnitudes(eye) < 4 * kRayReach)) {
    throw InputError(concat("the camera is ", length(eye) * scene.voxel_size_m,
                            " m from the volume. Give its pose in the volume's frame, in metres."));
  }
  const auto& [fx, fy, cx, cy] = viewpoint.intrinsics;
  if (!(std::fabs(cx) + viewpoint.width < 1e6 * std::fabs(fx) &&
        std::fabs(cy) + viewpoint.height < 1e6 * std::fabs(fy))) {
    throw InputError("the focal length is too short for a picture. Give the intrinsics in pixels.");
  }
  const Double3 cell = floorEach(eye);
  const Mat3<double>& rotation = world_from_camera.rotation;
  return {viewpoint.width,
          viewpoint.height,
          shading,
          static_cast<float>(scene.voxel_size_m),
          cell.as<int32_t>(),
          (eye - cell).as<float>(),
          (rotation * Double3{-cx / fx, -cy / fy, 1}).as<float>(),
          (rotation * Double3{1 / fx, 0, 0}).as<float>(),
          (rotation * Double3{0, 1 / fy, 0}).as<float>(),
          world_from_camera.inverse().rotation.as<float>()};
}

}  // namespace tsdf
