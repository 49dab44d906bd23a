// Fusing only a box.

#include "pipeline/demo/street.h"
#include "pipeline/fusion/fusion.h"
#include "support/program.h"
#include "support/scenes.h"
#include "volume/frames/settings.h"

namespace tsdf {
namespace {

BlockMap croppedTo(const VolumeSettings& settings, BlockMap blocks) {
  for (auto& [key, block] : blocks) {
    for (int i = 0; i < kBlockVoxels; ++i) {
      if (isInRegion(voxelCentre(key, voxelInBlock(i)) * settings.voxel_size_m, settings)) continue;
      block.voxels[i] = 0;
      block.colors[i] = {};
    }
  }
  std::erase_if(blocks, [](const auto& entry) { return entry.second == Block{}; });
  return blocks;
}

Region randomRegion(Random& random, Double3 centre_m, double reach_m) {
  Region region;
  for (int axis = 0; axis < 3; ++axis) {
    region.min_m[axis] = centre_m[axis] - random.uniform(0.1, 1) * reach_m;
    region.max_m[axis] = centre_m[axis] + random.uniform(0.1, 1) * reach_m;
  }
  return region;
}

TSDF_ON_EACH_BACKEND(Regions);

TEST_P(Regions, DepthGivesTheWholeVolumesVoxelsInTheBoxAndCanBeRemoved) {
  const std::vector<Shot> shots = sphereShots();
  Random random(1);
  for (const Weighting weighting : {Weighting::kConstant, Weighting::kSensor}) {
    VolumeSettings settings{0.01, 0, weighting};
    const BlockMap whole = collect(*fused(GetParam(), settings, shots).blocks());
    for (int round = 0; round < 4; ++round) {
      settings.region = randomRegion(random, kSphereCentreM + Double3{kSphereRadiusM, 0, 0}, 0.3);
      SparseVolume volume = fused(GetParam(), settings, shots);
      EXPECT_FALSE(volume.isEmpty());
      EXPECT_TRUE(collect(*volume.blocks()) == croppedTo(settings, whole));
      volume.integrate(framesOf(shots), Pass::kRemove);
      EXPECT_TRUE(collect(*volume.blocks()).empty());
    }
  }
}

TEST_P(Regions, ScansGiveTheWholeVolumesVoxelsInTheBoxAndCarveNothingOutside) {
  const Scratch scratch;
  writeStreetDataset(scratch.path(), 4, 200);
  Random random(2);
  for (const CloudMethod method : {CloudMethod::kSurface, CloudMethod::kRay}) {
    FusionOptions options;
    options.inputs = {{scratch.path()}};
    options.backend = GetParam();
    options.voxel_size_m = 0.15;
    options.cloud_method = method;
    const auto blocks = [&] {
      return collect(*fuse(planFusion(options), options, {}).map->blocks());
    };
    const BlockMap whole = blocks();
    options.region = randomRegion(
        random,
        planFusion(options).jobs[1].source->world_from_sensor.translation_m - Double3{0, 0, 1.7},
        15);
    const VolumeSettings settings = planFusion(options).settings;
    const BlockMap part = blocks();
    EXPECT_GT(part.size(), 20U);
    EXPECT_TRUE(part == croppedTo(settings, whole));
    options.carve = true;
    const BlockMap carved = blocks();
    EXPECT_TRUE(carved == croppedTo(settings, carved));
  }
}

TEST(RegionOption, IsStoredResumedAndRequiredToAgree) {
  const Scratch scratch;
  const Path in = scratch / "in";
  const Path half = scratch / "half.tsdf";
  writeShots(in, sphereShots());
  const char* box = "0.41,-1,-1,2,0.333,1";
  const Outcome whole = run(in, "--region", box, "--volume", scratch / "all.tsdf", "--json");
  ASSERT_EQ(run(in, "--region", box, "--frames", ":7", "--volume", half).status, 0);
  EXPECT_EQ(run(in, "--frames", "7:", "--resume", half, "--volume", scratch / "b.tsdf", "--json")
                .digest(),
            whole.digest());
  const Json info = run("info", half, "--json").json();
  EXPECT_EQ(info["region"]["max"][1], 0.333);

  const Path plain = scratch / "plain.tsdf";
  ASSERT_EQ(run(in, "--volume", plain).status, 0);
  EXPECT_TRUE(refused(run("merge", half, plain, "-o", scratch / "c.tsdf"), {"--region", box}));
  EXPECT_TRUE(refused(run(in, "--region", box, "--resume", plain, "--volume", scratch / "c.tsdf"),
                      {"--region", "none"}));
}

TEST(RegionOption, ABadOrEmptyOneIsExplained) {
  const Scratch scratch;
  writeShots(scratch / "in", listOf(wallShot()));
  const auto with = [&](const char* box) {
    return run(scratch / "in", "--region", box, "-o", scratch / "a.ply");
  };
  EXPECT_TRUE(refused(with("1,0,0,0,1,1"), {"--region", "least"}));
  EXPECT_TRUE(refused(with("0,0,0,1,0.001,1"), {"--region", "in y", "two voxels"}));
  EXPECT_TRUE(refused(with("5,5,5,6,6,6"), {"no surface lies in --region"}));
}

TEST(RegionOption, ResumingTakesTheFiltersAndFramesThatMissTheBox) {
  const Scratch scratch;
  std::vector<Shot> shots =
      listOf(wallShot(), wallShot(1010), wallShot(1000, shiftedBy({9, 0, 0})));
  for (Shot& shot : shots) paint(shot, 20, 10, 40, 30, 700);
  const Path in = scratch / "in";
  const Path volume = scratch / "a.tsdf";
  writeShots(in, shots);
  const auto start = [&](const char* frames) {
    return run(in, "--frames", frames, "--drop-edges", "--region", "-1,-1,0,1,1,2", "--volume",
               volume, "--json")
        .digest();
  };
  const std::string whole = start(":");
  start(":1");
  for (const char* frames : {"1:2", "2:"})
    EXPECT_EQ(
        run(in, "--frames", frames, "--resume", volume, "--volume", volume, "--json").digest(),
        whole);
  EXPECT_EQ(run("info", volume, "--json").json()["drop_edges"], true);
}

}  // namespace
}  // namespace tsdf
