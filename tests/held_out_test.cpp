// Scores against frames that were not fused.

#include "io/mesh/mesh_writer.h"
#include "support/program.h"
#include "support/recordings.h"

namespace tsdf {
namespace {

class HeldOut : public testing::Test {
 protected:
  /// Adds a square to the mesh that faces the origin, and covers the view from that x on.
  void addSheet(double z_m, double from_x_m = -5) {
    const auto first = static_cast<uint32_t>(mesh.vertices_m.size());
    for (int i = 0; i < 4; ++i)
      mesh.vertices_m.push_back({i % 2 == 0 ? from_x_m : 5, i < 2 ? -5.0 : 5.0, z_m});
    mesh.triangles.push_back({first, first + 2, first + 1});
    mesh.triangles.push_back({first + 1, first + 2, first + 3});
  }

  FrameScores scoreOn(Shot shot) {
    writeShots(in, listOf(std::move(shot)));
    return evaluateOnFrames(mesh, in, options).scores;
  }

  Scratch scratch;
  Path in = scratch / "in";
  TriangleMesh mesh;
  EvaluateOptions options;
};

TEST_F(HeldOut, DepthScoresAreSharesOfTheReadings) {
  addSheet(2.005, 0);
  Shot shot = wallShot(2000);
  // The mesh misses the left half. In the right it lacks a post, and stands before a recess.
  paint(shot, 40, 0, 44, 24, 1400);
  paint(shot, 32, 36, 64, 48, 2500);
  const FrameScores scores = scoreOn(std::move(shot));
  EXPECT_EQ(scores.threshold_m, 0.02);
  const FrameScores::OfDepth depth = scores.depth.value_or(FrameScores::OfDepth{});
  EXPECT_DOUBLE_EQ(depth.hit, 0.5);
  EXPECT_DOUBLE_EQ(depth.floaters, 0.125);
  EXPECT_DOUBLE_EQ(depth.within, 0.5 - 0.125 - 1.0 / 32);
  EXPECT_EQ(depth.within_on_small, 0);
  EXPECT_NEAR(depth.median_m.value_or(0), 0.005, 1e-6);
  EXPECT_FALSE(scores.photos || scores.scans);
}

TEST_F(HeldOut, TheThresholdFollowsTheFramesAndAligningForgivesAPose) {
  addSheet(0.21);
  const FrameScores near = scoreOn(wallShot(205));
  EXPECT_EQ(near.threshold_m, 0.002);
  EXPECT_EQ(near.depth.value_or(FrameScores::OfDepth{}).within, 0);
  options.scoring.align = Registration::kRigid;
  EXPECT_EQ(scoreOn(wallShot(205)).depth.value_or(FrameScores::OfDepth{}).within, 1);
}

TEST_F(HeldOut, FusingLeavesOutTheFramesThatEvaluateScores) {
  writeShots(in, walkInRoom(8));
  const auto fuse = [&](const auto&... words) {
    return run(in, "--voxel", 0.05, "-o", scratch / "m.ply", "--json", words...);
  };
  EXPECT_EQ(fuse("--hold-out", 2).digest(), fuse("--frames", "::2").digest());
  EXPECT_EQ(fuse("--hold-out", 2, "--frames", "3:").digest(), fuse("--frames", "4::2").digest());
  EXPECT_EQ(fuse("--hold-out", 2, "--frames", "::2").digest(), fuse("--frames", "::4").digest());
  EXPECT_TRUE(refused(fuse("--hold-out", 9), {"--hold-out takes none of the 8 frames"}));

  for (const char* poses : {"--track", "--refine"}) {
    const Json fused = fuse("--hold-out", 4, poses).json();
    EXPECT_EQ(fused.at("frames_fused"), 6);
    const Json scored = run("evaluate", scratch / "m.ply", "--against", in, "--hold-out", 4, poses,
                            "--threads", 1, "--json")
                            .json()
                            .at("held_out");
    EXPECT_EQ(scored.at("frames"), 2);
    EXPECT_GT(scored.at("within"), 0.5);
    for (const char* name : {"within", "floaters", "psnr"})
      EXPECT_NEAR(scored.at(name).get<double>(), fused.at("held_out").at(name).get<double>(), 1e-3)
          << name;
  }
}

TEST_F(HeldOut, OnlyReadingsInTheRegionCount) {
  writeShots(in, listOf(wallShot(), wallShot()));
  const Json scores =
      run(in, "--hold-out", 2, "--region=0,-1,0,1,1,2", "-o", scratch / "m.ply", "--json").json();
  EXPECT_GT(scores.at("held_out").at("within"), 0.8);
}

TEST_F(HeldOut, BlurLowersTheDetailAndExposureChangesNothing) {
  const auto chequered = [](double gain) {
    Shot shot = wallShot(1000, {}, kHandCamera);
    shot.color.reshape(kHandCamera.width, kHandCamera.height, ChannelType::kUint8, 4);
    for (int pixel = 0; pixel < kHandCamera.width * kHandCamera.height; ++pixel) {
      Random tile(pixel % kHandCamera.width / 4 + 100 * (pixel / kHandCamera.width / 4));
      const auto level = static_cast<float>(gain * (40 + 160 * tile.uniform()));
      shot.color.data<Rgba>()[pixel] = colorOf({level, level, level});
    }
    return shot;
  };
  writeShots(in, listOf(chequered(1)));
  writeShots(scratch / "dark", listOf(chequered(0.6)));
  const auto scores_of = [&](double voxel_m, const char* photos) {
    run(in, "--voxel", voxel_m, "--min-component", 1, "-o", scratch / "m.ply");
    return run("evaluate", scratch / "m.ply", "--against", scratch / photos, "--json")
        .json()
        .at("held_out");
  };
  const Json sharp = scores_of(0.008, "in");
  const Json blurred = scores_of(0.04, "in");
  EXPECT_GT(sharp.at("detail"), 0.9);
  EXPECT_LT(blurred.at("detail"), 0.7);
  EXPECT_GT(sharp.at("psnr").get<double>(), blurred.at("psnr").get<double>() + 3);
  const Json dark = scores_of(0.008, "dark");
  EXPECT_NEAR(dark.at("detail").get<double>(), sharp.at("detail").get<double>(), 0.01);
  EXPECT_GT(dark.at("psnr"), sharp.at("psnr"));
}

TEST_F(HeldOut, ScansGiveRecallAndPrecision) {
  Mesh returns;
  for (int i = 0; i < 100 * 100; ++i)
    returns.vertices.push_back(
        {{i % 100 * 0.1 - 4.95, std::floor(i / 100.0) * 0.1 - 4.95, 10}, {}, 0});
  (void)writePoints(scratch / "scan.ply", returns, {false, 1});
  addSheet(10.05, 0);
  addSheet(12, 0);
  options.scoring.samples = 4000;
  const FrameScores scores = evaluateOnFrames(mesh, scratch / "scan.ply", options).scores;
  EXPECT_EQ(scores.threshold_m, 0.1);
  const FrameScores::OfScans scans = scores.scans.value_or(FrameScores::OfScans{});
  EXPECT_NEAR(scans.recall, 0.51, 1e-9);
  EXPECT_NEAR(scans.precision, 0.5, 0.01);
}

TEST_F(HeldOut, WhatCannotBeScoredIsRefusedOrWarnedOf) {
  writeShots(in, listOf(wallShot()));
  run(in, "--center", "-o", scratch / "m.ply");
  const auto evaluate = [&](const auto&... words) {
    return run("evaluate", scratch / "m.ply", words...);
  };
  EXPECT_TRUE(mentions(evaluate("--against", in).err, {"hardly a reading", "--center"}));
  EXPECT_TRUE(refused(evaluate("--hold-out", 2), {"--reference", "--against"}));
  EXPECT_TRUE(refused(evaluate("--against", in, "--max-depth", 0.5), {"no readings in range"}));
  EXPECT_TRUE(
      refused(evaluate("--against", in, "--cull", "both"), {"--cull is for a true surface"}));
}

}  // namespace
}  // namespace tsdf
