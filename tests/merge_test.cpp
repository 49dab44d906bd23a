#include "support/program.h"
#include "support/scenes.h"
#include "volume/blocks/volume_sum.h"
#include "volume/store/volume_file.h"

namespace tsdf {
namespace {

class Merge : public testing::Test {
 protected:
  Merge() { writeShots(scratch / "sphere", sphereShots()); }

  template <typename... Words>
  Path fuse(const std::string& name, const std::string& frames, const Words&... words) {
    const Outcome outcome = run(scratch / "sphere", "--frames", frames, "--volume", scratch / name,
                                "--backend", "cpu", words...);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return scratch / name;
  }

  Scratch scratch;
  Path out = scratch / "out.tsdf";
};

TEST_F(Merge, PartsAddUpToOneRunAndSubtractingUndoesIt) {
  const Path a = fuse("a.tsdf", ":5");
  const Path b = fuse("b.tsdf", "5:9");
  const Path c = fuse("c.tsdf", "9:");
  EXPECT_EQ(run("merge", c, a, b, "-o", out).err, "");
  EXPECT_TRUE(contentOf(out) == contentOf(fuse("all.tsdf", ":")));
  EXPECT_EQ(run("merge", out, "--subtract", b, "--subtract", c, "-o", out).err, "");
  EXPECT_TRUE(contentOf(out) == contentOf(a));
  EXPECT_EQ(run("merge", a, "--subtract", a, "-o", out, "--json").number("voxels"), 0);
}

TEST_F(Merge, RefusesOtherSettingsWithBothValues) {
  const Path a = fuse("a.tsdf", ":1");
  EXPECT_TRUE(refused(run("merge", a, fuse("b.tsdf", "1:2", "--voxel", "0.02"), "-o", out),
                      {"b.tsdf", "voxel size is 0.02", "is 0.01"}));
  EXPECT_TRUE(refused(run("merge", a, fuse("b.tsdf", "1:2", "--truncation", "0.03"), "-o", out),
                      {"truncation is 0.03", "is 0.04"}));
  EXPECT_TRUE(refused(run("merge", a, fuse("b.tsdf", "1:2", "--weighting", "constant"), "-o", out),
                      {"sensor", "constant"}));
  EXPECT_TRUE(refused(run("merge", a), {"-o"}));
  EXPECT_FALSE(std::filesystem::exists(out));
}

TEST_F(Merge, RefusesToSubtractWhatWasNeverFused) {
  const Path a = fuse("a.tsdf", ":2");
  const std::string before = contentOf(a);
  EXPECT_TRUE(refused(run("merge", a, "--subtract", fuse("b.tsdf", "1:3"), "-o", a),
                      {"b.tsdf", "does not hold 1 frame"}));
  EXPECT_TRUE(refused(run("merge", a, "--subtract", a, "--subtract", a, "-o", a), {"2 frames"}));
  EXPECT_TRUE(refused(run("merge", fuse("c.tsdf", ":2", "--carve"), "--subtract", a, "-o", a),
                      {"c.tsdf", "carved"}));
  EXPECT_TRUE(contentOf(a) == before);
}

TEST_F(Merge, WarnsOfRepeatedFramesAndOfCarving) {
  const Path a = fuse("a.tsdf", ":2");
  EXPECT_TRUE(
      mentions(run("merge", a, fuse("b.tsdf", "1:3"), "-o", out).err, {"already holds 1 frame"}));
  EXPECT_EQ(VolumeFile(out).header().frameCount(), 4U);
  EXPECT_TRUE(mentions(run("merge", a, fuse("c.tsdf", "2:4", "--carve"), "-o", out).err,
                       {"c.tsdf", "carved"}));
  EXPECT_TRUE(VolumeFile(out).header().carved);
}

TEST(HeaderSums, TheCloudMethodMattersOnlyBetweenScans) {
  const auto scanned = [](CloudMethod method) {
    return VolumeHeader{
        {0.1, 0.4, Weighting::kConstant, method}, false, {{FrameRecord::of(ScanFrame()), {1}}}};
  };
  const auto fail = [](const Message& warning) { FAIL() << warning.text(asField); };
  VolumeHeader total{{0.1, 0.4, Weighting::kConstant}, false, {{FrameRecord(), {1}}}};
  addHeader(total, "A", scanned(CloudMethod::kRay), "B", fail);
  EXPECT_EQ(total.settings.cloud_method, CloudMethod::kRay);
  EXPECT_TRUE(
      mentions(errorOf([&] { subtractHeader(total, "A", scanned(CloudMethod::kSurface), "C"); }),
               {"C: its cloud method is surface", "ray"}));
}

TEST(BlockSums, FillAVoxelExactlyAndNeverWrap) {
  const auto holding = [](uint32_t weight, uint32_t color_weight) {
    BlockMap blocks;
    blocks[{1, 2, 3}].voxels[7] = makeVoxel(-int64_t{kMaxSample} * weight, weight);
    blocks[{1, 2, 3}].colors[7] = {255 * color_weight, 0, 0, color_weight};
    return blocks;
  };
  const BlockMap one = holding(1, 1);
  const BlockMap nearly = holding(kMaxWeight - 1, kMaxColorWeight - 1);
  EXPECT_TRUE(collect(*sumOfBlocks(streamOf(nearly), streamOf(one))) ==
              holding(kMaxWeight, kMaxColorWeight));
  for (const BlockMap& more : {holding(2, 1), holding(1, 2)}) {
    EXPECT_THROW(collect(*sumOfBlocks(streamOf(nearly), streamOf(more))), WeightOverflow);
    EXPECT_THROW(collect(*differenceOfBlocks(streamOf(one), streamOf(more))), InputError);
  }
}

}  // namespace
}  // namespace tsdf
