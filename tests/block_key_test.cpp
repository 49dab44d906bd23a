// Blocks by key: which have changed, and erasing some.

#include "support/scenes.h"
#include "support/testing.h"
#include "volume/blocks/stream_adapters.h"

namespace tsdf {
namespace {

TSDF_ON_EACH_BACKEND(BlocksByKey);

Shot wallAt(double x_m, uint16_t depth_mm = 1000) {
  Shot shot = wallShot(depth_mm, shiftedBy({x_m, 0, 0}));
  shot.color = Image(kWallCamera.width, kWallCamera.height, ChannelType::kUint8, 4);
  std::fill_n(shot.color.data<Rgba>(), shot.color.pixels(), makeRgba(depth_mm % 256, 2, 3));
  return shot;
}

template <typename Sums>
void apply(Sums& map, const Shot& shot, Pass pass = Pass::kAdd) {
  const DepthFrame frame = shot.frame();
  map.integrate({&frame, 1}, pass);
}

BlockKeys keysThatDiffer(const BlockMap& a, const BlockMap& b) {
  std::set<BlockKey> keys;
  for (const auto& [one, other] : {std::tie(a, b), std::tie(b, a)}) {
    for (const auto& [key, block] : one) {
      if (!other.contains(key) || !(other.at(key) == block)) keys.insert(key);
    }
  }
  return {keys.begin(), keys.end()};
}

BlockKeys changedKeys(const SparseVolume& volume, ChangeMark mark) {
  const BlockChanges changes = volume.changedSince(mark).value_or(BlockChanges{});
  std::set<BlockKey> keys;
  for (const auto& some : {changes.erased, changes.written}) {
    for (const PackedKey key : some)
      keys.insert(volume.anchor().value_or(BlockKey{}) + unpackKey(key));
  }
  return {keys.begin(), keys.end()};
}

TEST_P(BlocksByKey, ChangedSinceNamesJustTheBlocksThatDiffer) {
  SparseVolume map = emptyVolume(GetParam(), kWallSettings, {0, 16});
  std::vector<Float3> points_m;
  points_m.reserve(400);
  for (int i = 0; i < 400; ++i)
    points_m.push_back(Int3{i % 20 - 10, i / 20 - 10, 100}.as<float>() * 0.02F);
  ScanFrame scan;
  scan.points_m = points_m.data();
  scan.count = points_m.size();
  const std::vector<std::function<void()>> changes = {
      [&] { apply(map, wallAt(0)); },
      [&] { apply(map, wallAt(0.9)); },
      [&] { apply(map, wallAt(9)); },
      [&] { map.integrate({&scan, 1}); },
      [&] { apply(map, wallAt(0.9), Pass::kRemove); },
      [&] { map.integrate({&scan, 1}, Pass::kCarve); },
      [&] { apply(map, wallAt(9, 3000), Pass::kCarve); },
      [&] {
        map.forget({.box_use = ForgetRule::BoxUse::kDrop, .box = VoxelBox::around({0, 0, 50}, 10)});
      },
      [&] { map.forget({.most_weight = kFullWeight}); }};
  const ChangeMark start = map.mark();
  std::set<BlockKey> ever;
  for (const auto& change : changes) {
    const BlockMap before = collect(*map.blocks());
    const ChangeMark mark = map.mark();
    EXPECT_EQ(changedKeys(map, mark), BlockKeys());
    change();
    const BlockKeys differing = keysThatDiffer(before, collect(*map.blocks()));
    ASSERT_FALSE(differing.empty());
    EXPECT_TRUE(changedKeys(map, mark) == differing) << &change - changes.data();
    ever.insert(differing.begin(), differing.end());
  }
  EXPECT_TRUE(changedKeys(map, start) == BlockKeys(ever.begin(), ever.end()));
}

TEST_P(BlocksByKey, AfterClearingAnyBlockMayHaveChanged) {
  SparseVolume volume = emptyVolume(GetParam(), kWallSettings);
  const ChangeMark before = volume.mark();
  apply(volume, wallAt(0));
  volume.clear();
  EXPECT_FALSE(volume.changedSince(before).has_value());
  EXPECT_TRUE(volume.changedSince(volume.mark()).has_value());
}

TEST_P(BlocksByKey, ErasingTakesJustThoseVoxelsWhereverTheBlocksLie) {
  for (const bool spills : {false, true}) {
    const Scratch scratch;
    Map map(kWallSettings, {.backend = GetParam(), .scratch = scratch.path()});
    apply(map, wallAt(0));
    if (spills) map.flush();
    apply(map, wallAt(0.5, 1010));
    ASSERT_EQ(map.hasSpilled(), spills);
    const Bounds right{{0.245, -9, -9}, {9, 9, 9}};
    BlockMap rest =
        collect(*croppedTo(right, kWallSettings.voxel_size_m, [&] { return map.blocks(); })());

    map.erase({{-Bounds::kFar, -9, -9}, {0.245, 9, 9}});
    EXPECT_TRUE(collect(*map.blocks()) == rest);
    EXPECT_TRUE(
        mentions(errorOf([&] { apply(map, wallAt(0), Pass::kRemove); }), {"no longer a sum"}));
    // New blocks get the erased ones' memory, which must be clean.
    apply(map, wallAt(20));
    rest.merge(collect(*fused(BackendKind::kCpu, kWallSettings, listOf(wallAt(20))).blocks()));
    EXPECT_TRUE(collect(*map.blocks()) == rest);
  }
}

TEST_P(BlocksByKey, AWindowThatSlidesKeepsOnlyItsOwnBlocks) {
  constexpr int kWindow = 10;
  constexpr int kFrames = 3000;
  const auto wall = [](int i) { return wallAt(0.1 * i, 1000 + i % 7); };
  const Scratch scratch;
  // Without freeing, the blocks would pass these limits and spill.
  Map map(kWallSettings, {GetParam(),
                          {},
                          MemoryBudget::ofOwnBytes(64 * kMegabyte + streamBytes()),
                          128 * kMegabyte,
                          scratch.path()});
  for (int i = 0; i < kFrames; ++i) {
    apply(map, wall(i));
    if (i >= kWindow) apply(map, wall(i - kWindow), Pass::kRemove);
    ASSERT_FALSE(map.hasSpilled()) << i;
  }
  std::vector<Shot> last;
  for (int i = kFrames - kWindow; i < kFrames; ++i) last.push_back(wall(i));
  EXPECT_EQ(digestsOf(map), digestsOf(fused(BackendKind::kCpu, kWallSettings, last)));
}

TEST(CpuBlocks, TheCpuGivesBackMemoryOnceMostOfItIsFree) {
  std::vector<Shot> walls;
  walls.reserve(200);
  for (int i = 0; i < 200; ++i) walls.push_back(wallAt(2.0 * i));
  SparseVolume volume = fused(BackendKind::kCpu, kWallSettings, walls);
  const size_t full_bytes = volume.hostBytes();
  volume.integrate(std::span<const DepthFrame>(framesOf(walls)).subspan(1), Pass::kRemove);
  EXPECT_LT(volume.hostBytes(), full_bytes / 10);
  walls.resize(1);
  EXPECT_EQ(digestsOf(volume), digestsOf(fused(BackendKind::kCpu, kWallSettings, walls)));
}

}  // namespace
}  // namespace tsdf
