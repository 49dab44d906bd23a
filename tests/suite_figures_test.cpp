// Suites that bound figures, and say whether a result is better or worse.

#include "io/mesh/mesh_writer.h"
#include "pipeline/demo/room.h"
#include "support/program.h"
#include "support/recordings.h"

namespace tsdf {
namespace {

class SuiteFigures : public testing::Test {
 protected:
  SuiteFigures() {
    writeShots(scratch / "room", shots);
    (void)writeMesh(scratch / "truth.ply", furnishedRoom().surface(), {false, 1});
  }

  /// Runs a suite whose one case has those lines.
  template <typename... Words>
  Outcome test(const std::string& lines, const Words&... words) {
    scratch.write(
        "suite.yaml",
        "options: {voxel: 0.05, samples: 5000}\ncases:\n  room:\n    dataset: room\n    " + lines +
            "\n");
    return run("test", scratch / "suite.yaml", words...);
  }

  static Json caseOf(const Outcome& outcome) { return outcome.json().at("cases").at(0); }
  static Json figureOf(const Outcome& outcome, const std::string& name) {
    return caseOf(outcome).at("figures").at(name);
  }

  /// Bounds a figure at a twentieth over what it is now.
  std::string boundFor(const std::string& lines, const std::string& name) {
    const Outcome now = test(lines + "\n    expect: {frames_lost: 0}", "--json");
    return concat(lines, "\n    expect: {", name,
                  ": {max: ", 1.05 * figureOf(now, name).at("value").get<double>(), "}}");
  }

  void movePose(size_t frame, double shift_m) {
    shots[frame].world_from_camera.translation_m.z += shift_m;
    writeShot(scratch / "room", frame, shots[frame]);
  }

  Scratch scratch;
  std::vector<Shot> shots = walkInRoom(8);
};

TEST_F(SuiteFigures, AMovedPoseFailsAndIsNamed) {
  const std::string lines =
      boundFor("truth: truth.ply", "accuracy.mean") + "\n    reference: a.digest";
  ASSERT_EQ(test(lines, "--accept").status, 0);
  EXPECT_EQ(caseOf(test(lines, "--json")).at("trend"), "same");

  movePose(3, 0.1);
  const Outcome moved = test(lines, "--report", scratch / "r.html", "--junit", scratch / "r.xml");
  EXPECT_EQ(moved.status, 1);
  const std::string page = contentOf(scratch / "r.html");
  for (const std::string& text : {moved.out, page, contentOf(scratch / "r.xml")}) {
    EXPECT_TRUE(mentions(text, {"accuracy.mean is ", "must be at most",
                                "frame-000003: pose moved 100 mm", "`expect`", "worse"}));
  }
  EXPECT_TRUE(mentions(moved.out, {"worse: accuracy.mean 0.0", " → 0.0"}));
  EXPECT_TRUE(mentions(page, {"<th>before</th><th>after</th>", "data:image/jpeg"}));

  const std::string accepted = contentOf(scratch / "a.digest");
  EXPECT_TRUE(mentions(test(lines, "--accept").out, {"FAILED", "not accepted"}));
  EXPECT_EQ(contentOf(scratch / "a.digest"), accepted);
}

TEST_F(SuiteFigures, AWorseRuleFailsAndABetterOneSaysSo) {
  const std::string lines = "truth: truth.ply\n    reference: a.digest";
  const std::string textbook = "\n    options: {weighting: constant}";
  ASSERT_EQ(test(lines, "--accept").status, 0);
  const Outcome worse = test(boundFor(lines, "accuracy.mean") + textbook, "--json");
  EXPECT_EQ(worse.status, 1);
  const Json accuracy = figureOf(worse, "accuracy.mean");
  EXPECT_EQ(accuracy.at("trend"), "worse");
  EXPECT_EQ(accuracy.at("passed"), false);
  EXPECT_GT(accuracy.at("value"), accuracy.at("before"));
  EXPECT_TRUE(mentions(caseOf(worse).at("causes").dump(), {"weighting sensor → constant"}));

  EXPECT_TRUE(
      mentions(test(lines + textbook, "--accept").out, {"accepted", "worse: accuracy.mean"}));
  EXPECT_TRUE(mentions(test(lines).out, {"FAILED", "better: accuracy.mean", "--accept"}));
}

TEST_F(SuiteFigures, AWiderThresholdIsNoGain) {
  const std::string lines = "hold-out: 4\n    reference: a.digest";
  ASSERT_EQ(test(lines, "--accept").status, 0);
  const Outcome wider = test(lines + "\n    options: {threshold: 0.1}", "--json");
  const Json within = figureOf(wider, "held_out.within");
  EXPECT_GT(within.at("value"), within.at("before"));
  EXPECT_EQ(caseOf(wider).at("trend"), "changed");
}

TEST_F(SuiteFigures, OtherHeldOutFramesAreNoGain) {
  const auto lines = [](const char* frames) {
    return concat("hold-out: 4\n    reference: a.digest\n    options: {threshold: 0.02, frames: '",
                  frames, "'}");
  };
  // Each choice holds out one frame.
  ASSERT_EQ(test(lines(":6"), "--accept").status, 0);
  EXPECT_EQ(caseOf(test(lines(":6"), "--json")).at("trend"), "same");
  EXPECT_EQ(figureOf(test(lines("4:"), "--json"), "held_out.within").at("trend"), "changed");
  EXPECT_EQ(figureOf(test(lines("2:4"), "--json"), "held_out.within").at("trend"), "worse");
}

TEST_F(SuiteFigures, FramesThatAreNotFusedStillCountForCompleteness) {
  const std::string lines = "truth: truth.ply\n    reference: a.digest";
  const Outcome all = test(lines, "--accept", "--json");
  const Outcome few = test(lines + "\n    options: {frames: ':1'}", "--json");
  const auto value = [](const Outcome& outcome, const char* name) {
    return figureOf(outcome, name).at("value").get<double>();
  };
  EXPECT_EQ(value(few, "reference_seen"), value(all, "reference_seen"));
  EXPECT_LT(value(few, "recall"), 0.9 * value(all, "recall"));
  EXPECT_EQ(figureOf(few, "completeness.mean").at("trend"), "worse");

  // With no poses given, the frames look from those that were found.
  for (size_t frame = 0; frame < shots.size(); ++frame)
    ASSERT_TRUE(std::filesystem::remove(scratch / concat("room/frame-00000", frame, ".pose.txt")));
  run(scratch / "room", "--track", "--voxel", 0.05, "-o", scratch / "truth.ply");
  const Outcome tracked = test(lines + "\n    options: {track: true, threshold: 0.1}", "--json");
  EXPECT_GT(value(tracked, "reference_seen"), 0.8);
}

TEST_F(SuiteFigures, APresetOrAPlacementMakesAModel) {
  ASSERT_EQ(test("reference: a.digest", "--accept").status, 0);
  for (const char* options : {"{preset: model, refine: false}", "{up: y}"}) {
    const Outcome outcome = test(concat("reference: a.digest\n    options: ", options), "--json");
    EXPECT_EQ(outcome.status, 0) << options;
    EXPECT_GT(figureOf(outcome, "triangles").at("value"), 0) << options;
  }
}

TEST_F(SuiteFigures, APresetPassesOnItsVolumeEvenIfThatGivesNoModel) {
  run(scratch / "room", "--voxel", 0.5, "--frames", ":1", "--volume", scratch / "a.tsdf");
  const Outcome outcome = test(
      "reference: a.tsdf\n    options: {preset: model, refine: false, voxel: 0.5, frames: ':1'}");
  EXPECT_EQ(outcome.status, 0) << outcome.out;
  EXPECT_TRUE(mentions(outcome.err, {"the preset's model has no figures"}));
}

TEST_F(SuiteFigures, AnotherGridGetsOneAdviceOnLimits) {
  ASSERT_EQ(test("reference: a.tsdf", "--accept").status, 0);
  const std::string out = test("reference: a.tsdf\n    options: {voxel: 0.1}").out;
  EXPECT_TRUE(mentions(out, {"the grids differ", "`tolerance`"}));
  EXPECT_EQ(out.find("`tolerance`"), out.rfind("`tolerance`"));
}

TEST_F(SuiteFigures, LostFramesFailAndAreListed) {
  const std::string lines =
      "options: {track: true}\n    expect: {frames_lost: {max: 0}, path_error: {max: 0.02}}";
  EXPECT_TRUE(mentions(test(lines).out, {"ok ", "frames_lost 0; path_error 0.0"}));
  paint(shots[5], 0, 0, kHandCamera.width, kHandCamera.height, 0);
  movePose(5, 0);
  const Outcome lost = test(lines, "--report", scratch / "r.html");
  EXPECT_EQ(lost.status, 1);
  EXPECT_TRUE(
      mentions(lost.out, {"frames_lost is 1, and must be at most 0", "line 6", "1 warning"}));
  const std::string warning = "tracking lost 1 of 8 frames, which are not fused: 5";
  EXPECT_TRUE(mentions(lost.err, {"warning: room: ", warning}));
  EXPECT_TRUE(mentions(contentOf(scratch / "r.html"), {warning}));
}

TEST_F(SuiteFigures, WarningsShowOnAcceptingAndNameKeysOfTheSuite) {
  const std::string lines = "options: {weighting: constant, noise: 0.001}\n    reference: a.digest";
  const std::string warning = "`noise` does nothing with `weighting: constant`";
  const Outcome accepted = test(lines, "--accept", "--json", "--report", scratch / "r.html");
  EXPECT_EQ(accepted.status, 0);
  EXPECT_EQ(caseOf(accepted).at("warnings"), Json({warning}));
  EXPECT_EQ(accepted.json().at("warnings"), Json({"room: " + warning}));
  EXPECT_TRUE(mentions(accepted.err, {warning}));
  EXPECT_TRUE(mentions(contentOf(scratch / "r.html"), {warning}));
  EXPECT_EQ(test(lines + "\n    expect: {warnings: 0}").status, 1);
}

TEST_F(SuiteFigures, AreThoseOfTheCommands) {
  const Outcome command = run(scratch / "room", "--voxel", 0.05, "--hold-out", 4, "--preset",
                              "model", "--texel", 0.05, "-o", scratch / "model.glb", "--json");
  const Outcome suite =
      test("hold-out: 4\n    options: {preset: model, texel: 0.05}\n    expect: {closed: false}",
           "--json");
  EXPECT_EQ(suite.status, 0);
  const Json figures = caseOf(suite).at("figures");
  const Json flat = command.json().flatten();
  for (const auto& item : flat.items()) {
    std::string name = item.key().substr(1);
    std::ranges::replace(name, '/', '.');
    if (!item.value().is_number() || name.starts_with("seconds") || name.starts_with("peak"))
      continue;
    EXPECT_EQ(figures.at(name).at("value"), item.value()) << name;
  }
  // The model was turned upright and centred, which must not count against it.
  EXPECT_GT(figures.at("held_out.within").at("value"), 0.5);

  run(scratch / "room", "--voxel", 0.05, "-o", scratch / "m.ply");
  const Outcome scored = run("evaluate", scratch / "m.ply", "--reference", scratch / "truth.ply",
                             "--visible-from", scratch / "room", "--samples", 5000, "--json");
  EXPECT_NEAR(
      figureOf(test("truth: truth.ply\n    expect: {f_score: {min: 0.5}}", "--json"), "chamfer")
          .at("value")
          .get<double>(),
      scored.number("chamfer"), 1e-4);
}

TEST_F(SuiteFigures, AnAlignedModelIsScoredWhereItsFramesLooked) {
  const std::string lines = "truth: truth.ply\n    expect: {recall: {min: 0.8}}";
  const double seen = figureOf(test(lines, "--json"), "reference_seen").at("value");
  for (size_t frame = 0; frame < shots.size(); ++frame) movePose(frame, 0.08);
  const Outcome raised = test(lines + "\n    options: {align: rigid}", "--json");
  EXPECT_EQ(raised.status, 0) << raised.out;
  EXPECT_NEAR(figureOf(raised, "reference_seen").at("value").get<double>(), seen, 0.1 * seen);
}

TEST_F(SuiteFigures, ReferencesWithNoFiguresKeepWorking) {
  const std::string lines = "truth: truth.ply\n    reference: a.tsdf";
  const std::string textbook = "\n    options: {weighting: constant}";
  run(scratch / "room", "--voxel", 0.05, "--weighting", "constant", "--volume", scratch / "a.tsdf");
  EXPECT_EQ(caseOf(test(lines + textbook, "--json")).at("trend"), "unknown");
  // The stored volume is scored in their place.
  const Json measured = figureOf(test(lines, "--json"), "accuracy.mean");
  EXPECT_EQ(measured.at("trend"), "better");

  const auto written = std::filesystem::last_write_time(scratch / "a.tsdf");
  EXPECT_TRUE(mentions(test(lines + textbook, "--accept").out, {"equal; kept the figures"}));
  EXPECT_EQ(std::filesystem::last_write_time(scratch / "a.tsdf"), written);
  EXPECT_EQ(figureOf(test(lines, "--json"), "accuracy.mean").at("before"), measured.at("before"));
  EXPECT_EQ(caseOf(test(lines + textbook, "--accept", "--json")).at("outcome"), "ok");

  run(scratch / "room", "--voxel", 0.05, "--volume", scratch / "a.tsdf");
  EXPECT_TRUE(mentions(test(lines).err, {"a.tsdf.figures is of another volume"}));
}

TEST_F(SuiteFigures, AFigureThatIsNotThereListsTheNearOnes) {
  const auto error_for = [&](const std::string& lines) {
    const Outcome outcome = test(lines);
    EXPECT_EQ(outcome.status, kBadInput);
    return outcome.out;
  };
  EXPECT_TRUE(mentions(error_for("expect: {frames_lots: 0}"),
                       {"line 5", "'frames_lots'", "mean frames_lost"}));
  EXPECT_TRUE(mentions(error_for("truth: truth.ply\n    expect: {accuracy: {max: 1}}"),
                       {"accuracy.mean", "accuracy.p95"}));
  EXPECT_TRUE(mentions(error_for("expect: {accuracy.p95: {max: 1}}"),
                       {"needs the true surface, as `truth`"}));
  EXPECT_TRUE(mentions(error_for("expect: {path_error: {max: 1}}"), {"`track: true`"}));
  EXPECT_TRUE(
      mentions(test("expect: {enclosed_volume: {max: 1}}").out, {"FAILED", "has no value"}));
}

TEST_F(SuiteFigures, BoundsThatCannotMeanAnythingAreRefused) {
  for (const auto& [lines, fault] : std::initializer_list<std::pair<const char*, const char*>>{
           {"truth: truth.ply", "cannot fail"},
           {"expect: {area: {max: 2 mm}}", "no unit"},
           {"expect: {area: {max: nan}}", "not a number"},
           {"expect: {area: {most: 2}}", "min, max"},
           {"expect: {held_out.within: {min: 80}}", "share from 0 to 1"},
           {"expect: {recall: 80}", "share from 0 to 1"},
           {"expect: {accuracy: {mean: {max: 1}}}", "'accuracy.mean'"},
           {"expect: {area: }", "no bounds"},
           {"expect: {area: {min: 2, max: 1}}", "nothing can pass"},
           {"expect: {area: 1, area: 2}", "twice"},
           {"expect: {area: 1}\n    limits: {tolerance: 1}", "`reference`"},
           {"expect: {area: 1}\n    hold-out: 1", "from 2 to"},
           {"expect: {area: 1}\n    hold-out: 2\n    against: room", "Keep one"},
           {"expect: {area: 1}\n    format: ../ply", "glb"},
           {"expect: {area: 1}\n    options: {output: a.ply}", "cannot be set here"}})
    EXPECT_TRUE(refused(test(lines), {"line", fault})) << lines;
}

TEST_F(SuiteFigures, TheDataMayLieElsewhereAndNothingIsLeftBehind) {
  const Path suite = scratch.write(
      "suites/s.yaml",
      "expect: {triangles: {min: 1e9}, frames_fused: 8}\n"
      "cases:\n  a: {dataset: room, map: true, format: obj, options: {voxel: 0.1},\n"
      "      expect: {triangles: {min: 1}, free_cells: {min: 1}, mesh_files.0.bytes: {min: 1}}}");
  std::filesystem::create_directory(scratch / "work");
  const Outcome outcome =
      run("test", suite, "--data", scratch.path(), "--scratch", scratch / "work");
  EXPECT_EQ(outcome.status, 0) << outcome.out;
  EXPECT_TRUE(mentions(outcome.out, {"frames_fused 8"}));
  EXPECT_TRUE(std::filesystem::is_empty(scratch / "work"));
}

TEST_F(SuiteFigures, ComeToCppAsValues) {
  const std::string lines =
      "hold-out: 4\n    reference: a.digest\n    expect: {held_out.floaters: {max: 0.02}}";
  ASSERT_EQ(test(lines, "--accept").status, 0);
  movePose(2, 0.4);
  const SuiteResult result = runSuite(scratch / "suite.yaml");
  EXPECT_EQ(result.status, RunStatus::kDifferent);
  const CaseResult& room = result.cases.at(0);
  EXPECT_EQ(room.causes.back().substr(0, 25), "frame-000002: pose moved ");
  EXPECT_TRUE(mentions(room.text, {"held_out.floaters is ", "worse: "}));
  const auto floaters = std::ranges::find(room.figures, "held_out.floaters", &CaseFigure::name);
  ASSERT_NE(floaters, room.figures.end());
  EXPECT_EQ(floaters->trend, Trend::kWorse);
  EXPECT_LT(floaters->before, floaters->max);
  EXPECT_GT(floaters->value, floaters->max);
}

}  // namespace
}  // namespace tsdf
