#include <numbers>

#include "inputs.h"
#include "support/program.h"

namespace tsdf {
namespace {

TSDF_ON_EACH_BACKEND(LibraryModel);

TEST_P(LibraryModel, IsTheProgramsAndKnowsItsMeasures) {
  const Scratch scratch;
  const Volume volume = volumeOf(GetParam(), kSphereSettings, sphereShots());
  volume.save(scratch / "a.tsdf");
  const Model model = volume.model({.smooth = 2, .triangles = 3000, .center = true, .scale = 1000});
  model.save(scratch / "library.glb");
  ASSERT_EQ(run("mesh", scratch / "a.tsdf", "--smooth", 2, "--triangles", 3000, "--center",
                "--scale", 1000, "-o", scratch / "program.glb")
                .status,
            0);
  EXPECT_TRUE(contentOf(scratch / "library.glb") == contentOf(scratch / "program.glb"));
  EXPECT_EQ(model.mesh().triangles.size(), 3000U);
  EXPECT_NEAR(model.areaM2(), 4 * std::numbers::pi * 0.09, 0.03);
  EXPECT_NEAR(model.volumeM3().value_or(0), 4 * std::numbers::pi * 0.009, 0.004);
  EXPECT_NEAR(model.meshFromWorld().rows[0][3], -1000 * kSphereCentreM.x, 3);
  EXPECT_TRUE(model.texture().pages.empty());
}

TEST_P(LibraryModel, TakesItsTextureFromACallersPhotos) {
  const Volume volume = volumeOf(GetParam(), kWallSettings, listOf(wallShot()));
  // The left half is blue, and the right half red.
  std::vector<std::array<uint8_t, 3>> bgr(size_t{64} * 48, {0, 0, 250});
  for (size_t i = 0; i < bgr.size(); i += 64) std::fill_n(&bgr[i], 32, std::array<uint8_t, 3>{250});
  const Photo photo{bgr[0].data(), 64, 48, kWallCamera.intrinsics, {}, ColorFormat::kBgr};
  const Model model = volume.model({.texture = true}, {photo});
  const TriangleMesh mesh = model.mesh();
  const ModelTexture texture = model.texture();
  for (size_t i = 0; i < mesh.triangles.size(); ++i) {
    const ModelTexture::Page& page = texture.pages.at(texture.triangle_pages.at(i));
    const auto [u, v] = texture.triangle_uvs.at(i)[0];
    const auto color = page.colors.at(static_cast<size_t>(double{v} * page.height) * page.width +
                                      static_cast<size_t>(double{u} * page.width));
    const double x_m = mesh.vertices_m[mesh.triangles[i][0]][0];
    ASSERT_TRUE(std::fabs(x_m) < 0.04 || color[x_m < 0 ? 2 : 0] > 240) << x_m;
  }
  EXPECT_TRUE(mentions(errorOf([&] { (void)volume.model({.texture = true}); }), {"photos"}));
  EXPECT_TRUE(
      mentions(errorOf([&] { (void)volume.model({.texture = true}, {Photo()}); }), {"photo 0"}));
  EXPECT_TRUE(
      mentions(errorOf([&] { (void)volume.model({.fill_holes_m = -1}); }), {"fill_holes_m"}));
}

}  // namespace
}  // namespace tsdf
