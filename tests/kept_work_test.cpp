// A signal or a late failure keeps the work that was done, and the advice finishes it.

#include <set>

#include "base/parallel.h"
#include "base/stopping.h"
#include "pipeline/demo/room.h"
#include "support/interrupting.h"
#include "support/recordings.h"
#include "support/scenes.h"

namespace tsdf {
namespace {

namespace fs = std::filesystem;

class KeptWork : public testing::Test {
 protected:
  /// A batch has 32 frames.
  void SetUp() override { writeShots(room, walkInRoom(40)); }

  template <typename... Words>
  std::vector<std::string> command(const Words&... words) const {
    return {toText(room), "--voxel", "0.05", "--backend", "cpu", "--json", toText(words)...};
  }

  [[nodiscard]] std::set<std::string> written() const {
    std::set<std::string> names;
    for (const auto& entry : fs::directory_iterator(out))
      names.insert(toText(entry.path().filename()));
    return names;
  }

  static std::pair<Json, Json> digestsIn(const Outcome& outcome) {
    return {outcome.json().at("digest"), outcome.json().at("color_digest")};
  }

  Scratch scratch;
  Path room = scratch / "the user's room";
  Path out = (scratch / "out/.").parent_path();
  Path volume = out / "a.tsdf";
};

using FileNames = std::set<std::string>;

TEST_F(KeptWork, APartNeverReplacesAFinishedVolume) {
  ASSERT_EQ(runWords(command("--volume", volume)).status, 0);
  const std::string whole = contentOf(volume);
  for (const char* part : {"a.part.tsdf", "a.part-2.tsdf"}) {
    const Outcome stopped = runUntil("fusing", sendSignal, command("--volume", volume));
    EXPECT_EQ(stopped.status, kInterrupted);
    EXPECT_TRUE(mentions(stopped.err, {"32 of 40", concat(out / part, " holds them")}));
    EXPECT_TRUE(contentOf(volume) == whole);
    followAdvice(stopped);
    EXPECT_TRUE(contentOf(volume) == whole);
  }
}

TEST_F(KeptWork, APartTakesAFreeNameOrThatOfTheVolumeThatItExtends) {
  const Outcome stopped =
      runUntil("fusing", sendSignal, command("--volume", volume, "--frames", "1:-2"));
  EXPECT_TRUE(mentions(stopped.err, {"32 of 37", "--frames 33:-2"}));
  runUntil("fusing", sendSignal, command("--volume", volume, "--resume", volume));
  EXPECT_EQ(run("info", volume, "--json").number("frames_fused"), 64);
  EXPECT_EQ(written(), FileNames{"a.tsdf"});
}

TEST_F(KeptWork, TheAdviceGivesTheWholeRunsVolume) {
  const Path config = scratch.write("options.yaml", "track: true\nsave-poses: out/path.tum\n");
  const Path other = scratch / "other";
  writeShots(other, listOf(wallShot(1000), wallShot(5000)));
  scratch.write("other/tsdf_fuse.yaml", "max-depth: 6\n");
  const std::vector<std::vector<std::string>> variants = {
      {"--frames", "::-1"},
      {"--track"},
      {"--config", toText(config)},
      {"--track", "--refine", "--save-poses", toText(out / "path.txt")},
      {"--preset", "model", "--texture=false", "--drop-edges"},
      {"--free-space", "--time-offset", "-0.5", toText(other)}};
  for (const std::vector<std::string>& variant : variants) {
    SCOPED_TRACE(join(variant, " "));
    std::vector<std::string> words = command("-o", out / "a.ply");
    words.insert(words.end(), variant.begin(), variant.end());
    const Outcome whole = runWords(words);
    const std::string mesh = contentOf(out / "a.ply");
    fs::remove(out / "a.ply");

    const Outcome stopped = runUntil("fusing", sendSignal, words);
    EXPECT_EQ(digestsIn(followAdvice(stopped).back()), digestsIn(whole));
    EXPECT_TRUE(contentOf(out / "a.ply") == mesh);
  }
}

TEST_F(KeptWork, TheAdviceGivesTheWholeRunsTexture) {
  scratch.write("the user's room/tsdf_fuse.yaml", "track: true\n");
  const std::vector<std::string> words =
      command("--texture", "--triangles", 999, "-o", out / "a.glb");
  ASSERT_EQ(runWords(words).status, 0);
  const std::string whole = contentOf(out / "a.glb");
  for (const char* stage : {"fusing", "ranking photos"}) {
    fs::remove(out / "a.glb");
    followAdvice(runUntil(stage, sendSignal, words));
    EXPECT_TRUE(contentOf(out / "a.glb") == whole) << stage;
  }
}

TEST_F(KeptWork, TheAdviceTexturesFromEveryDataset) {
  const Path other = scratch / "other";
  writeShots(other, shotsOf(furnishedRoom(), {stepInRoom(55), stepInRoom(65)}));
  const std::vector<std::string> words =
      command(other, "--texture", "--triangles", 999, "-o", out / "a.glb");
  ASSERT_EQ(runWords(words).status, 0);
  const std::string whole = contentOf(out / "a.glb");
  fs::remove(out / "a.glb");
  followAdvice(runUntil("fusing", sendSignal, words));
  EXPECT_TRUE(contentOf(out / "a.glb") == whole);
}

TEST_F(KeptWork, ATextureThatFailsCostsOnlyTheFilesThatHoldIt) {
  const Outcome outcome =
      runWords(command("--track", "--texture", "--texel", 0.00001, "-o", out / "a.ply", "-o",
                       out / "a.glb", "--preview", out / "a.png"));
  EXPECT_EQ(outcome.status, kOutOfResources);
  EXPECT_TRUE(mentions(outcome.err, {"a.kept.tsdf holds", "a.kept.poses holds", "--texel"}));
  EXPECT_EQ(written(), (FileNames{"a.ply", "a.png", "a.kept.tsdf", "a.kept.poses"}));

  const Outcome again = runWords(command("--poses", out / "a.kept.poses", "-o", out / "b.ply"));
  EXPECT_EQ(run("info", out / "a.kept.tsdf", "--json").digest(), again.digest());
  EXPECT_TRUE(contentOf(out / "a.ply") == contentOf(out / "b.ply"));
}

TEST_F(KeptWork, ASignalWhileTexturingKeepsTheSame) {
  const Outcome outcome =
      runUntil("ranking photos", sendSignal,
               command("--track", "--texture", "-o", out / "a.ply", "-o", out / "a.glb"));
  EXPECT_EQ(outcome.status, kInterrupted);
  EXPECT_EQ(written(), (FileNames{"a.ply", "a.kept.tsdf", "a.kept.poses"}));
}

TEST_F(KeptWork, ASignalWhileTrackingLeavesAnEarlierPath) {
  const std::vector<std::string> words =
      command("--track", "--save-poses", out / "path.txt", "--volume", volume);
  ASSERT_EQ(runWords(words).status, 0);
  const std::string whole = contentOf(out / "path.txt");
  EXPECT_TRUE(mentions(runUntil("aligning frames", sendSignal, words).err, {"--checkpoint"}));
  EXPECT_EQ(contentOf(out / "path.txt"), whole);
}

TEST_F(KeptWork, WhatIsKeptInADatasetsFolderIsNotTakenForItsData) {
  const std::vector<std::string> words = command("--track", "-o", room / "mesh.ply");
  const Outcome whole = runWords(words);
  EXPECT_EQ(runUntil("fusing", sendSignal, words).status, kInterrupted);
  EXPECT_EQ(runWords(words).json().at("path_error"), whole.json().at("path_error"));
}

TEST_F(KeptWork, ASignalDuringASuiteLeavesOnlyItsReport) {
  const std::string body = "{dataset: \"the user's room\", options: {voxel: 0.1}, reference: ";
  const Path suite = scratch.write(
      "suite.yaml", concat("cases:\n  a: ", body, "a.tsdf}\n  b: ", body, "b.tsdf}\n"));
  struct Terminal final : std::stringbuf {
    int sync() override {
      if (!str().empty()) sendSignal();
      return 0;
    }
  } terminal;
  std::ostream lines(&terminal);
  Console console(lines, lines, false);
  EXPECT_EQ(runProgram({"test", toText(suite), "--accept", "--scratch", toText(out), "--junit",
                        toText(out / "results.xml")},
                       console),
            kInterrupted);
  EXPECT_EQ(written(), FileNames{"results.xml"});
  EXPECT_TRUE(fs::exists(scratch / "a.tsdf"));
  EXPECT_FALSE(fs::exists(scratch / "b.tsdf"));
}

TEST(Stopping, ALoopEndsEarlyButNoLoopWithinItIsCutShort) {
  std::atomic<int> begun = 0;
  std::atomic<int> inner_steps = 0;
  const StopScope scope([&] { return begun > 10; });
  const auto step = [&](size_t /*i*/) {
    ++begun;
    parallelFor(100, [&](size_t /*j*/) { ++inner_steps; });
  };
  EXPECT_THROW(withThreads(1, [&] { parallelFor(1000, step); }), Interrupted);
  EXPECT_EQ(begun, 11);
  EXPECT_EQ(inner_steps, 1100);

  const StopScope shield;
  parallelFor(1000, step);
  EXPECT_EQ(begun, 1011);
}

}  // namespace
}  // namespace tsdf
