// --track, --refine and --save-poses.

#include <numbers>
#include <set>

#include "base/file.h"
#include "io/datasets/pose_file.h"
#include "io/mesh/mesh_writer.h"
#include "pipeline/demo/patterns.h"
#include "pipeline/demo/room.h"
#include "pipeline/demo/street.h"
#include "pipeline/posing/pose_finding.h"
#include "support/interrupting.h"
#include "support/program.h"
#include "support/recordings.h"
#include "volume/frames/settings.h"

namespace tsdf {
namespace {

class PoseFinding : public OnEachBackend {
 protected:
  template <typename... Words>
  Outcome fuse(const Words&... words) {
    return run(in, "--voxel", voxel_m, "--volume", scratch / "a.tsdf", "--backend",
               nameOf(GetParam()), "--json", words...);
  }

  void removePoses() const {
    for (const auto& entry : std::filesystem::directory_iterator(in)) {
      if (toText(entry.path()).ends_with(".pose.txt")) std::filesystem::remove(entry.path());
    }
  }

  /// The greatest gap between the saved poses and those of the shots.
  [[nodiscard]] double worstGapM(const std::vector<Pose>& truth) const {
    const PoseList found = readTrajectory(saved);
    double worst_m = 0;
    for (size_t i = 0; i < truth.size(); ++i)
      worst_m = std::max(worst_m, gapM(found.poses.at(i).pose, truth[i]));
    return worst_m;
  }

  Scratch scratch;
  Path in = scratch / "in";
  Path saved = scratch / "saved.txt";
  double voxel_m = 0.03;
};
INSTANTIATE_TEST_SUITE_P(, PoseFinding, testing::Values(BackendKind::kCpu, BackendKind::kCuda),
                         backendName);

TEST_P(PoseFinding, ARecordingNeedsNoPosesAndItsSavedOnesGiveItsDigest) {
  std::vector<Shot> shots = walkInRoom(12);
  paint(shots[5], 0, 0, 160, 120, 0);
  writeShots(in, shots);
  const Outcome against_given = fuse("--track", "--preview", scratch / "path.png");
  EXPECT_LT(against_given.number("path_error"), 0.005);
  removePoses();
  EXPECT_TRUE(refused(fuse(), {"--track"}));

  const Outcome outcome = fuse("--track", "--save-poses", saved);
  EXPECT_EQ(outcome.number("frames_lost"), 1);
  EXPECT_EQ(outcome.number("frames_fused"), 11);
  EXPECT_TRUE(outcome.json()["path_error"].is_null());
  EXPECT_TRUE(mentions(outcome.err, {"lost 1 of 12 frames", ": 5."}));
  EXPECT_TRUE(mentions(contentOf(saved), {"1 0 0 0 0 1 0 0 0 0 1 0 0 0 0 1\n", "\nnan nan"}));
  EXPECT_EQ(fuse("--poses", saved).digest(), outcome.digest());
  fuse("--track", "--save-poses", scratch / "a.tum");
  EXPECT_EQ(fuse("--poses", scratch / "a.tum").digest(), outcome.digest());
}

TEST_P(PoseFinding, OnePoseSetsTheWorldAndABadFileIsNamed) {
  const std::vector<Shot> shots = walkInRoom(5);
  writeShots(in, shots);
  removePoses();
  fuse("--track", "--poses", scratch.write("first.txt", matrixText(shots[0].world_from_camera)),
       "--save-poses", saved);
  EXPECT_LT(worstGapM(posesOf(shots)), 0.01);
  scratch.write("in/frame-000002.depth.png", "cut off");
  const Outcome outcome = fuse("--track", "--skip-bad-frames");
  EXPECT_EQ(outcome.number("frames_skipped"), 1);
  EXPECT_EQ(outcome.number("frames_lost"), 0);
  EXPECT_TRUE(mentions(outcome.err, {"frame-000002"}));
}

TEST_P(PoseFinding, APathThatFallsApartIsFusedInPartOrRefusedWithItsPartsKept) {
  const auto write_walks = [&](int count) {
    std::vector<Shot> shots = walkInRoom(count);
    for (int walk = 0; walk < 2; ++walk) {
      Scene other = bareCorridor();
      other.add({walk == 0 ? Shape::Kind::kBox : Shape::Kind::kBall,
                 {0.6 - walk, 2.0 + walk, -0.7},
                 {0.3, 0.3, 0.5}});
      std::ranges::move(
          shotsOf(other, sidewaysAlong({0, 0, 0}, {0, 0.05, 0}, {0.5 - walk, 1, -0.3}, 3)),
          std::back_inserter(shots));
    }
    writeShots(in, shots);
    removePoses();
  };
  write_walks(4);
  EXPECT_TRUE(refused(fuse("--track"), {"not determined", "3 parts", "4 of 10", "1.txt"}));
  EXPECT_FALSE(std::filesystem::exists(scratch / "a.tsdf"));
  EXPECT_EQ(fuse("--poses", scratch / "a.parts/1.txt").number("frames_fused"), 4);
  EXPECT_EQ(fuse("--poses", scratch / "a.parts/3.txt").number("frames_fused"), 3);

  write_walks(7);
  const Outcome outcome = fuse("--track");
  EXPECT_EQ(outcome.number("frames_fused"), 7);
  EXPECT_TRUE(mentions(outcome.err, {"lost 6 of 13 frames", "7 to 12"}));
}

TEST_P(PoseFinding, PhotosThatAreOutOfStepAreNamedAndDoNotBendThePath) {
  std::vector<Pose> poses(16);
  for (int i = 0; i < 16; ++i) poses[i] = stepInRoom(i + 0.45 * (i % 2));
  std::vector<Shot> shots = shotsOf(furnishedRoom(), poses);
  for (size_t i = shots.size() - 1; i > 0; --i) shots[i].color.copyFrom(shots[i - 1].color);
  writeShots(in, shots);
  const Outcome outcome = fuse("--track");
  EXPECT_LT(outcome.number("path_error"), 0.005);
  EXPECT_EQ(outcome.number("frames_lost"), 0);
  EXPECT_TRUE(mentions(outcome.err, {"photos", "depth alone"}));
}

TEST_P(PoseFinding, RefiningMendsOnePoseThatIsFarOff) {
  for (const double off_m : {0.08, 0.8}) {
    std::vector<Shot> shots = walkInRoom(24);
    const std::vector<Pose> truth = posesOf(shots);
    shots[9].world_from_camera = shiftedBy({off_m, 0, 0}) * truth[9];
    writeShots(in, shots);
    fuse("--refine", "--no-color", "--save-poses", saved);
    std::vector<Pose> refined;
    for (const ListedPose& listed : readTrajectory(saved).poses) refined.push_back(listed.pose);
    EXPECT_LT(errorBetween(refined, truth).position_m, 0.004) << off_m;
  }
}

TEST_P(PoseFinding, ARegionBoundsWhatIsTracked) {
  const Pose camera = lookAt({0, -0.7, 0.5}, {0, 0, 0.1}, {0, 0, 1});
  std::vector<Shot> shots;
  std::vector<Pose> truth;
  for (int i = 0; i < 55; ++i) {
    const double yaw = 0.12 * i;
    const Pose turn{Quaternion{std::cos(yaw / 2), {0, 0, std::sin(yaw / 2)}}.rotation(), {}};
    const Scene desk{
        {Shape::Kind::kBox, {0, 0, -0.1}, {2, 2, 0.1}, makeRgba(176, 124, 76), 0, 0, woodGrain},
        {Shape::Kind::kBox, {0, 0.7, 0.5}, {2, 0.1, 0.5}},
        {Shape::Kind::kBox, {-0.5, 0.3, 0.15}, {0.1, 0.1, 0.15}},
        {Shape::Kind::kBox, {0, 0, 0.08}, {0.12, 0.08, 0.08}, makeRgba(60, 90, 200), yaw},
        {Shape::Kind::kBall, turn * Double3{0.07, 0, 0.2}, {0.06, 0.06, 0.06}},
        {Shape::Kind::kBox,
         turn * Double3{-0.06, 0.02, 0.2},
         {0.03, 0.04, 0.05},
         makeRgba(200, 60, 60),
         yaw + 0.6}};
    shots.push_back(takeShot(desk, kHandCamera, camera, i));
    truth.push_back(turn.inverse() * camera);
  }
  writeShots(in, shots);
  voxel_m = 0.01;
  const Outcome outcome =
      fuse("--track", "--region=-0.17,-0.17,0.02,0.17,0.17,0.3", "--save-poses", saved);
  EXPECT_EQ(outcome.number("frames_lost"), 0);
  EXPECT_LT(worstGapM(truth), 0.04);
}

TEST_P(PoseFinding, EveryFormAndConventionOfSavedPosesGivesTheDigest) {
  writeShots(in, walkInRoom(6));
  removePoses();
  const auto with_conventions = [&](const auto&... words) {
    return fuse("--camera-axes", "unity", "--pose-scale", 0.01, "--invert-poses", "--extrinsic",
                "0.1,0,0.2,0,0.6,0,0.8", words...)
        .digest();
  };
  for (const char* name : {"a.txt", "a.tum", "a.kitti"}) {
    const std::string digest =
        with_conventions("--track", "--refine", "--save-poses", scratch / name);
    EXPECT_EQ(with_conventions("--poses", scratch / name), digest) << name;
  }
  EXPECT_EQ(std::ranges::count(contentOf(scratch / "a.kitti"), ' '), 6 * 11);
  EXPECT_TRUE(
      refused(fuse("--poses", scratch / "a.txt", "--refine", "--save-poses", scratch / "a.txt"),
              {"a.txt"}));
}

TEST_P(PoseFinding, RefiningMendsShakenPosesInTheirOwnWorld) {
  std::vector<Shot> shots = walkInRoom(30);
  const std::vector<Pose> truth = posesOf(shots);
  Random random(1);
  for (Shot& shot : shots) {
    const auto noise = [&] { return Double3{random.noise(), random.noise(), random.noise()}; };
    shot.world_from_camera =
        shot.world_from_camera * Pose{smallRotation(noise() * 0.005), noise() * 0.01};
  }
  writeShots(in, shots);
  fuse("--save-poses", saved);
  EXPECT_GT(worstGapM(truth), 0.03);
  const Outcome outcome = fuse("--refine", "--save-poses", saved);
  std::vector<Pose> refined;
  Double3 mean_move_m{};
  for (const ListedPose& listed : readTrajectory(saved).poses) {
    mean_move_m =
        mean_move_m +
        (listed.pose.translation_m - shots[refined.size()].world_from_camera.translation_m) / 30.0;
    refined.push_back(listed.pose);
  }
  EXPECT_LT(errorBetween(refined, truth).position_m, 0.004);
  EXPECT_LT(length(mean_move_m), 1e-6);
  EXPECT_EQ(outcome.digest(), fuse("--poses", saved).digest());
  EXPECT_EQ(outcome.digest(), run(in, "--refine", "--voxel", voxel_m, "--backend", "cpu",
                                  "--threads", 1, "--volume", scratch / "b.tsdf", "--json")
                                  .digest());
}

TEST_P(PoseFinding, RefiningRemovesTheDriftOfALap) {
  std::vector<Shot> shots = walkInRoom(100);
  const std::vector<Pose> truth = posesOf(shots);
  for (size_t i = 0; i < shots.size(); ++i) {
    const double laps = static_cast<double>(i) / 90;
    shots[i].world_from_camera =
        Pose{smallRotation({0, 0, 0.157 * laps}), Double3{0.3, 0.2, 0} * laps} * truth[i];
  }
  writeShots(in, shots);
  const Outcome outcome = fuse("--refine", "--save-poses", saved);
  EXPECT_GE(outcome.number("loops"), 1);
  EXPECT_LT(outcome.number("revisit_error"), 0.015);
  std::vector<Pose> refined;
  for (const ListedPose& listed : readTrajectory(saved).poses) refined.push_back(listed.pose);
  EXPECT_LT(errorBetween(refined, truth).position_m, 0.004);
}

TEST_P(PoseFinding, RefiningFitsTheScaleOfEachFrameOfANetwork) {
  std::vector<Pose> poses(30);
  for (int i = 0; i < 30; ++i) poses[i] = stepInRoom(3 * i);
  ASSERT_EQ(writeMesh(scratch / "truth.ply", furnishedRoom().surface(), {}), "");
  const auto precision_with = [&](const auto&... words) {
    fuse("-o", scratch / "a.ply", words...);
    return run("evaluate", scratch / "a.ply", "--reference", scratch / "truth.ply", "--threshold",
               0.03, "--samples", 5000, "--json")
        .number("precision");
  };
  // A network has one scale for each frame, or for each window of frames.
  for (const size_t window : {1, 3}) {
    std::vector<Shot> shots = shotsOf(furnishedRoom(), poses, true);
    for (size_t number = 0; number < shots.size(); ++number) {
      const auto scale = static_cast<float>(1 + 0.04 * Random(number / window).noise());
      Image& depth = shots[number].depth_mm;
      for (size_t i = 0; i < depth.pixels(); ++i) depth.setValue(i, depth.valueAt(i) * scale);
    }
    writeShots(in, shots);
    EXPECT_LT(precision_with(), 0.85);
    EXPECT_GT(precision_with("--refine"), 0.95) << window;
  }
  EXPECT_TRUE(mentions(fuse("--track", "--save-poses", saved).err, {"scales"}));
}

TEST_P(PoseFinding, RefiningLeavesExactPosesAndAnExactColourCamera) {
  for (const bool exact : {true, false}) {
    const std::vector<Shot> shots = walkInRoom(20, exact);
    writeShots(in, shots);
    const Outcome outcome = fuse("--refine", "--save-poses", saved);
    EXPECT_LT(worstGapM(posesOf(shots)), 0.001);
    EXPECT_EQ(outcome.digest(), fuse().digest());
    EXPECT_TRUE(outcome.json()["color_camera_options"].empty()) << outcome.out;
  }
}

TEST_P(PoseFinding, RefiningFitsTheColourCameraAndPrintsItsOptions) {
  std::vector<Pose> poses(36);
  for (int i = 0; i < 36; ++i) poses[i] = stepInRoom(2 * i) * shiftedBy({0, 0, 0.25 * (i % 3)});
  std::vector<Shot> shots = shotsOf(furnishedRoom(), poses);
  for (Shot& shot : shots)
    shot.color = takeShot(furnishedRoom(), {{113, 113, 81.5, 58.5}, 160, 120},
                          shot.world_from_camera * shiftedBy({0.04, 0, 0}))
                     .color;
  writeShots(in, shots);
  const Json report = fuse("--refine", "--save-poses", saved).json();
  const auto value = [&](size_t option) {
    const auto text = report["color_camera_options"].at(option).get<std::string>();
    return text.substr(text.find(' ') + 1);
  };
  const std::vector<double> intrinsics = Table(value(0), "").allNumbers();
  EXPECT_NEAR(intrinsics[0], 113, 1);
  EXPECT_NEAR(intrinsics[2], 81.5, 0.7);
  EXPECT_NEAR(Table(value(1), "").allNumbers()[0], 0.04, 0.012);
  EXPECT_EQ(fuse("--poses", saved, "--color-intrinsics", value(0), "--color-extrinsic=" + value(1),
                 "--balance-colors")
                .json()["color_digest"],
            report["color_digest"]);

  const Outcome stopped = runUntil("fusing", sendSignal,
                                   {toText(in), "--refine", "--voxel", toText(voxel_m), "--json",
                                    "--volume", toText(scratch / "b.tsdf")});
  EXPECT_EQ(followAdvice(stopped).back().json()["color_digest"], report["color_digest"]);
}

/// A scanner that drives at 12 m/s and turns, with a sweep and a scan every 0.1 s.
Pose carAt(double time_s) {
  return {smallRotation({0, 0, 0.3 * time_s}), {-10 + 12 * time_s, 1.5 * time_s * time_s, 1.8}};
}

void writeSkewedSweep(const Path& file, double start_s) {
  const Scene scene = street();
  std::string points;
  size_t count = 0;
  for (int column = 0; column < 600; ++column) {
    const double time_s = 0.1 * column / 600;
    const Pose pose = carAt(start_s + time_s);
    const double azimuth = 2 * std::numbers::pi * column / 600;
    for (int beam = 0; beam < 32; ++beam) {
      const Double3 ray{std::cos(azimuth), std::sin(azimuth), -0.4 + 0.02 * beam};
      const auto hit = scene.trace(pose.translation_m, pose.rotation * ray);
      if (!hit) continue;
      points += concat(ray.x * hit->along, " ", ray.y * hit->along, " ", ray.z * hit->along, " ",
                       time_s, "\n");
      ++count;
    }
  }
  writeFile(
      file,
      concat("VERSION 0.7\nFIELDS x y z time\nSIZE 4 4 4 4\nTYPE F F F F\nCOUNT 1 1 1 1\nWIDTH ",
             count, "\nHEIGHT 1\nPOINTS ", count, "\nDATA ascii\n", points));
}

TEST_P(PoseFinding, ScansAreTrackedAndDeskewedByTheMotionFound) {
  voxel_m = 0.2;
  std::vector<Pose> truth;
  std::string times;
  for (int i = 0; i < 10; ++i) {
    writeSkewedSweep(scratch / concat("in/", i, ".pcd"), 0.1 * i);
    truth.push_back(carAt(0).inverse() * carAt(0.1 * i));
    times += concat(0.1 * i, "\n");
  }
  Mesh surface = street().surface();
  for (Vertex& vertex : surface.vertices)
    vertex.position_m = carAt(0).inverse() * vertex.position_m;
  ASSERT_EQ(writeMesh(scratch / "truth.ply", surface, {}), "");
  const auto precision_with = [&](const auto&... words) {
    fuse("-o", scratch / "a.ply", words...);
    return run("evaluate", scratch / "a.ply", "--reference", scratch / "truth.ply", "--threshold",
               0.1, "--samples", 5000, "--json")
        .number("precision");
  };
  for (const bool has_times : {false, true}) {
    if (has_times) scratch.write("in/times.txt", times);
    const Outcome outcome = fuse("--track", "--save-poses", saved);
    EXPECT_TRUE(mentions(outcome.out, {"de-skewed"}));
    EXPECT_LT(worstGapM(truth), 0.05);
    EXPECT_GT(precision_with("--track"), 0.9);
    EXPECT_LT(precision_with("--poses", saved), 0.85);
    EXPECT_EQ(fuse("--poses", saved, "--deskew").digest(), outcome.digest());
    EXPECT_EQ(run(in, "--track", "--voxel", voxel_m, "--backend", "cpu", "--volume",
                  scratch / "b.tsdf", "--json")
                  .digest(),
              outcome.digest());
  }
}

TEST_P(PoseFinding, TheAdviceAfterASignalDeskewsScansAsTrackingDid) {
  for (int i = 0; i < 36; ++i) writeSkewedSweep(scratch / concat("in/", i, ".pcd"), 0.03 * i);
  const std::vector<std::string> words = {toText(in),
                                          "--track",
                                          "--voxel",
                                          "0.4",
                                          "--json",
                                          "--backend",
                                          nameOf(GetParam()),
                                          "--volume",
                                          toText(scratch / "a.tsdf"),
                                          "--save-poses",
                                          toText(scratch / "path.tum")};
  const Outcome whole = runWords(words);
  const Outcome stopped = runUntil("fusing", sendSignal, words);
  EXPECT_TRUE(mentions(stopped.err, {"--resume", "--deskew"}));
  EXPECT_EQ(followAdvice(stopped).back().digest(), whole.digest());
}

TEST_P(PoseFinding, ACheckpointGoesOnToTheSamePoses) {
  writeShots(in, walkInRoom(80));
  FusionOptions options;
  options.inputs = {{in}};
  options.backend = GetParam();
  options.track = true;
  options.save_poses = saved;
  const auto find = [&](const Observer& observer) {
    FusionPlan plan = planFusion(options);
    return findPoses(plan, options, observer);
  };
  find({});
  const std::string whole = contentOf(saved);

  options.checkpoint = scratch / "checkpoint";
  options.checkpoint_interval_s = 1000;
  std::filesystem::remove(saved);
  // Each run is stopped a stage later than the last, and repeats none that that one finished.
  std::set<std::string> finished;
  for (const std::string last : {"reading frames", "aligning frames", "closing loops", "solving"}) {
    std::atomic<bool> stops = false;
    std::set<std::string> begun;
    const auto progress = [&](const char* stage, size_t done, size_t total) {
      begun.insert(stage);
      if (stage == last && 2 * done > total) stops = true;
    };
    EXPECT_TRUE(
        find({.progress = progress, .should_stop = [&] { return stops.load(); }}).interrupted)
        << last;
    for (const char* stage : {"reading frames", "aligning frames", "linking neighbours"}) {
      EXPECT_FALSE(begun.contains(stage) && finished.contains(stage)) << stage;
      if (begun.contains(stage) && stage != last) finished.insert(stage);
    }
    EXPECT_FALSE(std::filesystem::exists(saved));
  }
  for (int again = 0; again < 2; ++again) {
    EXPECT_FALSE(find({}).interrupted);
    EXPECT_EQ(contentOf(saved), whole);
  }
}

TEST_P(PoseFinding, WhatCannotBeTrackedIsRefusedWithTheWayOut) {
  writeShots(in, walkInRoom(3));
  for (const char* option : {"--track", "--refine"})
    EXPECT_TRUE(refused(fuse(option, "--shard", "0/2"), {option, "--save-poses"}));
  EXPECT_TRUE(refused(fuse(in, "--track"), {"one recording"}));
  EXPECT_TRUE(refused(fuse("--track", "--max-depth", 0.1), {"no frame", "--max-depth"}));
  ASSERT_EQ(run(in, "--voxel", voxel_m, "--volume", scratch / "old.tsdf").status, 0);
  removePoses();
  EXPECT_TRUE(refused(fuse("--track", "--resume", scratch / "old.tsdf"), {"first frame's pose"}));
}

}  // namespace
}  // namespace tsdf
