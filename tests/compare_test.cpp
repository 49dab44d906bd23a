#include "io/geometry/grid_file.h"
#include "support/program.h"
#include "support/scenes.h"
#include "volume/store/volume_file.h"

namespace tsdf {
namespace {

class Compare : public testing::Test {
 protected:
  Path save(const std::string& name, const BlockMap& content) {
    writeVolume(scratch / name, wall.header(), *streamOf(content));
    return scratch / name;
  }

  /// The voxel with its centre at (0.01, 0.01, 0.99), 1 cm in front of the wall.
  static constexpr BlockKey kKey{0, 0, 6};
  static constexpr int kIndex = indexInBlock({0, 0, 1});

  Scratch scratch;
  SparseVolume wall = fused(BackendKind::kCpu, kConstantWallSettings, listOf(wallShot()));
  BlockMap blocks = collect(*wall.blocks());
  Path a = save("a.tsdf", blocks);
};

TEST_F(Compare, TheLeastChangeToOneVoxelFailsAndIsLocated) {
  blocks.at(kKey).voxels[kIndex] += makeVoxel(1, 0);
  const Outcome outcome = run("compare", a, save("b.tsdf", blocks), "--json");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.number("changed"), 1);
  const Json json = outcome.json();
  ASSERT_EQ(json.at("worst").size(), 1U);
  const std::vector<double> at_m = json.at("worst")[0].at("position").get<std::vector<double>>();
  EXPECT_LT(length(Double3{at_m[0], at_m[1], at_m[2]} - Double3{0.01, 0.01, 0.99}), 1e-9);
  EXPECT_NEAR(json.at("difference").at("max").get<double>(), 0.08 / kMaxSample / kFullWeight,
              1e-12);
}

TEST_F(Compare, LimitsPassWhatIsWithinThemAndNothingElse) {
  blocks.at(kKey).voxels[kIndex] += makeVoxel(128 * kFullWeight, 0);  // 1 cm.
  const Path moved = save("moved.tsdf", blocks);
  EXPECT_EQ(run("compare", a, moved, "--tolerance", "0.011").status, 0);
  EXPECT_EQ(run("compare", a, moved, "--tolerance", "0.009").status, 1);
  EXPECT_EQ(run("compare", a, moved, "--tolerance", "0.009", "--max-over", "0.001").status, 0);
  EXPECT_EQ(run("compare", a, moved, "--bounds", "0.1,-9,-9,9,9,9").status, 0);

  blocks.at(kKey).voxels[kIndex] = 0;
  const Path holed = save("holed.tsdf", blocks);
  EXPECT_EQ(run("compare", a, holed, "--json").number("only_in_a"), 1);
  EXPECT_EQ(run("compare", holed, a, "--json").number("only_in_b"), 1);
  EXPECT_EQ(run("compare", a, holed, "--tolerance", "1").status, 1);
  EXPECT_EQ(run("compare", a, holed, "--max-unmatched", "0.001").status, 0);
  EXPECT_EQ(run("compare", a, save("none.tsdf", {}), "--max-unmatched", "1").status, 1);

  EXPECT_TRUE(refused(run("compare", a, a, "--max-over", "5"), {"--max-over", "0.05"}));
  EXPECT_TRUE(refused(run("compare", a, a, "--bounds", "7,7,7,8,8,8"), {"--bounds"}));
}

TEST_F(Compare, MinWeightLeavesOutWhatIsFaintOnBothSides) {
  Voxel& voxel = blocks.at(kKey).voxels[kIndex];
  blocks.at(kKey).voxels[kIndex + 1] *= 3;
  const Path heavy = save("heavy.tsdf", blocks);
  voxel += makeVoxel(100, 0);
  EXPECT_EQ(run("compare", heavy, save("b.tsdf", blocks), "--min-weight", 2).status, 0);
  EXPECT_EQ(run("compare", heavy, scratch / "b.tsdf", "--min-weight", 1).status, 1);
  EXPECT_EQ(run("compare", heavy, a, "--min-weight", 2, "--json").number("changed"), 1);
}

TEST_F(Compare, OneOutlierDoesNotSetTheColours) {
  for (int i = 0; i < 64; ++i)
    blocks.at(kKey).voxels[kIndex + i] += makeVoxel((i == 0 ? 512 : 16) * kFullWeight, 0);
  const Json difference =
      run("compare", a, save("b.tsdf", blocks), "--json").json().at("difference");
  EXPECT_NEAR(difference.at("changed_p95").get<double>(), 0.08 * 16 / kMaxSample, 1e-5);
}

TEST_F(Compare, ColourCountsUnlessLeftOut) {
  blocks.at(kKey).colors[kIndex] = {16, 16, 16, 16};
  const Path b = save("b.tsdf", blocks);
  EXPECT_EQ(run("compare", a, b, "--json").number("changed_colors"), 1);
  EXPECT_EQ(run("compare", a, b).status, 1);
  EXPECT_EQ(run("compare", a, b, "--no-color").status, 0);
}

TEST_F(Compare, AVolumeEqualsItsOwnExportsAndNoOthers) {
  blocks.at(kKey).voxels[kIndex] += makeVoxel(1, 0);
  const Path b = save("b.tsdf", blocks);
  for (const char* name : {"a.npz", "a.vti", "tsdf.bin"}) {
    const Path grid = scratch / name;
    ASSERT_EQ(run("export", a, "-o", grid).err, "");
    EXPECT_EQ(run("compare", a, grid).status, 0) << name;
    EXPECT_EQ(run("compare", grid, b, "--json").number("changed"), 1) << name;
    const std::string bytes = contentOf(grid);
    const Path cut = scratch.write(concat("cut-", name), bytes.substr(0, bytes.size() * 3 / 4));
    EXPECT_TRUE(refused(run("compare", a, cut), {concat("cut-", name)}));
  }
}

TEST_F(Compare, AGridThatDoesNotLineUpIsResampled) {
  for (const double voxel_size_m : {0.013, 0.02, 0.025}) {
    DenseGrid grid{{20, 20, 5}, {-0.103, -0.107, 0.955}, voxel_size_m, 0.08, {}, {}};
    for (size_t i = 0; i < grid.count(); ++i) {
      const size_t layer = i / 400;
      grid.distances_m.push_back(
          static_cast<float>(0.045 - static_cast<double>(layer) * voxel_size_m));
    }
    const Path b = scratch / "b.npz";
    ASSERT_EQ(writeGrid(b, grid), "");
    const Outcome outcome = run("compare", a, b, "--tolerance", "0.0001", "--bounds",
                                "-0.08,-0.08,0.96,0.08,0.08,1", "--json");
    EXPECT_EQ(outcome.status, 0) << outcome.out;
    EXPECT_GE(outcome.number("voxels_in_both"), 36);
    EXPECT_EQ(outcome.json().at("resampled").get<std::string>(), voxel_size_m > 0.02 ? "a" : "b");
    EXPECT_TRUE(mentions(run("compare", a, b).out, {"resampled", "different"}));
  }
}

TEST_F(Compare, ExportCropsAndRefusesAHugeGridWithItsSize) {
  const Path grid = scratch / "a.npz";
  const Outcome outcome = run("export", a, "-o", grid, "--bounds", "0,0,0.9,0.1,0.2,1", "--json");
  EXPECT_EQ(outcome.json().at("shape").get<std::vector<double>>(), (std::vector<double>{5, 10, 5}));
  EXPECT_TRUE(refused(run("export", a, "-o", grid, "--bounds", "7,7,7,8,8,8"), {"--bounds"}));
  blocks[{1000, 1000, 1000}] = blocks.at(kKey);
  EXPECT_TRUE(
      refused(run("export", save("far.tsdf", blocks), "-o", grid), {" x ", "TB", "--bounds"}));
  EXPECT_TRUE(refused(run("export", a, "-o", scratch / "a.txt"), {"a.txt", ".npz"}));
}

}  // namespace
}  // namespace tsdf
