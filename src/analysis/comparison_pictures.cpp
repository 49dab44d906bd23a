#include "analysis/comparison_pictures.h"

#include "analysis/pictures.h"
#include "volume/blocks/stream_adapters.h"
#include "volume/mesh/mesher.h"
#include "volume/raycast/ray_casting.h"
#include "volume/raycast/upright.h"

namespace tsdf {
namespace {

constexpr int kRaysPerPixelSide = 2;

}  // namespace

size_t ComparisonPictures::bytesFor(const Verdict& verdict, int width) {
  const size_t rays = size_t{1} * width * (width * 3 / 4) * kRaysPerPixelSide * kRaysPerPixelSide;
  return raySceneBytes(std::max(verdict.a.most_blocks, verdict.b.most_blocks)) +
         sizeof(RayPixel) * rays;
}

ComparisonPictures::ComparisonPictures(const Verdict& verdict, int width,
                                       const MemoryBudget& memory)
    : verdict_(verdict),
      view_(usualCamera(width * kRaysPerPixelSide, width * 3 / 4 * kRaysPerPixelSide)) {
  memory.require(bytesFor(verdict, width), "a picture takes the whole surface, which");
}

std::optional<Image> ComparisonPictures::draw(const Field& field, bool is_colored) {
  BlockSource blocks = field.blocks;
  if (const std::optional<Bounds> crop = boundsOf(verdict_.options.bounds))
    blocks = croppedTo({crop->min_m - field.shift_m, crop->max_m - field.shift_m},
                       field.settings.voxel_size_m, blocks);
  const RayScene scene = makeRayScene(*blocks(), meshRule(field.settings, 0));
  if (scene.blocks.empty()) return std::nullopt;
  if (!std::exchange(has_pose_, true)) {
    const std::vector<Double3> scene_m = spreadOver(scene);
    const VolumeHeader* header = (verdict_.a.header ? verdict_.a : verdict_.b).header.get();
    const SensorHabits habits =
        header != nullptr ? SensorHabits(header->ledger, scene_m) : SensorHabits({0, 0, 1});
    view_.world_from_camera = overviewPose(scene_m, uprightDirections(scene, habits), view_);
  }
  is_colored |= field.has_sums && field.header && field.header->hasColor();
  RayCamera camera = makeRayCamera(scene, view_, is_colored ? Shading::kShaded : Shading::kPlain);
  camera.cutaway = kCutawayVoxels;
  return colorPicture(makeRayCaster(BackendKind::kCpu, scene)->cast(camera),
                      view_.width / kRaysPerPixelSide, view_.height / kRaysPerPixelSide,
                      kRaysPerPixelSide, makeRgba(255, 255, 255));
}

std::optional<Image> pictureOf(const Field& field, int width, const MemoryBudget& memory) {
  const Verdict alone{field, field, {}};
  return ComparisonPictures(alone, width, memory).ofA();
}

}  // namespace tsdf
