// Stored volumes whose rule is not the one that this release computes.

#include "pipeline/suites/digest_file.h"
#include "support/program.h"
#include "support/scenes.h"
#include "volume/store/volume_file.h"

namespace tsdf {
namespace {

class OtherRules : public testing::Test {
 protected:
  /// Fuses some frames of the room, and stores them as another release would have.
  Path roomByRules(const std::string& frames, std::optional<RuleRevisions> rules) {
    const Path path = scratch / concat(++files, ".tsdf");
    EXPECT_EQ(run(room, "--voxel", 0.1, "--frames", frames, "--volume", path).status, 0);
    const VolumeFile file(path);
    VolumeHeader header = file.header();
    header.rules = rules.value_or(header.rules);
    writeVolume(path, header, *file.blocks());
    return path;
  }

  static constexpr RuleRevisions kOther{77, 88};
  Scratch scratch;
  int files = 0;
  Path room = sourcePath("data/room");
  Path out = scratch / "out.tsdf";
};

TEST_F(OtherRules, OpenMeshCompareAndMergeWithTheirLike) {
  const Path first = roomByRules(":1", kOther);
  const Path second = roomByRules("1:2", kOther);
  ASSERT_EQ(run("merge", first, second, "-o", out).status, 0);
  EXPECT_EQ(run("compare", out, roomByRules(":2", kOther)).status, 0);
  EXPECT_EQ(run("mesh", out, "-o", scratch / "out.ply").status, 0);
  EXPECT_EQ(run("info", out, "--json").number("depth_rule"), 77);
  EXPECT_TRUE(mentions(run("info", out).out, {"weighting sensor, depth rule 77, colour"}));
}

TEST_F(OtherRules, MixWithNoOthersAndAreNamedAsTheCause) {
  const Path other = roomByRules(":1", kOther);
  const Path ours = roomByRules(":1", {});
  const std::vector<std::string> reason{"depth rule is", "77", "same release"};
  EXPECT_TRUE(refused(run("merge", ours, other, "-o", out), reason));
  EXPECT_TRUE(refused(run("merge", other, "--subtract", ours, "-o", out), reason));
  EXPECT_TRUE(refused(run(room, "--resume", other, "--volume", out), reason));
  EXPECT_TRUE(mentions(run("compare", other, ours).out, {"depth-rule 77 → "}));
}

TEST_F(OtherRules, TakeNoFramesOfTheirKindUntilTheyAreEmpty) {
  Map map(VolumeFile(roomByRules(":1", kOther)), {BackendKind::kCpu});
  const auto before = digestsOf(map);
  const Shot wall = wallShot();
  const std::vector frames{wall.frame()};
  for (const Pass pass : {Pass::kAdd, Pass::kRemove, Pass::kCarve}) {
    EXPECT_TRUE(
        mentions(errorOf([&] { map.integrate(frames, pass); }), {"depth rule is 77", "exactly"}));
  }
  EXPECT_EQ(digestsOf(map), before);
  map.clear();
  map.integrate(frames);
  EXPECT_EQ(map.header().rules.depth_rule, currentRules(map.header().settings).depth_rule);
}

TEST_F(OtherRules, CountOnlyForTheKindsOfFrameThatAVolumeHolds) {
  const Path images = roomByRules(":1", kOther);
  ASSERT_EQ(
      run(sourcePath("data/street"), "--frames", ":1", "--resume", images, "--volume", out).status,
      0);
  const VolumeHeader both = VolumeFile(out).header();
  EXPECT_EQ(both.rules.depth_rule, 77);
  EXPECT_EQ(both.rules.cloud_rule, currentRules(both.settings).cloud_rule);

  VolumeHeader scans{both.settings, false, {{FrameRecord::of(ScanFrame()), {1}}}};
  scans.rules = kOther;
  const std::vector<ScanFrame> scan(1);
  SparseVolume volume = emptyVolume(BackendKind::kCpu, both.settings);
  volume.add(scans, *streamOf({}));
  EXPECT_TRUE(mentions(errorOf([&] { volume.integrate(scan); }), {"cloud rule is 88"}));
  EXPECT_TRUE(mentions(errorOf([&] { volume.add(both, *streamOf({})); }), {"cloud rule", "88"}));
}

TEST_F(OtherRules, ADigestFileThatNamesNoRuleHasTheFirst) {
  const VolumeFile file(roomByRules(":1", kOther));
  Digests digests = Digests::of(file.header(), summarize(*file.blocks(), file.header().settings));
  const Provenance now = Provenance::of(file.header());
  digests.provenance.emplace(now).settings.erase("depth-rule");
  const Digests read = readDigestFile(scratch.write("a.digest", digestFileText(digests)));
  EXPECT_TRUE(mentions(join(causesOfDifference(read.provenance.value_or(now), now, true), "; "),
                       {"depth-rule 1 → 77"}));
}

}  // namespace
}  // namespace tsdf
