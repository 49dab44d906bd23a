// Blocks by key: which have changed, reading some, and erasing some.

#include "blocks/stream_adapters.h"
#include "support/scenes.h"
#include "support/testing.h"

namespace tsdf {
namespace {

TSDF_ON_EACH_BACKEND(BlocksByKey);

Shot wallAt(double x_m, uint16_t depth_mm = 1000) {
  Shot shot = wallShot(depth_mm, shiftedBy({x_m, 0, 0}));
  shot.color = Image(kWallCamera.width, kWallCamera.height, ChannelType::kUint8, 4);
  std::fill_n(shot.color.data<Rgba>(), shot.color.pixels(), makeRgba(depth_mm % 256, 2, 3));
  return shot;
}

void apply(Map& map, const Shot& shot, Pass pass = Pass::kAdd) {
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

/// Every third block, and two that are not there: one near, and one that has no packed key.
BlockKeys someKeysOf(const BlockMap& blocks) {
  BlockKeys keys{{-3000, 0, 0}};
  int count = 0;
  for (const auto& [key, block] : blocks) {
    if (count++ % 3 == 0) keys.push_back(key);
  }
  keys.push_back({4 * kKeyReach, 0, 0});
  return keys;
}

TEST_P(BlocksByKey, ChangedSinceNamesJustTheBlocksThatDiffer) {
  Map map(kWallSettings, {GetParam(), {0, 16}});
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
      [&] { map.erase({collect(*map.blocks()).begin()->first}); }};
  const ChangeMark start = map.mark();
  std::set<BlockKey> ever;
  for (const auto& change : changes) {
    const BlockMap before = collect(*map.blocks());
    const ChangeMark mark = map.mark();
    EXPECT_EQ(map.changedSince(mark), BlockKeys());
    change();
    const BlockKeys differing = keysThatDiffer(before, collect(*map.blocks()));
    ASSERT_FALSE(differing.empty());
    EXPECT_TRUE(map.changedSince(mark) == differing) << &change - changes.data();
    ever.insert(differing.begin(), differing.end());
  }
  EXPECT_TRUE(map.changedSince(start) == BlockKeys(ever.begin(), ever.end()));
}

TEST_P(BlocksByKey, AfterASpillOrClearingAnyBlockMayHaveChanged) {
  const Scratch scratch;
  Map map(kWallSettings, {.backend = GetParam(), .scratch = scratch.path()});
  for (const auto forget : {&Map::flush, &Map::clear}) {
    const ChangeMark before = map.mark();
    apply(map, wallAt(0));
    (map.*forget)();
    EXPECT_FALSE(map.changedSince(before).has_value());
    EXPECT_EQ(map.changedSince(map.mark()), BlockKeys());
  }
}

TEST_P(BlocksByKey, ReadingAndErasingTakeJustThoseKeysWhereverTheBlocksLie) {
  for (const bool spills : {false, true}) {
    const Scratch scratch;
    Map map(kWallSettings, {.backend = GetParam(), .scratch = scratch.path()});
    apply(map, wallAt(0));
    if (spills) map.flush();
    apply(map, wallAt(0.5, 1010));
    ASSERT_EQ(map.hasSpilled(), spills);
    BlockMap rest = collect(*map.blocks());
    const BlockKeys keys = someKeysOf(rest);
    BlockMap chosen;
    for (const BlockKey key : keys) chosen.insert(rest.extract(key));
    EXPECT_TRUE(collect(*map.blocks(keys)) == chosen);

    map.erase(keys);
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
