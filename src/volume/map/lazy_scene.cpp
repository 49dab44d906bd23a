#include "volume/map/lazy_scene.h"

#include <array>

#include "rules/backend/device_access.h"
#include "volume/raycast/ray_casting.h"

namespace tsdf {
namespace {

/// The space that a camera's rays pass through, in a scene's cells.
class ViewPyramid {
 public:
  explicit ViewPyramid(const RayCamera& camera)
      : eye_(camera.cell.as<double>() + camera.in_cell.as<double>()) {
    const auto ray = [&](double u, double v) {
      return camera.ray.as<double>() + camera.ray_du.as<double>() * u +
             camera.ray_dv.as<double>() * v;
    };
    const double right = camera.width - 0.5;
    const double bottom = camera.height - 0.5;
    const std::array corners{ray(-0.5, -0.5), ray(right, -0.5), ray(right, bottom),
                             ray(-0.5, bottom)};
    for (int i = 0; i < 4; ++i) inward_[i] = cross(corners[i], corners[(i + 1) % 4]);
    inward_[4] = cross(camera.ray_du, camera.ray_dv).as<double>();
    for (Double3& normal : inward_)
      normal = normalized(dot(normal, corners[0] + corners[2]) < 0 ? -normal : normal);
  }

  /// Whether a ray may pass through the cube of `side` cells that has that position among its like.
  [[nodiscard]] bool meets(Int3 cube, int side) const {
    const Double3 centre = (cube.as<double>() + Double3{0.5, 0.5, 0.5}) * side - eye_;
    const double slack = 0.1 + 1e-5 * sumOfMagnitudes(centre);
    return std::ranges::all_of(inward_, [&](Double3 normal) {
      return dot(normal, centre) + sumOfMagnitudes(normal) * side / 2 + slack >= 0;
    });
  }

 private:
  Double3 eye_;
  std::array<Double3, 5> inward_{};
};

}  // namespace

size_t LazyScene::look(const SparseVolume& volume, const Viewpoint& viewpoint) {
  if (const std::optional<BlockSet> changed = blocks_.catchUp(volume)) {
    // A block's cells and normals reach into the blocks around it.
    for (const PackedKey key : known_.sharedWith(changed->grown()).keys()) {
      editor_.remove(unpackKey(key));
      known_.erase(unpackKey(key));
    }
  } else {
    device_caster_.reset();
    editor_ = SceneEditor(rule_.voxel_size_m, blocks_.anchor());
    known_ = {};
  }
  lacking_.clear();
  to_read_.clear();
  // An empty volume has no anchor for the camera to be near.
  if (blocks_.held().cubes().empty()) return 0;
  camera_ = makeRayCamera(editor_.scene(), viewpoint, Shading::kColor);
  camera_.gives_normals = true;
  const ViewPyramid view(camera_);
  for (const auto& [cube, held] : blocks_.held().cubes()) {
    if (!view.meets(cube, BlockSet::kCubeSide * kBlockSide)) continue;
    BlockSet::forEachBlock({cube, held & ~known_.blocksIn(cube)}, [&](Int3 block) {
      if (view.meets(block, kBlockSide)) lacking_.push_back(packKey(block));
    });
  }
  to_read_ = blocks_.heldAround(lacking_);
  // The scene's array may have to move as it grows.
  return lacking_.empty() ? 0 : raySceneBytes(to_read_.size()) + hostBytes();
}

void LazyScene::addLacking(const SparseVolume& volume) {
  DeviceAccess* const gpu = volume.backend().deviceAccess();
  if (gpu != nullptr && !volume.hasSpilled()) {
    gpu->findSurface(lacking_, rule_, [this](PackedKey key, const SurfaceBlock& block) {
      editor_.put(unpackKey(key), block);
    });
  } else {
    editor_.add(lacking_, *volume.blocks(&to_read_), rule_);
  }
  for (const PackedKey key : std::exchange(lacking_, {})) known_.insert(unpackKey(key));
}

LazyScene::Picture LazyScene::cast(const SparseVolume& volume) {
  RayScene& scene = editor_.scene();
  if (!lacking_.empty()) addLacking(volume);
  if (scene.groups.empty()) return {};
  // The CPU traces a few rays in less time than it takes to update the GPU's copy of the scene. The
  // editor keeps the edits until that copy is needed.
  constexpr size_t kFewRays = 32;
  const bool on_host = volume.backend().kind() == BackendKind::kCpu ||
                       static_cast<size_t>(camera_.width) * camera_.height <= kFewRays;
  std::unique_ptr<RayCaster>& caster = on_host ? host_caster_ : device_caster_;
  const SceneEdits edits = on_host ? SceneEdits{} : editor_.takeEdits();
  if (!caster) {
    caster = makeRayCaster(on_host ? BackendKind::kCpu : BackendKind::kCuda, scene);
  } else if (on_host || !edits.tables.empty()) {
    caster->update(scene, edits);
  }
  return {caster->cast(camera_), caster->normals()};
}

}  // namespace tsdf
