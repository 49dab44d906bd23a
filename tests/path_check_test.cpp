// What the program says of poses that are nearly right: on another clock, or drifting.

#include <regex>

#include "io/image/image_file.h"
#include "pipeline/demo/room.h"
#include "pipeline/demo/street.h"
#include "support/program.h"
#include "support/recordings.h"

namespace tsdf {
namespace {

using Motion = std::function<Pose(double time_s)>;

/// A walk at an uneven pace, as a hand has it.
Pose unevenWalk(double time_s) { return stepInRoom(10 * time_s + 2 * std::sin(4 * time_s)); }

Pose swervingDrive(double time_s) {
  return {smallRotation({0, 0, 0.3 * std::sin(3 * time_s)}),
          {6 * time_s - 10, 0.5 * std::sin(time_s), 1.8}};
}

/// The pose, after so large a share of a drift by 20 cm and 5 degrees.
Pose drifted(const Pose& pose, double share) {
  return Pose{smallRotation({0, 0.02 * share, 0.085 * share}), Double3{0.16, 0.1, 0.06} * share} *
         pose;
}

class PathCheck : public testing::Test {
 protected:
  /// Frames and poses are named by their times. The poses come at 50 Hz, from before the first
  /// frame.
  void writePoses(const Motion& listed, double duration_s) const {
    std::string lines;
    for (int tick = -25; tick < 50 * duration_s + 25; ++tick) {
      const Pose pose = listed(tick / 50.0);
      const Quaternion turn = quaternionOf(pose.rotation);
      lines += fixedText(kStartS + tick / 50.0, 3);
      const Double3& at_m = pose.translation_m;
      for (const double number :
           {at_m.x, at_m.y, at_m.z, turn.xyz.x, turn.xyz.y, turn.xyz.z, turn.w})
        lines += " " + fixedText(number, 7);
      lines += "\n";
    }
    scratch.write("in/groundtruth.txt", lines);
  }

  void writeImages(const Motion& motion, int frames, double step_s, bool exact = false) const {
    std::vector<Pose> poses(frames);
    for (int i = 0; i < frames; ++i) poses[i] = motion(step_s * i);
    const std::vector<Shot> shots = shotsOf(furnishedRoom(), poses, exact);
    for (int i = 0; i < frames; ++i)
      writeImage(scratch / concat("in/depth/", fixedText(kStartS + step_s * i, 3), ".png"),
                 shots[i].depth_mm);
    scratch.write("in/intrinsics.txt", "120 120 79.5 59.5");
  }

  void writeScans(const Motion& motion, int scans, double step_s) const {
    for (int i = 0; i < scans; ++i) {
      writePcd(scratch / concat("in/scans/", fixedText(kStartS + step_s * i, 3), ".pcd"),
               sweepLidar(street(), motion(step_s * i), i, 256).points);
    }
  }

  template <typename... Words>
  [[nodiscard]] std::string warningWith(const Words&... words) const {
    const Outcome outcome = run("info", scratch / "in", words...);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.err;
  }

  static double advisedOffsetS(const std::string& warning) {
    std::smatch found;
    return std::regex_search(warning, found, std::regex(R"(clock.*--time-offset (\S+)\.)"))
               ? std::stod(found[1])
               : NAN;
  }

  static constexpr double kStartS = 1600000000;
  const Scratch scratch;
};

TEST_F(PathCheck, PosesOnAnotherClockGetTheOffsetThatCuresThem) {
  writeImages(unevenWalk, 30, 0.1);
  writePoses(unevenWalk, 3);
  EXPECT_EQ(warningWith(), "");
  for (const double late_s : {0.05, -0.05, 0.2}) {
    writePoses([&](double time_s) { return unevenWalk(time_s - late_s); }, 3);
    const double offset_s = advisedOffsetS(warningWith());
    ASSERT_NEAR(offset_s, late_s, 0.005) << warningWith();
    EXPECT_EQ(warningWith(concat("--time-offset=", offset_s)), "");
  }
  EXPECT_NEAR(advisedOffsetS(warningWith("--time-offset", 0.1)), 0.2, 0.005);
}

TEST_F(PathCheck, ALapThatDriftsAsksForRefiningAndAnExactOneDoesNot) {
  const auto lap = [](double time_s) { return stepInRoom(10 * time_s); };
  for (const bool is_exact : {true, false}) {
    writeImages(lap, 50, 0.2, is_exact);
    writePoses(lap, 10);
    EXPECT_EQ(warningWith(), "");
    writePoses([&](double time_s) { return drifted(lap(time_s), time_s / 9); }, 10);
    EXPECT_TRUE(mentions(warningWith(), {"second visit", "--refine"}));
  }
  EXPECT_EQ(warningWith("--refine"), "");
  EXPECT_EQ(warningWith("--track"), "");
}

TEST_F(PathCheck, ScansAreCheckedForTheirClock) {
  writeScans(swervingDrive, 14, 0.25);
  writePoses(swervingDrive, 3.5);
  EXPECT_EQ(warningWith(), "");
  writePoses([](double time_s) { return swervingDrive(time_s - 0.05); }, 3.5);
  EXPECT_NEAR(advisedOffsetS(warningWith()), 0.05, 0.01) << warningWith();
}

TEST_F(PathCheck, ScansAreCheckedOnTheWayBack) {
  const auto there_and_back = [](double time_s) {
    return Pose{smallRotation({0, 0, 0.4 * time_s}),
                {10 - 10 * std::fabs(time_s - 2), 0.3 * time_s, 1.8}};
  };
  writeScans(there_and_back, 16, 0.25);
  writePoses(there_and_back, 4);
  EXPECT_EQ(warningWith(), "");
  writePoses(
      [&](double time_s) {
        return shiftedBy(Double3{0, 0.1, 0.08} * time_s) * there_and_back(time_s);
      },
      4);
  EXPECT_TRUE(mentions(warningWith(), {"second visit", "--refine"}));
}

TEST_F(PathCheck, GoodRealPosesDrawNoWarningAndALaggingSensorGetsItsOffset) {
  TSDF_NEEDS_REAL_DATA();
  for (const char* name : {"kitchen", "3d-scanner-app", "tum-fr3-cabinet", "kaist03", "nuscenes"})
    EXPECT_EQ(run("info", realData(name)).err, "") << name;
  const auto warning_at = [](double offset_s) {
    return run("info", realData("tum-fr1-rpy-long"), concat("--time-offset=", offset_s)).err;
  };
  const double offset_s = advisedOffsetS(warning_at(0.05));
  ASSERT_NEAR(advisedOffsetS(warning_at(-0.1)), offset_s, 0.01);
  EXPECT_EQ(warning_at(offset_s), "");
}

}  // namespace
}  // namespace tsdf
