#include "base/parallel.h"
#include "io/mesh/mesh_reader.h"
#include "pipeline/demo/patterns.h"
#include "support/program.h"
#include "support/recordings.h"
#include "surface/editing/decimation.h"
#include "surface/mesh_picture.h"
#include "surface/texture/texturing.h"
#include "volume/cpu/instruction_sets.h"
#include "volume/frames/settings.h"

namespace tsdf {
namespace {

class ShotPhotos final : public PhotoSource {
 public:
  explicit ShotPhotos(const std::vector<Shot>& shots) : shots_(shots) {}

  [[nodiscard]] std::vector<Pose> poses() const override {
    std::vector<Pose> all(shots_.size());
    std::ranges::transform(shots_, all.begin(), &Shot::world_from_camera);
    return all;
  }

  bool read(size_t number, PosedPhoto& photo) const override {
    const Shot& shot = shots_[number];
    photo.colors.reshape(shot.color.width(), shot.color.height(), ChannelType::kUint8, 4);
    std::copy_n(shot.color.data<Rgba>(), shot.color.pixels(), photo.colors.data<Rgba>());
    photo.intrinsics = shot.camera.intrinsics;
    photo.world_from_camera = shot.world_from_camera;
    photo.depth = shot.frame(false);
    return true;
  }

 private:
  const std::vector<Shot>& shots_;
};

constexpr Camera kPhotoCamera{{260, 260, 159.5, 119.5}, 320, 240};
constexpr Rgba kRed = makeRgba(220, 40, 40);

Shape wallWith(Rgba (*pattern)(Double3, Rgba)) {
  return {Shape::Kind::kBox, {0, 1.1, 0}, {1.6, 0.1, 0.9}, makeRgba(100, 130, 170), 0, 0, pattern};
}

Pose facingTheWall(double x_m, double z_m = 0) {
  return lookAt({x_m, 0, z_m}, {1.2 * x_m, 1, z_m}, {0, 0, 1});
}

std::vector<Shot> shotsAlongTheWall(const Scene& scene) {
  std::vector<Shot> shots;
  for (int i = -6; i <= 6; ++i)
    shots.push_back(takeShot(scene, kPhotoCamera, facingTheWall(0.09 * i, 0.04 * (i % 3))));
  return shots;
}

StyledMesh bareModelOf(const std::vector<Shot>& shots) {
  StyledMesh model{fused(BackendKind::kCpu, {0.02}, shots).mesh()(), {true, 0.02}};
  decimateMesh(model.mesh, {.triangles = 2000, .spares_colors = false});
  return model;
}

StyledMesh textured(StyledMesh model, const std::vector<Shot>& photos, double texel_m = 0) {
  TexturingFacts facts;
  model.style.texture = std::make_shared<Texture>(
      makeTexture(model.mesh, ShotPhotos(photos), texel_m, {}, {}, facts));
  return model;
}

Array<RayPixel> pictureOf(const StyledMesh& model, const Pose& pose) {
  return drawMesh(model, {320, 240, kPhotoCamera.intrinsics, pose}, Shading::kColor, 0);
}

/// Only the pixels that show the model.
Array<RayPixel> hitsIn(Array<RayPixel> picture) {
  std::erase_if(picture, [](RayPixel pixel) { return pixel.depth_m == 0; });
  return picture;
}

/// The mean difference in levels from a photo that was not used.
double errorAgainst(const Scene& scene, const StyledMesh& model) {
  const Shot truth = takeShot(scene, kPhotoCamera, facingTheWall(0.04, 0.02));
  const Array<RayPixel> picture = pictureOf(model, truth.world_from_camera);
  double sum = 0;
  for (size_t i = 0; i < picture.size(); ++i)
    sum += maxMagnitude(levelsOf(picture[i].color) - levelsOf(truth.color.data<Rgba>()[i]));
  return sum / static_cast<double>(picture.size());
}

TEST(Texture, ShowsDetailThatIsFinerThanAVoxel) {
  const Scene scene{wallWith(plaid)};
  const std::vector<Shot> shots = shotsAlongTheWall(scene);
  const StyledMesh whole{fused(BackendKind::kCpu, {0.02}, shots).mesh()(), {true, 0.02}};
  EXPECT_LT(errorAgainst(scene, textured(bareModelOf(shots), shots)),
            0.5 * errorAgainst(scene, whole));
}

TEST(Texture, PhotosWithWrongPosesAreFittedToEachOther) {
  const Scene scene{wallWith(plaid)};
  std::vector<Shot> shots = shotsAlongTheWall(scene);
  const StyledMesh model = bareModelOf(shots);
  const double exact = errorAgainst(scene, textured(model, shots));
  // Each is off by about three pixels each way, and their mean is right.
  for (size_t i = 1; i < shots.size(); ++i) {
    Double3& place_m = shots[i].world_from_camera.translation_m;
    place_m = place_m + Double3{i % 2 == 0 ? 0.01 : -0.01, 0, i % 4 < 2 ? 0.01 : -0.01};
  }
  EXPECT_LT(errorAgainst(scene, textured(model, shots)), 1.5 * exact);
}

TEST(Texture, ExposuresLeaveNoSeam) {
  std::vector<Shot> shots = shotsAlongTheWall({wallWith(nullptr)});
  const StyledMesh model = bareModelOf(shots);
  for (size_t i = 0; i < shots.size(); ++i) {
    for (Rgba& color : std::span(shots[i].color.data<Rgba>(), shots[i].color.pixels()))
      color = colorOf(levelsOf(color) * (i % 2 == 0 ? 0.7F : 1.3F));
  }
  const Array<RayPixel> picture = hitsIn(pictureOf(textured(model, shots), facingTheWall(0)));
  const auto [darkest, brightest] =
      std::ranges::minmax(picture, {}, [](RayPixel pixel) { return channelOf(pixel.color, 2); });
  EXPECT_LE(channelOf(brightest.color, 2) - channelOf(darkest.color, 2), 4U);
}

TEST(Texture, NoBackgroundIsOnAnEdgeAndNoBlackWhereNoPhotoSaw) {
  const Scene scene{wallWith(nullptr), {Shape::Kind::kBox, {0, 0.7, 0}, {0.1, 0.05, 0.2}, kRed}};
  std::vector<Shot> shots = shotsAlongTheWall(scene);
  const StyledMesh model = bareModelOf(shots);
  shots.resize(8);
  const StyledMesh shipped = textured(model, shots);
  size_t on_box = 0;
  size_t wrong = 0;
  for (const RayPixel& pixel : hitsIn(pictureOf(shipped, facingTheWall(0)))) {
    const bool is_near = pixel.depth_m < 0.8;
    on_box += is_near ? 1 : 0;
    wrong += is_near != (channelOf(pixel.color, 0) > channelOf(pixel.color, 2)) ? 1 : 0;
  }
  EXPECT_GT(on_box, 10000U);
  EXPECT_LT(wrong, on_box / 200);
  for (const RayPixel& pixel : pictureOf(shipped, facingTheWall(0.8)))
    ASSERT_TRUE(pixel.depth_m == 0 || maxMagnitude(levelsOf(pixel.color)) > 80);
}

TEST(Texture, FineTexelsTakeFurtherImages) {
  const Scene scene{wallWith(plaid)};
  std::vector<Shot> shots = shotsAlongTheWall(scene);
  const StyledMesh model = bareModelOf(shots);
  shots.erase(shots.begin(), shots.begin() + 6);
  shots.resize(2);
  const StyledMesh fine = textured(model, shots, 0.00045);
  EXPECT_GT(fine.style.texture->pages.size(), 1U);
  EXPECT_LT(errorAgainst(scene, fine), 1.1 * errorAgainst(scene, textured(model, shots)));
}

TSDF_ON_EACH_BACKEND(TexturedFile);

TEST_P(TexturedFile, HasTheSameBytesForAnyThreadsAndFromAStoredVolume) {
  const Scratch scratch;
  writeShots(scratch / "in", walkInRoom(12));
  const auto bytes_of = [&](const auto&... words) {
    const Outcome outcome =
        run(words..., "--texture", "--triangles", 5000, "-o", scratch / "a.glb");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return contentOf(scratch / "a.glb");
  };
  const std::string first = bytes_of(scratch / "in", "--voxel", 0.03, "--refine", "--backend",
                                     "cpu", "--threads", 1, "--volume", scratch / "a.tsdf");
  EXPECT_TRUE(first == bytes_of(scratch / "in", "--voxel", 0.03, "--refine", "--backend",
                                nameOf(GetParam()), "--threads", 5));
  EXPECT_TRUE(first == bytes_of("mesh", scratch / "a.tsdf", "--photos", scratch / "in"));
}

TEST(Texture, HasTheSameBytesWhenLittleFitsInMemory) {
  const std::vector<Shot> shots = shotsAlongTheWall({wallWith(plaid)});
  const StyledMesh model = bareModelOf(shots);
  TexturingFacts facts;
  size_t reads = 0;
  const Observer counter{.progress = [&](std::string_view stage, size_t, size_t) {
    reads += stage == "cutting charts" || stage == "fitting photos" ? 0 : 1;
  }};
  const Texture free = makeTexture(model.mesh, ShotPhotos(shots), 0, {}, counter, facts);
  const size_t reads_when_free = std::exchange(reads, 0);
  const Texture tight = makeTexture(model.mesh, ShotPhotos(shots), 0,
                                    MemoryBudget::ofOwnBytes(16 * kMegabyte), counter, facts);
  EXPECT_GT(reads, 5 * reads_when_free);
  EXPECT_TRUE(pixelsOf(free.pages.at(0)) == pixelsOf(tight.pages.at(0)));
}

TEST(Texture, HasTheSameBytesWithEachInstructionSet) {
  const std::vector<Shot> shots = shotsAlongTheWall({wallWith(plaid)});
  const StyledMesh model = bareModelOf(shots);
  const auto pixels_with = [&](const std::string& set) {
    useInstructionSet(set);
    TexturingFacts facts;
    return pixelsOf(makeTexture(model.mesh, ShotPhotos(shots), 0, {}, {}, facts).pages.at(0));
  };
  const auto best = pixels_with("");
  for (const std::string& set : instructionSets()) EXPECT_TRUE(pixels_with(set) == best) << set;
  useInstructionSet("");
}

TEST(Texture, SaysWhatItLacks) {
  const Scratch scratch;
  writeShots(scratch / "in", listOf(takeShot({wallWith(plaid)}, kWallCamera, facingTheWall(0))));
  writeShots(scratch / "elsewhere",
             listOf(takeShot({wallWith(plaid)}, kWallCamera, facingTheWall(50))));
  const Path volume = scratch / "a.tsdf";
  const Path glb = scratch / "a.glb";
  ASSERT_EQ(run(scratch / "in", "--voxel", 0.02, "--volume", volume).status, 0);
  EXPECT_TRUE(refused(run(scratch / "in", "--texture", "-o", scratch / "a.stl"), {".glb"}));
  EXPECT_TRUE(
      refused(run(scratch / "in", "--texture", "--no-color", "-o", glb), {"colour images"}));
  EXPECT_TRUE(refused(run(scratch / "in", "--texel", 0.01, "-o", glb), {"Add --texture"}));
  EXPECT_TRUE(refused(run("mesh", volume, "--texture", "-o", glb), {"--photos"}));
  EXPECT_TRUE(
      refused(run("mesh", volume, "--texture", "--photos", scratch / "elsewhere", "-o", glb),
              {"no photo shows the surface"}));
  const Outcome huge = run(scratch / "in", "--texture", "--texel", 1e-7, "-o", glb);
  EXPECT_EQ(huge.status, 3);
  EXPECT_TRUE(mentions(huge.err, {"a larger --texel"}));
}

}  // namespace
}  // namespace tsdf
