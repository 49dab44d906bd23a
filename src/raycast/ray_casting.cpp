#include "raycast/ray_casting.h"

#include "backend/cuda.h"
#include "base/parallel.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

class CpuRayCaster final : public RayCaster {
 public:
  explicit CpuRayCaster(const RayScene& scene) : tracer_(scene.tracer()) {}

  [[nodiscard]] BackendKind kind() const override { return BackendKind::kCpu; }

  std::span<const RayPixel> cast(const RayCamera& camera) override {
    pixels_.resize(static_cast<size_t>(camera.width) * camera.height);
    normals_.resize(camera.gives_normals ? pixels_.size() : 0);
    parallelFor(pixels_.size(), 1024, [&](size_t i) {
      pixels_[i] = tracer_.trace(camera, static_cast<int>(i), normals_.data());
    });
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
