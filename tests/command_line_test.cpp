#include <sstream>

#include "apps/cli/command.h"
#include "pipeline/mesh_output.h"
#include "pipeline/options/frame_slice.h"
#include "rules/backend/cuda.h"
#include "support/program.h"
#include "support/scenes.h"

namespace tsdf {
namespace {

namespace fs = std::filesystem;

class CommandLine : public testing::Test {
 protected:
  void SetUp() override {
    writeShots(walls, listOf(wallShot(), wallShot(1000, shiftedBy({0.1, 0, 0})),
                             wallShot(1000, shiftedBy({0.2, 0, 0}))));
  }

  template <typename... Words>
  Outcome fuse(const Words&... words) {
    return run(walls, "--voxel", "0.02", "-o", mesh, "--json", words...);
  }

  Scratch scratch;
  Path walls = scratch / "wände \"1\"";
  Path mesh = scratch / "mesh.ply";
  Path volume = scratch / "walls.tsdf";
};

TEST_F(CommandLine, FusingReportsWhatItDid) {
  const Outcome outcome = fuse("--volume", volume, "--backend", "cpu");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.err, "");
  const Json json = outcome.json();
  EXPECT_EQ(json.at("backend").get<std::string>(), "cpu");
  EXPECT_EQ(json.at("datasets")[0].at("path").get<std::string>(), toText(walls));
  EXPECT_EQ(outcome.number("frames_fused"), 3);
  EXPECT_GT(outcome.number("triangles"), 6000);
  EXPECT_GT(json.at("seconds").at("fuse").get<double>(), 0);
  EXPECT_EQ(run("info", volume, "--json").digest(), outcome.digest());
  EXPECT_TRUE(mentions(run(walls, "-o", mesh).out,
                       {"7-Scenes", "3 fused", "voxel 0.01 m", "triangles", "time"}));
}

TEST_F(CommandLine, MeshFromTheStoredVolumeHasTheSameBytes) {
  ASSERT_EQ(fuse("--volume", volume).status, 0);
  ASSERT_EQ(run("mesh", volume, "-o", scratch / "again.PLY").status, 0);
  EXPECT_TRUE(contentOf(mesh) == contentOf(scratch / "again.PLY"));
}

TEST_F(CommandLine, CompareTellsEqualFromDifferent) {
  fuse("--volume", volume);
  fuse("--volume", scratch / "reversed.tsdf", "--frames", "::-1", "--threads", "1");
  fuse("--volume", scratch / "fewer.tsdf", "--frames", "-2:");
  EXPECT_EQ(run("compare", volume, scratch / "reversed.tsdf").status, 0);
  EXPECT_TRUE(contentOf(volume) == contentOf(scratch / "reversed.tsdf"));
  EXPECT_EQ(run("compare", volume, scratch / "fewer.tsdf").status, 1);
  EXPECT_TRUE(
      refused(run("compare", volume, scratch / "absent.tsdf"), {"absent.tsdf", "no such file"}));
}

TEST_F(CommandLine, AFrameWithALostPoseIsSkippedAndNamed) {
  const std::string others = fuse("--frames", "0:3:2").digest();
  const std::string row = "-inf -inf -inf -inf\n";
  scratch.write(toText(walls.filename()) + "/frame-000001.pose.txt", row + row + row + row);
  const Outcome outcome = fuse();
  EXPECT_EQ(outcome.digest(), others);
  EXPECT_EQ(outcome.number("frames_skipped"), 1);
  EXPECT_TRUE(mentions(outcome.err, {"frame-000001", "skipped"}));
}

TEST_F(CommandLine, ABadFileIsNamedAndLeavesEarlierOutputsWhole) {
  ASSERT_EQ(fuse("--volume", volume).status, 0);
  const std::string before = contentOf(mesh) + contentOf(volume);
  const std::string depth = contentOf(walls / "frame-000002.depth.png");
  for (const auto& [name, content, cause] : std::vector<std::array<std::string, 3>>{
           {"frame-000002.depth.png", depth.substr(0, depth.size() / 2), "cut off"},
           {"frame-000002.depth.png", "", "empty"},
           {"frame-000002.depth.png", "version https://git-lfs.github.com/spec/v1\n",
            "git lfs pull"},
           {"frame-000002.depth.png", "plain words", "not an image"},
           {"frame-000001.pose.txt", "1 0 0 0\n0 1 0 0\n0 0", "10 numbers"},
           {"frame-000001.pose.txt", "2 0 0 0\n0 2 0 0\n0 0 2 0\n0 0 0 1", "not a rotation"},
           {"frame-000001.pose.txt", "1 0 0 0\n0 -1 0 0\n0 0 1 0\n0 0 0 1", "mirrored"},
           {"camera-intrinsics.txt", "50 0 31.5\n0 50 23.5\n0 0", "8 numbers"},
           {"camera-intrinsics.txt", "50 0 0\n0 50 0\n31.5 23.5 1", "by rows"},
       }) {
    const std::string relative = concat(walls.filename(), "/", name);
    const std::string good = contentOf(walls / name);
    scratch.write(relative, content);
    EXPECT_TRUE(refused(fuse("--volume", volume), {name, cause}));
    scratch.write(relative, good);
  }
  fs::remove(walls / "frame-000001.pose.txt");
  EXPECT_TRUE(refused(fuse(), {"frame-000001.pose.txt", "missing"}));
  EXPECT_TRUE(contentOf(mesh) + contentOf(volume) == before);
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch.path()), {}), 3);
}

TEST_F(CommandLine, ABadOutputPathIsFoundBeforeAnyFrameIsRead) {
  scratch.write(toText(walls.filename()) + "/frame-000000.depth.png", "broken");
  EXPECT_TRUE(
      refused(run(walls, "-o", scratch.path() / "absent/mesh.ply"), {"absent/mesh.ply", "folder"}));
  EXPECT_TRUE(refused(run(walls, "--volume", scratch.path() / "absent/v.tsdf"), {"absent/v.tsdf"}));
  EXPECT_TRUE(refused(run(walls, "--volume", walls), {"is a folder"}));
  EXPECT_TRUE(refused(run(walls, "-o", scratch / "mesh.xyz"), {"mesh.xyz", ".ply, .obj"}));
  EXPECT_TRUE(refused(run(walls, "--volume", mesh), {"another format"}));
  EXPECT_TRUE(refused(run(walls, "-o", mesh, "--preview", walls / "frame-000001.depth.png"),
                      {"not replaced", "not a picture in colour"}));
}

TEST_F(CommandLine, AnEmptyResultIsAnErrorWithItsReason) {
  EXPECT_TRUE(refused(fuse("--frames", "0", "--min-weight", "3", "--weighting", "constant"),
                      {"removed everything", "greatest weight is 1"}));
  EXPECT_TRUE(refused(fuse("--depth-scale", "1", "--volume", volume),
                      {"from 1000 to 1000 m", "--depth-scale 1000"}));
  EXPECT_TRUE(refused(fuse("--max-depth", "0.5"), {"from 1 to 1 m", "--max-depth"}));
  EXPECT_TRUE(refused(fuse("--frames", "7:"), {"none of its 3 frames"}));
  EXPECT_FALSE(fs::exists(mesh));
  EXPECT_FALSE(fs::exists(volume));
}

TEST_F(CommandLine, AVoxelFarTooSmallIsRefusedWithABetterOne) {
  const Outcome outcome = run(walls, "--voxel", "0.00001", "-o", mesh);
  EXPECT_EQ(outcome.status, 3);
  EXPECT_TRUE(mentions(outcome.err, {"this one frame needs", "Try --voxel 0.00"}));
}

TEST_F(CommandLine, BadUsageNamesTheOption) {
  EXPECT_TRUE(refused(run(), {"Usage"}));
  EXPECT_TRUE(refused(run(scratch / "absent"), {"absent", "no such dataset"}));
  EXPECT_TRUE(refused(run(scratch.path(), "-o", mesh), {"no known layout", "depth.txt"}));
  EXPECT_TRUE(refused(run(walls, "--voxle", "1"), {"--voxle", "--voxel?"}));
  EXPECT_TRUE(refused(run(walls, "--voxel", "1cm"), {"--voxel", "'1cm'"}));
  EXPECT_TRUE(refused(run(walls, "--voxel", "-1"), {"--voxel", "more than 0"}));
  EXPECT_TRUE(refused(fuse("--voxel", "1"), {"twice"}));
  EXPECT_TRUE(refused(fuse("--truncation", "4"), {"200 voxels"}));
  EXPECT_TRUE(refused(fuse("--backend", "gpu"), {"auto, cpu, cuda"}));
  EXPECT_TRUE(refused(fuse("--frames", "::0"), {"--frames"}));
}

TEST_F(CommandLine, OnlyANearOptionIsSuggested) {
  for (const auto& [typed, meant] :
       {std::pair("--colour", "--color?"), std::pair("--max_depth=3", "--max-depth?"),
        std::pair("--voxel-size", "--voxel?"), std::pair("--trunc", "--truncation?"),
        std::pair("--axes", "--camera-axes?")}) {
    EXPECT_TRUE(refused(run(walls, typed), {"Did you mean", meant}));
  }
  for (const char* typed : {"--verbose", "--fast", "--force", "--quiet", "-v"}) {
    const Outcome outcome = run(walls, typed);
    EXPECT_TRUE(refused(outcome, {typed, "--help"}));
    EXPECT_FALSE(mentions(outcome.err, {"Did you mean"})) << outcome.err;
  }
}

TEST_F(CommandLine, AnInfiniteMaxDepthLiftsTheLimit) {
  writeShot(walls, 2, wallShot(6000));
  const std::string expected = fuse("--max-depth", "7").digest();
  EXPECT_NE(fuse("--max-depth", "4").digest(), expected);
  EXPECT_EQ(fuse("--max-depth", "inf").digest(), expected);
  EXPECT_EQ(fuse("--config", scratch.write("c.yaml", "max-depth: .inf")).digest(), expected);
  ASSERT_EQ(fuse("--max-depth", "inf", "--frames", ":2", "--volume", volume).status, 0);
  EXPECT_EQ(fuse("--resume", volume, "--frames", "2").digest(), expected);
  EXPECT_TRUE(refused(fuse("--max-depth", "-inf"), {"more than 0"}));
  EXPECT_TRUE(refused(fuse("--max-depth", "nan"), {"not a number"}));
  EXPECT_TRUE(refused(fuse("--truncation", "inf"), {"not a number"}));
}

TEST_F(CommandLine, FramesWithOneFaultShareALine) {
  const std::string lost_pose = "-inf -inf -inf -inf\n";
  for (size_t frame = 100; frame < 305; ++frame) {
    writeShot(walls, frame,
              wallShot(frame < 265 ? 1000 : 0, shiftedBy({0, static_cast<double>(frame), 0})));
    const std::string name = concat(walls.filename(), "/frame-000", frame);
    if (frame < 225) {
      scratch.write(name + ".depth.png", "");
    } else if (frame < 265) {
      scratch.write(name + ".pose.txt", concat(lost_pose, lost_pose, lost_pose, lost_pose));
    }
  }
  const Outcome outcome = fuse("--skip-bad-frames");
  EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 3) << outcome.err;
  EXPECT_TRUE(mentions(outcome.err, {"frame-000100", "and 124 similar warnings", "frame-000225",
                                     "frame-000265", "and 39 similar warnings"}));
  EXPECT_EQ(outcome.json().at("warnings").size(), 205U);
}

TEST_F(CommandLine, APictureOverTheBudgetIsRefusedWithABudgetThatWorks) {
  if (platform::residentMemoryBytes() == 0) GTEST_SKIP() << "this system hides what is resident";
  ASSERT_EQ(fuse("--volume", volume).status, 0);
  const auto advised_mb = [&](const auto&... words) {
    const Outcome outcome =
        run("render", volume, "-o", scratch / "view.png", "--memory", "64M", words...);
    EXPECT_EQ(outcome.status, 3);
    const std::string cue = "Allow it --memory ";
    return std::stoi(outcome.err.substr(outcome.err.find(cue) + cue.size()));
  };
  // Four rays of 8 bytes for each of 8192 x 6144 pixels, and 4 bytes for a pixel of the slice.
  EXPECT_GT(advised_mb("--width", "8192"), 1536);
  EXPECT_GT(advised_mb("--width", "8192", "--slice", "z=1"), 128);
  EXPECT_FALSE(fs::exists(scratch / "view.png"));
  // The camera faces away, so that its rays cost little time.
  const auto budget = concat(advised_mb("--width", "1600"), "M");
  const Outcome outcome = run("render", volume, "-o", scratch / "view.png", "--memory", budget,
                              "--width", "1600", "--eye", "0,0,0", "--target", "0,0,-1");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST_F(CommandLine, CudaWithoutAGpuIsAnError) {
  const Outcome outcome = fuse("--backend", "cuda");
  if (cuda::whyUnusable().empty()) {
    EXPECT_EQ(outcome.json().at("backend").get<std::string>(), "cuda");
  } else {
    EXPECT_EQ(outcome.status, 3);
    EXPECT_TRUE(mentions(outcome.err, {"cannot use CUDA", "--backend cpu"}));
  }
}

TEST_F(CommandLine, ConfigFilesFillInWhatTheCommandLineLeavesOpen) {
  const std::string expected = fuse("--frames", "1:", "--intrinsics", "60,60,31,23").digest();
  const Path config =
      scratch.write("c.yaml", "voxel: 0.5\r\nframes: '1:'\r\nintrinsics: [60, 60, 31, 23]\r\n");
  EXPECT_EQ(fuse("--config", config).digest(), expected);
  scratch.write(toText(walls.filename()) + "/k.txt", "60 60 31 23");
  scratch.write(toText(walls.filename()) + "/tsdf_fuse.yaml", "intrinsics: k.txt\nframes: 1:3\n");
  EXPECT_EQ(fuse().digest(), expected);
  EXPECT_TRUE(refused(fuse("--config", scratch.write("c.yaml", "\nvoxel_size: 1")),
                      {"c.yaml, line 2", "'voxel'?"}));
  EXPECT_TRUE(refused(fuse("--config", scratch.write("c.yaml", "carve: 1\ncarve: 0")), {"twice"}));
  EXPECT_TRUE(refused(fuse("--config", scratch.write("c.yaml", "carve: [")), {"not valid YAML"}));
}

TEST_F(CommandLine, NumberedPosesAndNamedIntrinsicsAreFollowed) {
  const std::string expected = fuse("--intrinsics", "60,60,31,23").digest();
  fs::remove(walls / "camera-intrinsics.txt");
  scratch.write(toText(walls.filename()) + "/calibration.txt", "60 60 31 23");
  // With the heading that Open3D writes, which has no line end.
  const Path poses = scratch.write(
      "p.txt",
      "# TUM trajectory, format: <t> <x> <y> <z> <qx> <qy> <qz> <qw>2 0.2 0 0 0 0 0 1\n"
      "0 0 0 0 0 0 0 1\n1 0.1 0 0 0 0 0 1\n3 9 0 0 0 0 0 1\n");
  EXPECT_EQ(fuse("--poses", poses).digest(), expected);
}

TEST_F(CommandLine, ADefaultRangeThatDropsMostReadingsDrawsAWarning) {
  Shot far = wallShot(5000);
  paint(far, 0, 0, 64, 8, 3000);
  for (const size_t frame : {0, 1, 2}) writeShot(walls, frame, far);
  EXPECT_TRUE(mentions(fuse().err, {"median depth is 5 m", "--depth-scale"}));
}

TEST_F(CommandLine, EveryPresetIsValid) {
  int presets = 0;
  for (const auto& preset : fs::directory_iterator(sourcePath("config"))) {
    const Outcome outcome = run(sourcePath("data/room"), "--voxel", 0.05, "--max-depth", 4,
                                "--config", preset.path(), "-o", scratch / "a.glb");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    ++presets;
  }
  EXPECT_GT(presets, 0);
}

TEST_F(CommandLine, DemoFusesItsOwnDatasetAndReplacesOnlyThat) {
  for (const char* views : {"5", "3"}) {
    const Outcome outcome = run("demo", scratch / "demo", "--views", views, "--width", "80",
                                "--voxel", "0.04", "--json");
    EXPECT_EQ(toText(outcome.number("frames_fused")), views);
    EXPECT_TRUE(fs::exists(outcome.json().at("mesh").get<std::string>()));
  }
  scratch.write("mine/room/photo.jpg", "mine");
  EXPECT_TRUE(refused(run("demo", scratch / "mine"), {"did not write"}));
}

TEST(Specks, AdviceSuitsTheVolumeAndNamesNoOptionInUse) {
  VolumeHeader header{kWallSettings, false, {}};
  const auto advice = [&](const std::string& in_use = "voxel") {
    GivenOptions options;
    options.add(in_use);
    std::vector<std::string> cures;
    for (const Message& cure : curesForSpecks(header, options)) cures.push_back(cure.text(asFlag));
    return join(cures, "; ");
  };
  header.settings.weighting = Weighting::kSensor;
  EXPECT_EQ(advice(), "pass --min-component 100; fuse with --carve");
  EXPECT_EQ(advice("min-component"), "fuse with --carve");
  EXPECT_EQ(advice("resume"), "pass --min-component 100");
  header.carved = true;
  EXPECT_EQ(advice("min-component"), "");
}

TEST(ExitStatus, ABugIsNotAShortageOfMemory) {
  Command command = fuseCommand();
  command.prepare = []() -> Invocation { throw std::out_of_range("index"); };
  std::ostringstream text;
  Console console(text, text, false);
  EXPECT_EQ(runCommand("tsdf_fuse", command, {"path"}, console), 4);
  EXPECT_TRUE(mentions(text.str(), {"a bug in tsdf_fuse", "index"}));
  command.prepare = []() -> Invocation { throw std::bad_alloc(); };
  EXPECT_EQ(runCommand("tsdf_fuse", command, {"path"}, console), 3);
}

TEST(Help, LeadsWithExamples) {
  for (const Outcome& outcome : {run("--help"), run("mesh", "-h"), run("compare", "--help")}) {
    EXPECT_EQ(outcome.status, 0);
    EXPECT_TRUE(outcome.out.starts_with("Examples:\n  tsdf_fuse "));
  }
}

TEST(Help, FitsTwoScreensAndHelpAllHasTheRest) {
  for (const std::string command :
       {"--json", "mesh", "render", "evaluate", "info", "test", "compare"})
    EXPECT_LE(std::ranges::count(run(command, "--help").out, '\n'), 60) << command;
  EXPECT_FALSE(mentions(run("--help").out, {"--color-extrinsic"}));
  EXPECT_TRUE(mentions(run("--help-all").out, {"--color-extrinsic", "--checkpoint", "--texel"}));
}

TEST(Progress, IsABarOnATerminalAndNothingElsewhere) {
  for (const bool is_terminal : {true, false}) {
    std::ostringstream text;
    Console(text, text, is_terminal).show({"fusing", 1, 2, 65.5, 9.2});
    EXPECT_EQ(
        static_cast<bool>(mentions(text.str(), {"fusing [###", "1 of 2, 1:05, about 0:10 left"})),
        is_terminal);
  }
}

TEST(FrameSlice, ChoosesAsPythonDoes) {
  for (const auto& [text, expected] :
       std::vector<std::pair<std::string, std::vector<size_t>>>{{":", {0, 1, 2, 3, 4}},
                                                                {"1:3", {1, 2}},
                                                                {"::2", {0, 2, 4}},
                                                                {"-2:", {3, 4}},
                                                                {":-3", {0, 1}},
                                                                {"::-2", {4, 2, 0}},
                                                                {"3:0:-1", {3, 2, 1}},
                                                                {"-9:9:4", {0, 4}},
                                                                {"9:-9:-4", {4, 0}},
                                                                {"3:1", {}},
                                                                {"2", {2}},
                                                                {"-1", {4}}}) {
    FuseOptions options;
    tableOf(options).set("frames", {text});
    EXPECT_EQ(indicesOf(options.frames, 5), expected) << text;
  }
}

}  // namespace
}  // namespace tsdf
