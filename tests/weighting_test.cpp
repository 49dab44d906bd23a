// Weights from confidence images.

#include "io/image/image_file.h"
#include "support/mesh_facts.h"
#include "support/program.h"
#include "support/scenes.h"

namespace tsdf {
namespace {

DepthFrame withConfidence(const Shot& shot, const std::vector<uint8_t>& confidence) {
  DepthFrame frame = shot.frame();
  frame.confidence = confidence.data();
  frame.hashContent();
  return frame;
}

TSDF_ON_EACH_BACKEND(Weights);

TEST_P(Weights, FullConfidenceChangesNoBitInABatchWithPlainFrames) {
  const std::vector<Shot> shots = sphereShots();
  const std::vector<uint8_t> full(shots[0].depth_mm.pixels(), kFullConfidence);
  std::vector<DepthFrame> frames = framesOf(shots);
  for (size_t i = 1; i < shots.size(); i += 3) frames[i] = withConfidence(shots[i], full);
  for (const Weighting weighting : {Weighting::kConstant, Weighting::kSensor}) {
    SparseVolume volume = emptyVolume(GetParam(), {0.01, 0, weighting});
    volume.integrate(frames);
    EXPECT_EQ(digestsOf(volume), digestsOf(fused(GetParam(), {0.01, 0, weighting}, shots)));
  }
}

TEST_P(Weights, TheSurfaceLiesAtTheMeanByConfidence) {
  const Shot near = wallShot(1000);
  const Shot far = wallShot(1040);
  const std::vector<uint8_t> third(far.depth_mm.pixels(), kFullConfidence / 3);
  SparseVolume volume = emptyVolume(GetParam(), kConstantWallSettings);
  volume.integrate(std::vector{near.frame(), withConfidence(far, third)});
  EXPECT_NEAR(MeshFacts(volume.mesh()()).bounds.centre().z, 1.01, 0.0005);

  EXPECT_THROW(volume.integrate(std::vector{far.frame()}, Pass::kRemove), InputError);
  volume.integrate(std::vector{withConfidence(far, third)}, Pass::kRemove);
  EXPECT_EQ(digestsOf(volume),
            digestsOf(fused(GetParam(), kConstantWallSettings, listOf(wallShot()))));
}

TEST_P(Weights, ByTheSensorRuleAReadingCountsByItsConfidence) {
  const Shot wall = wallShot();
  const auto weight_with = [&](uint8_t confidence) {
    SparseVolume volume = emptyVolume(GetParam(), kWallSettings);
    const std::vector all(wall.depth_mm.pixels(), confidence);
    volume.integrate(std::vector{withConfidence(wall, all)});
    return static_cast<double>(summarize(*volume.blocks(), volume.header().settings).max_weight);
  };
  for (const uint8_t confidence : {uint8_t{25}, uint8_t{85}, uint8_t{200}})
    EXPECT_NEAR(weight_with(confidence) / weight_with(255), confidence / 255.0, 1.0 / 31);
}

TEST(ConfidenceImages, WeighWithAFullConfidenceAndElseOnlyFilter) {
  const Scratch scratch;
  const Path in = scratch / "in";
  writeShots(in, listOf(wallShot(1000), wallShot(1030)));
  const auto weight_with = [&](const auto&... words) {
    run(in, "--voxel", 0.02, "--weighting", "constant", "--volume", scratch / "a.tsdf", words...);
    return run("info", scratch / "a.tsdf", "--json").number("max_weight");
  };
  EXPECT_TRUE(refused(run("info", in, "--full-confidence", 2), {"--confidence"}));
  for (const uint8_t level : {uint8_t{1}, uint8_t{2}}) {
    Image levels(32, 24, ChannelType::kUint8, 1);
    std::fill_n(levels.data<uint8_t>(), levels.pixels(), level);
    writeImage(scratch / concat("levels/frame-00000", level - 1, ".png"), levels);
  }
  EXPECT_EQ(weight_with("--confidence", scratch / "levels"), 2);
  EXPECT_EQ(weight_with("--confidence", scratch / "levels", "--full-confidence", 2), 1.5);
  EXPECT_EQ(weight_with("--confidence", scratch / "levels", "--full-confidence", 2, "--distortion",
                        "0.1"),
            1.5);
  EXPECT_EQ(weight_with("--confidence", scratch / "levels", "--full-confidence", 4,
                        "--min-confidence", 2),
            0.5);
}

}  // namespace
}  // namespace tsdf
