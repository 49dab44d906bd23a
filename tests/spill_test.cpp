

#include "base/parallel.h"
#include "io/datasets/dataset_stream.h"
#include "pipeline/demo/street.h"
#include "pipeline/fusion/carver.h"
#include "pipeline/fusion/fusion.h"
#include "support/scenes.h"
#include "support/testing.h"
#include "volume/cpu/cpu_backend.h"
#include "volume/map/host_spill.h"
#include "volume/store/block_packing.h"
#include "volume/store/block_runs.h"

namespace tsdf {
namespace {

BlockMap randomBlocks(Random& random, size_t count) {
  BlockMap blocks;
  const auto below = [&](int limit) { return random.integer(0, limit - 1); };
  while (blocks.size() < count) {
    Block& block = blocks[{below(16) - 8, below(16) - 8, below(3)}] = {};
    const bool colored = below(3) == 0;
    const int stretch = 1 + below(70);
    for (int i = below(kBlockVoxels); i < kBlockVoxels; ++i) {
      const int weight = 1 + i / stretch;
      block.voxels[i] = makeVoxel(int64_t{weight} * (i / stretch - 300), weight);
      if (colored) block.colors[i].add(makeRgba(i / stretch % 256, 255, 0), weight);
    }
  }
  return blocks;
}

TEST(BlockRuns, GiveTheSumOfAllTheyTookAndStaySmall) {
  const Scratch scratch;
  const auto runs = BlockRuns::scratchIn(scratch.path());
  Random random(1);
  BlockMap sum;
  for (int run = 0; run < 30; ++run) {
    const BlockMap part = randomBlocks(random, run % 5 == 0 ? 0 : 10 * run);
    runs->add(*streamOf(part, 1 + 9 * run));
    for (const auto& [key, block] : part) {
      for (int i = 0; i < kBlockVoxels; ++i) {
        sum[key].voxels[i] += block.voxels[i];
        sum[key].colors[i] = sum[key].colors[i] + block.colors[i];
      }
    }
    ASSERT_TRUE(collect(*runs->blocks()) == sum) << run;
    EXPECT_EQ(runs->countBlocks(), sum.size());
    uint64_t on_disk = 0;
    for (const auto& kept : runs->runs()) on_disk += kept.blocks;
    EXPECT_LE(on_disk, 4 * sum.size());
  }
  EXPECT_TRUE(std::filesystem::is_empty(scratch.path()));
}

TEST(BlockPacking, KeepsAnyBitsAndBoundsTheWeights) {
  Random random(4);
  for (int round = 0; round < 3000; ++round) {
    // Sums of every width and sign, with every count of zeros at their ends.
    const auto field_of_bits = [&](int bits) {
      const int spare = 64 - random.integer(1, bits);
      const int zeros = random.integer(0, 1) * random.integer(0, bits);
      return [&random, spare, zeros, is_signed = random.integer(0, 1) == 1] {
        const uint64_t word = random.bits();
        return (is_signed ? static_cast<int64_t>(word) >> spare : word >> spare) >> zeros << zeros;
      };
    };
    const auto sum = field_of_bits(37);
    const auto low = field_of_bits(32);
    const auto high = field_of_bits(32);
    Block block;
    for (int i = random.integer(0, kBlockVoxels); i < kBlockVoxels;
         i += random.integer(1, 1 + round % 3)) {
      block.voxels[i] = makeVoxel(static_cast<int64_t>(sum()), weightOf(low()));
      block.colors[i] = {static_cast<uint32_t>(low()), static_cast<uint32_t>(high()),
                         static_cast<uint32_t>(high()), static_cast<uint32_t>(low())};
    }
    std::vector<uint8_t> packed(kMaxPackedBlockBytes);
    const PackedLayer voxels = packLayer(block.voxels.data(), packed.data());
    const PackedLayer colors = packLayer(block.colors.data(), &packed[voxels.bytes]);
    Block back;
    unpackLayer(packed.data(), back.voxels.data());
    unpackLayer(&packed[voxels.bytes], back.colors.data());
    ASSERT_TRUE(back == block) << round;
    const BlockView view{{}, block.voxels.data(), block.colors.data()};
    const uint64_t bound = std::max(voxels.weight_bound, colors.weight_bound);
    ASSERT_GE(bound, heaviestWeight({&view, 1}));
    ASSERT_LE(bound, 2 * heaviestWeight({&view, 1}));
  }
}

TEST(BlockRuns, AnyChangedByteIsRefused) {
  const Scratch scratch;
  const auto file = DiskFile::scratchIn(scratch.path());
  BlockRuns runs([&] { return std::shared_ptr(file); });
  Random random(2);
  runs.add(*streamOf(randomBlocks(random, 3)));
  for (uint64_t offset = 0; offset < runs.bytes(); offset += 37) {
    uint8_t byte = 0;
    file->read(offset, &byte, 1);
    const auto changed = static_cast<uint8_t>(byte ^ 4);
    file->write(offset, &changed, 1);
    EXPECT_TRUE(mentions(errorOf<ResourceError>([&] { collect(*runs.blocks()); }), {"damaged"}));
    file->write(offset, &byte, 1);
  }
}

FreeBytesRule limitOf(size_t megabytes) {
  return [limit = megabytes * kMegabyte](size_t held) { return limit - std::min(limit, held); };
}

/// A volume that spills to the host, and from there to the disk.
struct SmallVolume {
  SmallVolume(BackendKind kind, const VolumeSettings& settings, uint32_t weight_limit = kMaxWeight)
      : volume(settings, makeBackend(kind, {0, 16}), weight_limit) {
    volume.spillInto(makeHostSpill(limitOf(2), runs), limitOf(kind == BackendKind::kCpu ? 8 : 48));
  }

  Scratch scratch;
  std::shared_ptr<BlockRuns> runs = BlockRuns::scratchIn(scratch.path());
  SparseVolume volume;
};

/// Walls side by side, there and back, and each a little off. The later ones have colour.
std::vector<Shot> wallsInARow(int count) {
  std::vector<Shot> shots;
  for (int i = 0; i < 2 * count; ++i) {
    const double x_m = 0.4 * (i < count ? i : 2 * count - i);
    Shot& shot = shots.emplace_back(wallShot(1000 + 20 * (i % 7), shiftedBy({x_m, 0.002 * i, 0})));
    if (i < count) continue;
    shot.color = Image(kWallCamera.width, kWallCamera.height, ChannelType::kUint8, 4);
    std::fill_n(shot.color.data<Rgba>(), shot.color.pixels(), makeRgba(i, 2 * i, 255 - i));
  }
  return shots;
}

constexpr VolumeSettings kFineWalls{0.007, 0, Weighting::kSensor};

TSDF_ON_EACH_BACKEND(Spilling);

TEST_P(Spilling, ChangesNoBitOfDepthOrColour) {
  const std::vector<Shot> walls = wallsInARow(40);
  const auto expected = digestsOf(fused(BackendKind::kCpu, kFineWalls, walls));
  for (const int threads : {1, 3}) {
    withThreads(threads, [&] {
      SmallVolume small(GetParam(), kFineWalls);
      small.volume.integrate(framesOf(walls));
      ASSERT_TRUE(small.volume.hasSpilled());
      EXPECT_GT(small.runs->runs().size(), 1U);
      EXPECT_EQ(digestsOf(small.volume), expected);
      small.volume.flush();
      EXPECT_TRUE(small.volume.backend().isEmpty());
      EXPECT_EQ(digestsOf(small.volume), expected);
    });
  }
}

TEST_P(Spilling, KeepsTheBlocksThatWereTouchedLately) {
  withThreads(1, [] {
    const std::unique_ptr<Backend> backend = makeBackend(GetParam(), {0, 16});
    std::vector<BlockKey> spilled;
    const auto note_keys = [&](BlockStream& blocks) {
      for (const auto& [key, block] : collect(blocks)) spilled.push_back(key);
    };
    backend->limit({limitOf(16), note_keys, {}});
    const BlockMap one{{{}, {{makeVoxel(5, 1)}}}};
    BlockView view = streamOf(one)->next().blocks[0];
    view.colors = nullptr;
    size_t settled = 0;
    for (int x = 1; x < 200; ++x) {
      // Block 0 comes in every batch, and each other in one.
      std::vector<BlockView> batch(100, view);
      for (int y = 1; y < 100; ++y) batch[y].key = {x, y, 0};
      backend->add(batch, {});
      // A GPU lets all go once, when its pool takes its final size.
      if (settled == 0) settled = spilled.size();
    }
    ASSERT_GT(spilled.size(), settled + 10000);
    EXPECT_EQ(
        std::count(spilled.begin() + static_cast<ptrdiff_t>(settled), spilled.end(), BlockKey{}),
        0);
  });
}

TEST_P(Spilling, OverflowStopsAtTheSameFrame) {
  std::vector<Shot> walls(9);
  for (int i = 0; i < 9; ++i) walls[i] = wallShot(1000, shiftedBy({5.0 * (i % 3), 0, 0}));
  SmallVolume small(GetParam(), kConstantWallSettings, 3 * kFullWeight + 10);
  const auto fuse_and_flush = [&] {
    for (const DepthFrame& frame : framesOf(walls)) {
      small.volume.integrate({&frame, 1});
      small.volume.flush();
    }
  };
  EXPECT_TRUE(mentions(errorOf<WeightOverflow>(fuse_and_flush), {"7 frames"}));
}

/// Fuses and carves the dataset in a small volume, and holds that against a run with no bound.
/// Carving is broken off again and again, each time for a new volume with other room.
void expectSameWhenCarvedInPieces(BackendKind kind, const DatasetInput& input,
                                  double voxel_size_m) {
  FusionOptions options;
  options.inputs = {input};
  options.voxel_size_m = voxel_size_m;
  options.backend = BackendKind::kCpu;
  const FusionPlan plan = planFusion(options);
  const auto uncarved = digestsOf(*fuse(plan, options).map);
  options.carve = true;
  const auto carved = digestsOf(*fuse(plan, options).map);
  ASSERT_NE(carved.first, uncarved.first);

  withThreads(1, [&] {
    const Scratch scratch;
    const auto runs = BlockRuns::scratchIn(scratch.path());
    const auto map_with = [&](size_t megabytes) {
      // A map keeps 10 MB of its budget free of blocks.
      auto map = std::make_unique<Map>(
          plan.settings, MapOptions{kind,
                                    {0, 16},
                                    MemoryBudget::ofOwnBytes((megabytes + 10) * kMegabyte),
                                    megabytes * kMegabyte});
      map->restore(runs, {});
      return map;
    };
    const Observer observer;
    DatasetStream stream(plan.jobs, {}, 3);
    const auto small = map_with(kind == BackendKind::kCpu ? 8 : 48);
    FusionLoop(stream, *small).run(Pass::kAdd);
    EXPECT_TRUE(small->hasSpilled());
    EXPECT_EQ(digestsOf(*small), uncarved);
    small->flush();

    Random random(3);
    CarvingProgress progress;
    size_t most_begun = 0;
    size_t round = 0;
    for (bool finished = false; !finished; ++round) {
      const auto map = map_with(32 >> round % 4);
      FusionLoop loop(stream, *map);
      finished = Carver(loop, observer).carve(progress, [&] {
        return round < 3 || random.integer(0, 9) == 0;
      });
      most_begun = std::max(most_begun, progress.begun.size());
    }
    EXPECT_GT(most_begun, 1U);
    EXPECT_EQ(digestsOf(*map_with(8)), carved);
  });
}

TEST_P(Spilling, DepthIsCarvedInPiecesToTheSameBits) {
  const Scratch scratch;
  writeShots(scratch.path(), wallsInARow(30));
  expectSameWhenCarvedInPieces(GetParam(), {scratch.path()}, kFineWalls.voxel_size_m);
}

TEST_P(Spilling, ScansAreCarvedInPiecesToTheSameBits) {
  const Scratch scratch;
  writeStreetDataset(scratch.path(), 12, 200);
  DatasetInput street{scratch.path()};
  street.dataset.max_depth_m = 9;
  expectSameWhenCarvedInPieces(GetParam(), street, 0.06);
}

TEST(CarvingOrder, HasEachKeyOnceAndKeepsNeighboursTogether) {
  int next = 0;
  const KeyReader plane = [&]() -> std::optional<BlockKey> {
    if (next == 64 * 64) return std::nullopt;
    const int i = next++;
    return BlockKey{i / 64 - 32, i % 64 - 32, 7};
  };
  CarvingOrder order(plane, 1024);
  std::set<BlockKey> seen;
  for (uint64_t place = 0; !order.from(place).empty(); place += 64) {
    Bounds box;
    for (const BlockKey key : order.from(place).first(64)) {
      seen.insert(key);
      box.take(key.as<double>());
    }
    EXPECT_EQ(box.size(), (Double3{7, 7, 0}));
  }
  EXPECT_EQ(seen.size(), 64U * 64);
}

TEST_P(Spilling, AnIntegratedGpuAndTheHostShareOneBudget) {
  if (GetParam() == BackendKind::kCpu) GTEST_SKIP() << "The CPU has only one memory";
  constexpr size_t kBudgetBytes = 512 * kMegabyte;
  MapOptions options{GetParam(), {}, MemoryBudget::ofOwnBytes(kBudgetBytes)};
  options.gpu_is_integrated = true;
  Map map(kFineWalls, options);
  const std::vector<Shot> shots = wallsInARow(400);
  map.integrate(framesOf(shots));
  EXPECT_EQ(digestsOf(map), digestsOf(fused(BackendKind::kCpu, kFineWalls, shots)));
  EXPECT_TRUE(map.hasSpilled());
  EXPECT_LE(map.memory().freeBytes(), kBudgetBytes / 2);
}

}  // namespace
}  // namespace tsdf
