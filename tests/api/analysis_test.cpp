#include <cmath>
#include <thread>

#include "inputs.h"

namespace tsdf {
namespace {

TSDF_ON_EACH_BACKEND(LibraryAnalysis);

TEST_P(LibraryAnalysis, VolumesAddSubtractAndSayHowTheyDiffer) {
  const std::vector<Shot> shots = sphereShots();
  const Volume whole = volumeOf(GetParam(), kSphereSettings, shots);
  Volume last = volumeOf(BackendKind::kCpu, kSphereSettings);
  DepthImage image = imageOf(shots.back());
  image.name = "last";
  last.integrate(image);
  Volume rest = volumeOf(GetParam(), kSphereSettings);
  rest.add(whole);
  rest.subtract(last);
  EXPECT_TRUE(mentions(errorOf([&] { rest.subtract(last); }), {"does not hold"}));
  EXPECT_TRUE(mentions(errorOf([&] { rest.add(rest); }), {"itself"}));
  const Comparison fewer = compare(rest, whole);
  EXPECT_FALSE(fewer.passed);
  EXPECT_TRUE(mentions(join(fewer.causes, "; "), {"13 frames equal", "only in B"}));
  rest.add(last);
  EXPECT_EQ(digestsOf(rest), digestsOf(whole));

  // Opposite orders must not wait for each other.
  std::thread other([&] {
    for (int i = 0; i < 5; ++i) EXPECT_TRUE(compare(whole, rest).equal);
  });
  for (int i = 0; i < 5; ++i) EXPECT_TRUE(compare(rest, whole).equal && compare(rest, rest).equal);
  other.join();
}

TEST_P(LibraryAnalysis, AGridHoldsTheDistancesWithinTheBounds) {
  const Volume wall = volumeOf(GetParam(), kWallSettings, listOf(wallShot()));
  const Grid grid = wall.grid(Region{{0, 0, 0.96}, {0.04, 0.02, 1}});
  EXPECT_EQ(grid.size, (std::array{2, 1, 2}));
  EXPECT_NEAR(grid.origin_m[2], 0.97, 1e-9);
  EXPECT_NEAR(grid.distances_m.at(2), 0.01, 1e-4);
  EXPECT_NEAR(wall.bounds().value_or(Region{}).max_m[2], 1.12, 1e-9);
  EXPECT_GT(wall.bytes(), 4096U * 40);
  EXPECT_FALSE(volumeOf(GetParam(), kWallSettings).bounds());

  TriangleMesh moved = wall.mesh();
  for (auto& vertex_m : moved.vertices_m) vertex_m[2] += 0.005;
  EXPECT_NEAR(evaluate(moved, wall.mesh(), {.samples = 1000}).chamfer_m, 0.005, 1e-5);
  moved.triangles[0][1] = UINT32_MAX;
  EXPECT_TRUE(mentions(errorOf([&] { (void)evaluate(moved, moved); }), {"mesh", "not there"}));
}

TEST_P(LibraryAnalysis, AMaskIsAsIfItsReadingsWereZero) {
  Shot holed = wallShot();
  paint(holed, 0, 0, 64, 10, 0);
  std::vector<uint8_t> mask(size_t{64} * 48, 1);
  std::fill_n(mask.begin(), 640, 0);
  const Shot whole = wallShot();
  DepthImage image = imageOf(whole);
  image.mask = mask.data();
  Volume masked = volumeOf(GetParam(), kWallSettings);
  masked.integrate(image);
  const Comparison result =
      compare(masked, volumeOf(GetParam(), kWallSettings, listOf(std::move(holed))));
  EXPECT_TRUE(result.equal && result.causes.empty());
}

}  // namespace
}  // namespace tsdf
