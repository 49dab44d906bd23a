// Mesh patches and ray casts, which follow the blocks that change.

#include "support/live_scene.h"
#include "support/program.h"
#include "support/testing.h"
#include "volume/mesh/mesher.h"
#include "volume/raycast/ray_casting.h"

namespace tsdf {
namespace {

TSDF_ON_EACH_BACKEND(Following);

/// Each triangle as the bytes of its three vertices.
using Soup = std::multiset<std::string>;

template <typename Corner, typename Index>
std::string bytesOf(const Corner* vertices, const Index* corners) {
  std::string bytes;
  for (int i = 0; i < 3; ++i)
    bytes.append(reinterpret_cast<const char*>(vertices + corners[i]), sizeof(Corner));
  return bytes;
}

/// What a viewer holds.
class Patches {
 public:
  size_t take(const MeshUpdates& updates) {
    for (const auto& key : updates.vanished) EXPECT_EQ(held_.erase(key), 1U);
    for (const MeshPatch& patch : updates.changed) {
      Soup& soup = held_[patch.key] = {};
      for (const auto& corners : std::span(patch.triangles, patch.triangle_count))
        soup.insert(bytesOf(patch.vertices, corners.data()));
      EXPECT_FALSE(soup.empty());
    }
    return updates.changed.size() + updates.vanished.size();
  }

  [[nodiscard]] bool areTheMeshOf(Map& map, double min_weight) const {
    const Mesh mesh = extractMesh(*map.blocks(), surfaceRule(map.header(), min_weight));
    Soup expected;
    for (const Triangle& triangle : mesh.triangles)
      expected.insert(bytesOf(mesh.vertices.data(), triangle.vertices));
    Soup all;
    for (const auto& [key, soup] : held_) all.insert(soup.begin(), soup.end());
    return all == expected;
  }

 private:
  std::map<std::array<int, 3>, Soup> held_;
};

TEST_P(Following, AfterAnyChangeThePatchesHaveJustTheMeshsTriangles) {
  const Scratch scratch;
  Map map(kLiveSettings, {.backend = GetParam(), .scratch = scratch.path()});
  Patches patches;
  size_t updates = 0;
  for (int step = 0; step < kLiveSteps; ++step) {
    changeLiveMap(map, step);
    const double min_weight = step == 1 ? 2 : 0;
    updates += patches.take(map.meshUpdates(min_weight));
    ASSERT_TRUE(patches.areTheMeshOf(map, min_weight)) << step;
    ASSERT_EQ(patches.take(map.meshUpdates(min_weight)), 0U) << step;
  }
  EXPECT_GT(updates, 1000U);
}

TEST_P(Following, OnlyThePatchesNearAChangeComeAgainAndEarlierOnesStayValid) {
  Map map(kWallSettings, {GetParam()});
  std::vector<MeshUpdates> kept;
  for (int wall = 0; wall < 4; ++wall) {
    fuseShot(map, wallShot(1000, shiftedBy({3.2 * wall, 0, 0})));
    kept.push_back(map.meshUpdates(0));
    EXPECT_EQ(kept.back().changed.size(), kept.front().changed.size());
  }
  Patches patches;
  for (const MeshUpdates& updates : kept) patches.take(updates);
  EXPECT_TRUE(patches.areTheMeshOf(map, 0));
}

TEST_P(Following, AfterAnyChangeRaysMeetWhatTheyWouldInAWholeNewScene) {
  const Scratch scratch;
  Map map(kLiveSettings, {.backend = GetParam(), .scratch = scratch.path()});
  Random random(3);
  size_t hits = 0;
  for (int step = 0; step < kLiveSteps; ++step) {
    changeLiveMap(map, step);
    const RayScene whole = makeRayScene(*map.blocks(), surfaceRule(map.header(), 0));
    for (const double focal : {900.0, 200.0, 20.0}) {
      const Double3 eye_m = randomPose(random, 2).translation_m + Double3{0, 0, 2};
      const Viewpoint view{40, 30, {focal, -focal, 11, 17}, lookAt(eye_m, kLiveBallM, {0, 0, 1})};
      const std::span<const RayPixel> pixels = map.castRays(view, 0).pixels;
      const RayCamera camera = makeRayCamera(whole, view, Shading::kColor);
      for (int i = 0; i < view.width * view.height; ++i) {
        const RayPixel expected = whole.tracer().trace(camera, i);
        ASSERT_EQ(pixels.empty() ? 0 : pixels[i].depth_m, expected.depth_m) << step;
        ASSERT_EQ(pixels.empty() ? 0 : pixels[i].color, expected.color) << step;
        hits += isColor(expected.color) ? 1 : 0;
      }
    }
  }
  EXPECT_GT(hits, 10000U);
}

TEST_P(Following, ARayCrossesFiftyKilometresOfNothingAndGivesTheNormal) {
  Map map(kWallSettings, {GetParam()});
  fuseShot(map, wallShot(1000, shiftedBy({-9, 0, 0})));
  const Pose far_away = lookAt({30000, 0, 40000}, {30003, 0, 40004}, {0, 1, 0});
  fuseShot(map, wallShot(1000, far_away));
  const LazyScene::Picture picture =
      map.castRays({1, 1, {50, 50, 0, 0}, {far_away.rotation, {}}}, 0);
  EXPECT_NEAR(picture.pixels[0].depth_m, 50001, 0.05);
  EXPECT_LT(length(picture.normals[0] - Float3{-0.6F, 0, -0.8F}), 0.01);
}

}  // namespace
}  // namespace tsdf
