#include "support/live_scene.h"
#include "support/program.h"
#include "support/testing.h"

namespace tsdf {
namespace {

TSDF_ON_EACH_BACKEND(Forgetting);

TEST_P(Forgetting, ABoxThatStoodFor300FramesIsGone30FramesAfterItLeaves) {
  Scene with_box = liveScene();
  with_box.add({Shape::Kind::kBox, {0.9, 0.2, 0.3}, {0.1, 0.1, 0.1}});
  const Shot before = liveShot(with_box, 0);
  const Shot after = liveShot(liveScene(), 0);
  for (const bool limits : {true, false}) {
    Map map(kLiveSettings, {GetParam()});
    const auto state = [&] { return clearanceOf(map, {{0.88, 0.2, 0.3}})[0].state; };
    for (int frame = 0; frame < 330; ++frame) {
      if (frame == 300) {
        EXPECT_EQ(state(), Occupancy::kOccupied);
      }
      fuseShot(map, frame < 300 ? before : after);
      if (limits) map.limitWeight(8);
    }
    EXPECT_EQ(state(), limits ? Occupancy::kFree : Occupancy::kOccupied);
    if (!limits) continue;
    EXPECT_NEAR(clearanceOf(map, {{0.8, 0.2, 0.3}})[0].distance_m, 0.287, 0.03);
    EXPECT_EQ(map.header().ledger.size(), 1U);
    EXPECT_EQ(map.header().frameCount(), 330U);
  }
}

TEST_P(Forgetting, WeightsShrinkAndDistancesAndColoursStay) {
  Map map({.voxel_size_m = 0.05, .weighting = Weighting::kConstant, .free_space = true},
          {GetParam()});
  for (int view = 0; view < 6; ++view) fuseShot(map, liveShot(liveScene(), view));
  const BlockMap before = collect(*map.blocks());
  map.limitWeight(4);
  map.fade(0.5);
  const BlockMap after = collect(*map.blocks());
  ASSERT_EQ(after.size(), before.size());
  for (const auto& [key, old] : before) {
    for (int i = 0; i < kBlockVoxels; ++i) {
      const Voxel voxel = after.at(key).voxels[i];
      ASSERT_EQ(weightOf(voxel), std::min(weightOf(old.voxels[i]), 256U) / 2);
      if (voxel == 0) continue;
      ASSERT_NEAR(meanSampleOf(voxel), meanSampleOf(old.voxels[i]), 0.05);
      ASSERT_NEAR(channelOf(meanColorOf(after.at(key).colors[i]), 0),
                  channelOf(meanColorOf(old.colors[i]), 0), 1);
    }
  }
  for (int i = 0; i < 128; ++i) map.fade(0.85);
  EXPECT_TRUE(map.isEmpty());
}

TEST_P(Forgetting, TheResultDependsOnNeitherBackEndNorSpillsAndCanBeStored) {
  const Scratch scratch;
  Map plain(kLiveSettings, {.backend = BackendKind::kCpu, .scratch = scratch.path()});
  Map map(kLiveSettings, {.backend = GetParam(), .scratch = scratch.path()});
  Map spilling(kLiveSettings, {.backend = GetParam(), .scratch = scratch.path()});
  for (int step = 0; step < 11; ++step) {
    for (Map* each : {&plain, &map, &spilling}) changeLiveMap(*each, step);
    spilling.flush();
    ASSERT_EQ(digestsOf(map), digestsOf(plain)) << step;
    ASSERT_EQ(digestsOf(spilling), digestsOf(plain)) << step;
  }
  map.save(scratch / "a.tsdf");
  Map loaded(VolumeFile(scratch / "a.tsdf"), {GetParam()});
  fuseShot(loaded, liveShot(liveScene(), 20));
  EXPECT_EQ(loaded.header().ledger.size(), 2U);
  EXPECT_EQ(loaded.header().frameCount(), map.header().frameCount() + 1);
}

TEST_P(Forgetting, ARobotThatCropsMayDriveFarBeyondTheReachOfItsFirstFrame) {
  const Scratch scratch;
  Map map(kWallSettings, {.backend = GetParam(), .scratch = scratch.path()});
  std::set<std::array<int, 3>> shown;
  for (int step = 0; step < 100; ++step) {
    const double x_m = 8000.0 * step;
    fuseShot(map, wallShot(1000, shiftedBy({x_m, 0, 0})));
    map.crop({{x_m - 9000, -5, -5}, {x_m + 5, 5, 5}});
    ASSERT_NEAR(clearanceOf(map, {{x_m, 0, 0.5}}, {0.6})[0].distance_m, 0.5, 1e-3);
    if (step % 33 != 0) continue;
    const MeshUpdates updates = map.meshUpdates(0);
    for (const auto& key : updates.vanished) shown.erase(key);
    for (const MeshPatch& patch : updates.changed) shown.insert(patch.key);
    ASSERT_EQ(shown.size(), updates.changed.size());
  }
  const std::vector<Shot> last =
      listOf(wallShot(1000, shiftedBy({784000, 0, 0})), wallShot(1000, shiftedBy({792000, 0, 0})));
  EXPECT_EQ(digestsOf(map), digestsOf(fused(BackendKind::kCpu, kWallSettings, last)));
}

TEST(BadForgetting, IsRefusedAndChangesNothing) {
  Map map(kWallSettings, {BackendKind::kCpu});
  fuseShot(map, wallShot());
  for (const double bad : {-1.0, std::nan("")}) {
    EXPECT_TRUE(mentions(errorOf([&] { map.limitWeight(bad); }), {"observations"}));
    EXPECT_TRUE(mentions(errorOf([&] { map.fade(bad); }), {"0 to 1"}));
    EXPECT_TRUE(mentions(errorOf([&] { map.crop({{0, 0, 0}, {1, bad, 1}}); }), {"in y", "least"}));
  }
  fuseShot(map, wallShot(), Pass::kRemove);
  EXPECT_TRUE(map.isEmpty());
}

}  // namespace
}  // namespace tsdf
