#include "volume/store/volume_file.h"

#include "support/scenes.h"
#include "support/testing.h"
#include "volume/frames/settings.h"

namespace tsdf {
namespace {

BlockMap readBlocks(const Path& path) { return collect(*VolumeFile(path).blocks()); }

/// Any valid sums, up to the very largest.
BlockMap randomBlocks(size_t count) {
  Random random(count);
  BlockMap blocks;
  while (blocks.size() < count) {
    Block& block =
        blocks[{random.integer(-9, 9), random.integer(-9, 9) * 200000000, random.integer(-9, 9)}];
    const bool colored = random.integer(0, 1) == 0;
    for (int i = 0; i < kBlockVoxels; ++i) {
      if (i != 77 && random.integer(0, 3) == 0) continue;
      const uint32_t weight = std::max(kMaxWeight >> random.integer(0, 26), 1U);
      const double mean = std::clamp(random.uniform(-1500, 1500), -1023.0, 1023.0);
      block.voxels[i] = makeVoxel(static_cast<int64_t>(mean * weight), weight);
      const uint32_t color_weight = colored ? weight / 4 : 0;
      block.colors[i] = {255 * color_weight, 0,
                         static_cast<uint32_t>(random.uniform(0, 255) * color_weight),
                         color_weight};
    }
  }
  return blocks;
}

/// Rewrites a file's container, as a later release might.
void rewrite(const Path& path,
             const std::function<void(VolumeDirectory&, ContainerWriter&)>& change) {
  ContainerReader reader(path);
  ContainerWriter writer(path);
  VolumeDirectory directory = reader.directory();
  for (const ChunkInfo& chunk : directory.chunks) writer.add(reader.read(chunk));
  change(directory, writer);
  writer.commit(directory);
}

class VolumeFiles : public testing::Test {
 protected:
  void SetUp() override { writeVolume(path, wall.header(), *wall.blocks()); }

  Scratch scratch;
  Path path = scratch / "wall.tsdf";
  SparseVolume wall =
      fused(BackendKind::kCpu, {0.1}, listOf(wallShot(), wallShot(), wallShot(1020)));
};

TEST_F(VolumeFiles, KeepHeaderAndLedger) {
  const VolumeFile file(path);
  EXPECT_EQ(file.header().settings.voxel_size_m, 0.1);
  EXPECT_EQ(file.header().settings.truncation_m, 0.4);
  EXPECT_EQ(file.header().ledger, wall.header().ledger);
  EXPECT_EQ(file.header().ledger.size(), 2U);
  EXPECT_EQ(file.header().frameCount(), 3U);
  EXPECT_EQ(summarize(*file.blocks(), file.header().settings).digest, digestsOf(wall).first);
}

TEST_F(VolumeFiles, KeepAnyValidSumsAndGiveTheSameBytesFromAnyChunking) {
  for (const size_t count : {0, 1, 128, 300}) {
    const BlockMap blocks = randomBlocks(count);
    const VolumeHeader header{
        validated({0.03, 0.1, Weighting::kSensor, CloudMethod::kRay}), true, {}};
    writeVolume(path, header, *streamOf(blocks, 1000));
    const std::string bytes = contentOf(path);
    writeVolume(path, header, *streamOf(blocks, 3));
    EXPECT_TRUE(contentOf(path) == bytes);
    EXPECT_TRUE(readBlocks(path) == blocks);
    EXPECT_TRUE(VolumeFile(path).header().carved);
    EXPECT_EQ(VolumeFile(path).header().settings.weighting, Weighting::kSensor);
    EXPECT_EQ(VolumeFile(path).header().settings.cloud_method, CloudMethod::kRay);
  }
}

TEST_F(VolumeFiles, AnyFlippedByteOrCutIsRefused) {
  const std::string good = contentOf(path);
  for (size_t at = 0; at < good.size(); ++at) {
    std::string bad = good;
    bad[at] = static_cast<char>(bad[at] ^ (1 << at % 8));
    for (const std::string& content : {bad, good.substr(0, at)}) {
      const Path file = scratch.write("bad.tsdf", content);
      ASSERT_TRUE(mentions(errorOf([&] { readBlocks(file); }), {"bad.tsdf"})) << "byte " << at;
      std::filesystem::remove(file);
    }
  }
  EXPECT_TRUE(
      mentions(errorOf([&] { readBlocks(scratch.write("long.tsdf", good + "x")); }), {"damaged"}));
}

TEST_F(VolumeFiles, ALayerFromALaterReleaseIsSkippedUnlessRequired) {
  const BlockMap blocks = readBlocks(path);
  rewrite(path, [](VolumeDirectory& directory, ContainerWriter& writer) {
    writer.add(packChunk(directory.layers.size(), 0, 1, "labels"));
    directory.layers.push_back({"labels", "votes", LayerInfo::kAdditive});
  });
  EXPECT_TRUE(readBlocks(path) == blocks);
  EXPECT_EQ(VolumeFile(path).unknownLayers().size(), 1U);
  rewrite(path, [](VolumeDirectory& directory, ContainerWriter&) {
    directory.layers.back().flags = LayerInfo::kRequired;
  });
  EXPECT_TRUE(mentions(errorOf([&] { readBlocks(path); }), {"'labels'", "newer"}));
}

TEST_F(VolumeFiles, KeepEverySettingWithEveryDigit) {
  VolumeHeader header{{0.1 / 3, 0.1 / 0.7, Weighting::kConstant, CloudMethod::kRay,
                       Region{{-1.0 / 3, 0, 4877455.58}, {1, 2, 4877456}}, true},
                      false,
                      {}};
  header.rules = {7, 8, 2.0 / 3};
  header.filters = {true, 2.0 / 3, 0.1};
  writeVolume(path, header, *streamOf({}));
  const VolumeHeader found = VolumeFile(path).header();
  const std::vector<Setting> texts = textsOf(found.settings, found.rules);
  EXPECT_EQ(texts, textsOf(header.settings, header.rules));
  EXPECT_EQ(found.filters, header.filters);
  for (const Setting& unset : textsOf({}, {}))
    EXPECT_EQ(std::ranges::count(texts, unset), 0) << "give this test a " << unset.name;
}

TEST_F(VolumeFiles, ASettingOrUnitFromALaterReleaseIsRefused) {
  const auto error_with = [&](const std::function<void(VolumeDirectory&)>& change) {
    writeVolume(path, wall.header(), *wall.blocks());
    rewrite(path, [&](VolumeDirectory& directory, ContainerWriter&) { change(directory); });
    return errorOf([&] { readBlocks(path); });
  };
  EXPECT_TRUE(mentions(error_with([](auto& found) { found.settings["later"] = "on"; }),
                       {"wall.tsdf", "'later'", "newer"}));
  EXPECT_TRUE(mentions(error_with([](auto& found) { found.settings["weighting"] = "best"; }),
                       {"weighting 'best'", "newer"}));
  EXPECT_TRUE(mentions(error_with([](auto& found) { found.units[2] = 256; }), {"units", "newer"}));
}

// Unlike the reference volumes, this file is never made again.
TEST(ReleasedFormats, Version1OpensWhole) {
  const VolumeFile file(sourcePath("data/formats/version-1.tsdf"));
  const VolumeSummary summary = summarize(*file.blocks(), file.header().settings);
  EXPECT_EQ(summary.digest.text(), "c88fbd66be61f0aa7361a067d93d3c0f");
  EXPECT_EQ(summary.color_digest.text(), "6ed3e9a9defacbf39fc49dc43d823288");
  EXPECT_EQ(file.header().frameCount(), 4U);
  EXPECT_TRUE(file.header().hasScans());
}

TEST(ReleasedFormats, Version2OpensWhole) {
  const VolumeFile file(sourcePath("data/formats/version-2.tsdf"));
  const VolumeSettings& settings = file.header().settings;
  EXPECT_EQ(summarize(*file.blocks(), settings).digest.text(), "f18de5c666e319d92690a15b61bb5dc1");
  EXPECT_EQ(file.header().rules.reference_depth_m, 2.5);
  const Region region = settings.region.value_or(Region{});
  EXPECT_EQ(region.min_m, (std::array{-1.0, -1.0, -0.25}));
  EXPECT_EQ(region.max_m, (std::array{1.5, 1.0, 1.0}));
}

TEST(ReleasedFormats, Version3OpensWhole) {
  const VolumeFile file(sourcePath("data/formats/version-3.tsdf"));
  const VolumeSummary summary = summarize(*file.blocks(), file.header().settings);
  EXPECT_EQ(summary.digest.text(), "aad4fdfad516906b6afbe022bc837ac6");
  EXPECT_EQ(summary.color_digest.text(), "81100eea92d883bf59f14256ab28300c");
  EXPECT_TRUE(file.header().settings.free_space);
  EXPECT_EQ(file.header().frameCount(), 4U);
}

TEST(ReleasedFormats, Version4OpensWhole) {
  const VolumeFile file(sourcePath("data/formats/version-4.tsdf"));
  const VolumeSummary summary = summarize(*file.blocks(), file.header().settings);
  EXPECT_EQ(summary.digest.text(), "809b56934ebd6a448b1d8a58986302f5");
  EXPECT_EQ(summary.color_digest.text(), "58a5be142dfa68d5210c5cd26c2d6008");
  const std::vector<Setting> found = file.header().settingsInUse();
  for (const Setting& stored : {Setting{"weighting", "sensor"},
                                {"reference-depth", "2.5"},
                                {"cloud-method", "ray"},
                                {"region", "-1,-1,-0.25,1.5,1,1"},
                                {"free-space", "on"},
                                {"depth-rule", "1"},
                                {"cloud-rule", "1"}})
    EXPECT_EQ(std::ranges::count(found, stored), 1) << stored.name;
  EXPECT_TRUE(file.header().filters.drop_edges);
}

TEST(ReleasedFormats, HaveTheFirstRulesAndShowAChangedVersion) {
  const Scratch scratch;
  for (const char version : {'\1', '\2', '\3'}) {
    const Path path = sourcePath(concat("data/formats/version-", int{version}, ".tsdf"));
    const RuleRevisions rules = VolumeFile(path).header().rules;
    EXPECT_EQ(std::pair(rules.depth_rule, rules.cloud_rule), std::pair(1, 1));
    std::string bytes = contentOf(path);
    for (const char other : {'\1', '\2', '\3', '\4'}) {
      bytes[8] = other;
      const std::string error = errorOf([&] { VolumeFile{scratch.write("a.tsdf", bytes)}; });
      EXPECT_TRUE(mentions(error, {other == version ? "(no error)" : "damaged"}));
    }
  }
}

TEST(Digest, ChangesWithOneVoxelItsPlaceOrTheGrid) {
  const BlockMap blocks = randomBlocks(3);
  const VolumeSettings grid = validated({0.01});
  const VolumeSummary before = summarize(*streamOf(blocks), grid);
  EXPECT_NE(summarize(*streamOf(blocks), validated({0.01, 0.05})).digest, before.digest);

  BlockMap changed = blocks;
  ++changed.begin()->second.colors[77].weight;
  EXPECT_EQ(summarize(*streamOf(changed), grid).digest, before.digest);
  EXPECT_NE(summarize(*streamOf(changed), grid).color_digest, before.color_digest);
  changed.begin()->second.voxels[77] ^= makeVoxel(1, 0);
  EXPECT_NE(summarize(*streamOf(changed), grid).digest, before.digest);

  BlockMap moved = blocks;
  auto node = moved.extract(moved.begin());
  --node.key().x;
  moved.insert(std::move(node));
  EXPECT_NE(summarize(*streamOf(moved), grid).digest, before.digest);
}

}  // namespace
}  // namespace tsdf
