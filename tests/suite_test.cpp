// Why volumes differ, and suites of comparisons.

#include "analysis/causes.h"
#include "support/program.h"
#include "volume/store/volume_file.h"

namespace tsdf {
namespace {

using Causes = std::vector<std::string>;

class Suite : public testing::Test {
 protected:
  Suite() { std::filesystem::copy(sourcePath("data/room"), room); }

  Path fuse(const std::string& name, std::vector<std::string> words = {}) {
    words.insert(words.end(),
                 {toText(room), "--voxel", "0.06", "--volume", toText(scratch / name)});
    EXPECT_EQ(runWords(words).status, 0);
    return scratch / name;
  }

  Causes causesOf(const Path& a, const std::vector<std::string>& words = {}) {
    return run("compare", a, fuse("b.tsdf", words), "--json").json().at("causes").get<Causes>();
  }

  void movePoseBy10Mm() {
    std::istringstream in(contentOf(room / "frame-000003.pose.txt"));
    std::string text;
    double number = 0;
    for (int i = 0; in >> number; ++i)
      text += exactText(number + (i == 3 ? 0.01 : 0)) + (i % 4 == 3 ? "\n" : " ");
    scratch.write("room/frame-000003.pose.txt", text);
  }

  Path suiteOf(const std::string& cases) {
    return scratch.write("suite.yaml", "options: {voxel: 0.06}\ncases:\n" + cases);
  }

  Scratch scratch;
  Path room = scratch / "room";
};

TEST_F(Suite, CompareNamesEachCause) {
  const Path a = fuse("a.tsdf");
  EXPECT_EQ(causesOf(a), Causes{});
  EXPECT_EQ(causesOf(a, {"--max-depth", "2.5"}), Causes{"max-depth 4 → 2.5 in all frames"});
  EXPECT_EQ(causesOf(a, {"--weighting", "constant"}),
            (Causes{"weighting sensor → constant (sensor is the default from 0.3.0 on: renew the "
                    "reference, or state its weighting)"}));
  EXPECT_EQ(causesOf(a, {"--frames", ":7"}), (Causes{"7 frames equal", "frame-000007 only in A"}));
  EXPECT_EQ(causesOf(a, {"--no-color"}), Causes{"colour dropped in all frames"});
  EXPECT_EQ(causesOf(a, {"--drop-edges"}).back(), "drop-edges off → on");
  const Intrinsics camera = [&] {
    const auto [fx, fy, cx, cy] = VolumeFile(a).header().ledger.begin()->first.intrinsics;
    return Intrinsics{fx, fy, cx, cy};
  }();
  EXPECT_EQ(causesOf(a, {"--intrinsics",
                         concat("111,", exactText(camera.fy), ",", camera.cx, ",", camera.cy)}),
            Causes{concat("fx ", exactText(camera.fx), " → 111 in all frames")});
  EXPECT_TRUE(mentions(join(causesOf(a, {"--pose-scale", "1.01"}), ";"),
                       {"poses moved up to", "in all frames"}));

  movePoseBy10Mm();
  EXPECT_EQ(causesOf(a), (Causes{"7 frames equal", "frame-000003: pose moved 10 mm"}));
  EXPECT_EQ(run("compare", a, scratch / "b.tsdf", "--junit", scratch / "r.xml", "--diff",
                scratch / "d.png")
                .status,
            1);
  EXPECT_TRUE(mentions(contentOf(scratch / "r.xml"),
                       {"voxels changed. Why: 7 frames equal; frame-000003"}));
  EXPECT_TRUE(contentOf(scratch / "d.png").starts_with("\x89PNG"));
}

TEST_F(Suite, FramesWithNoNamesAreKnownByTheirPositions) {
  const Path old = sourcePath("data/references/room.tsdf");
  const Causes causes = causesOf(old, {"--frames", "1:"});
  ASSERT_EQ(causes.size(), 3U);
  EXPECT_TRUE(mentions(causes[1], {"the frame at (", ") only in A"}));
  EXPECT_EQ(causes[2], "version 0.1.0 → " + programVersion());
}

TEST_F(Suite, EqualInputsLeaveOnlyTheProgram) {
  const VolumeFile old(sourcePath("data/references/room.tsdf"));
  writeVolume(scratch / "a.tsdf", old.header(),
              *VolumeFile(fuse("part.tsdf", {"--frames", "1:"})).blocks());
  EXPECT_EQ(causesOf(scratch / "a.tsdf", {"--weighting", "constant"}),
            Causes{"same inputs and settings, so the program differs: version 0.1.0 → " +
                   programVersion()});
}

TEST_F(Suite, InfoListsTheFramesInOrder) {
  const Json frames =
      run("info", fuse("a.tsdf"), "--list-frames", "--json").json().at("frame_list");
  ASSERT_EQ(frames.size(), 8U);
  for (size_t i = 0; i < 8; ++i)
    EXPECT_EQ(frames[i].at("name").get<std::string>(), concat("frame-00000", i));
}

TEST_F(Suite, EachKindOfReferenceIsMadeHeldAndRenewed) {
  const std::string zeros(32, '0');
  const Path suite = suiteOf(
      "  volume: {dataset: room, reference: refs/a.tsdf}\n"
      "  <b>&: {dataset: room, reference: refs/a.digest}\n"
      "  bare: {dataset: [room], reference: " +
      zeros + "}  # stays\n");
  const Outcome missing = run("test", suite);
  EXPECT_EQ(missing.status, 1);
  EXPECT_TRUE(mentions(missing.out, {"there is no reference", "--accept", "0 of 3 cases passed"}));
  EXPECT_EQ(run("test", suite, "--accept", "volume").status, 0);
  EXPECT_FALSE(std::filesystem::exists(scratch / "refs/a.digest"));
  EXPECT_EQ(run("test", suite, "--accept").status, 0);
  EXPECT_TRUE(mentions(contentOf(suite),
                       {run("info", scratch / "refs/a.tsdf", "--json").digest() + "}  # stays"}));
  EXPECT_EQ(run("test", suite).status, 0);

  movePoseBy10Mm();
  const Outcome moved =
      run("test", suite, "--json", "--junit", scratch / "r.xml", "--report", scratch / "r.html");
  EXPECT_EQ(moved.status, 1);
  for (const size_t i : {0, 1})
    EXPECT_EQ(moved.json().at("cases").at(i).at("causes").get<Causes>(),
              (Causes{"7 frames equal", "frame-000003: pose moved 10 mm"}));
  EXPECT_TRUE(mentions(contentOf(scratch / "r.xml"),
                       {R"(tests="3" errors="0" failures="3")", "&#60;b&#62;&#38;"}));
  const std::string page = contentOf(scratch / "r.html");
  EXPECT_TRUE(mentions(page, {"pose moved 10 mm", "data:image/jpeg", ">reference<", ">result<",
                              ">difference: ", "&#60;b&#62;&#38;"}));
  EXPECT_EQ(page.find("<b>"), std::string::npos);
  EXPECT_EQ(run("test", suite, "--accept").status, 0);
  EXPECT_EQ(run("test", suite).status, 0);
}

TEST_F(Suite, LimitsApplyAndAnErrorEndsOnlyItsCase) {
  fuse("a.tsdf");
  fuse("b.tsdf");
  movePoseBy10Mm();
  const Outcome outcome =
      run("test", suiteOf("  lost: {dataset: nowhere, reference: b.tsdf}\n"
                          "  loose: {dataset: room, reference: a.tsdf, limits: {tolerance: 0.02, "
                          "max-over: 0.1, max-unmatched: 0.1}}\n"));
  EXPECT_EQ(outcome.status, 2);
  EXPECT_TRUE(
      mentions(outcome.out, {"ERROR", "nowhere", "within the limits", "1 of 2 cases passed"}));
}

TEST_F(Suite, AcceptingWritesOnlyWhatCanPassLater) {
  const Outcome outcome = run("test",
                              suiteOf("  blocked: {dataset: room, reference: suite.yaml/a.tsdf}\n"
                                      "  mistyped: {dataset: room, reference: a.json}\n"
                                      "  first: {dataset: room, reference: a.tsdf}\n"),
                              "--accept");
  EXPECT_TRUE(
      mentions(outcome.out, {"ERROR     blocked", "no kind of reference", "1 of 3 cases passed"}));
  EXPECT_FALSE(std::filesystem::exists(scratch / "a.json"));
  EXPECT_EQ(run("test", scratch / "suite.yaml", "first").status, 0);
}

/// The text with other line ends, as UTF-8 or, if it is all ASCII, as UTF-16.
std::string savedAs(std::string_view text, std::string_view line_end, std::string_view order_mark) {
  std::string bytes(order_mark);
  for (const char& letter : text) {
    for (const char saved : letter == '\n' ? line_end : std::string_view(&letter, 1)) {
      if (order_mark == "\xFE\xFF") bytes += '\0';
      bytes += saved;
      if (order_mark == "\xFF\xFE") bytes += '\0';
    }
  }
  return bytes;
}

TEST_F(Suite, AcceptingChangesOnlyTheNamedDigestInAnyStyle) {
  const std::string digest = run("info", fuse("a.tsdf"), "--json").digest();
  const std::string zeros(32, '0');
  // Each $ is a digest that stays, and the @ is that of the case b.
  for (const std::string_view cases :
       {"{a: {dataset: room, reference: $}, b: {dataset: room, reference: @}, "
        "c: {dataset: room, reference: $}}",
        "\n  a:\n    dataset: room\n    reference: $\n  b:\n    dataset: room\n    reference: @\n",
        "\n  b: {dataset: room, reference: &$ !!str  # was $\n    '@'}\n",
        "\n  b:\n    reference: >-\n      @\n    dataset: room\n"
        "  a: {dataset: room, reference: \"$\"}\n"}) {
    const auto text_with = [&](const std::string& own) {
      std::string text = "options: {voxel: 0.06}\ncases: ";
      for (const char letter : cases)
        text += letter == '$' ? zeros : letter == '@' ? own : std::string(1, letter);
      return text;
    };
    for (const auto& [line_end, order_mark] : {std::pair<const char*, const char*>{"\n", ""},
                                               {"\r", ""},
                                               {"\r\n", "\xEF\xBB\xBF# \xC3\xA9\xC2\xA0\r\n"},
                                               {"\r\n", "\xFF\xFE"},
                                               {"\n", "\xFE\xFF"}}) {
      const Path suite = scratch.write("s.yaml", savedAs(text_with(zeros), line_end, order_mark));
      EXPECT_EQ(run("test", suite, "--accept", "b").status, 0) << cases;
      EXPECT_EQ(contentOf(suite), savedAs(text_with(digest), line_end, order_mark));
    }
  }
}

TEST_F(Suite, ADigestThatIsSpelledWithAnEscapeIsLeftToTheUser) {
  const Path suite =
      suiteOf(concat("  b: {dataset: room, reference: \"\\x30", std::string(31, '0'),
                     "\"}\n  a: {dataset: room, reference: ", std::string(32, '0'), "}"));
  const std::string before = contentOf(suite);
  EXPECT_TRUE(mentions(run("test", suite, "--accept", "b").out, {"could not be replaced"}));
  EXPECT_EQ(contentOf(suite), before);
}

TEST_F(Suite, TwoCasesCannotShareAReference) {
  const std::string zeros(32, '0');
  std::filesystem::create_directory_symlink(room, scratch / "link");
  for (const std::string& cases :
       {concat(
            "  a: {dataset: room, reference: a.tsdf}\n  b: {dataset: room, reference: ./a.tsdf}"),
        concat("  a: {dataset: room, reference: room/a.digest}\n"
               "  b: {dataset: room, reference: link/a.digest}"),
        concat("  a: {dataset: room, reference: &r ", zeros,
               "}\n  b: {dataset: room, reference: *r}"),
        concat("  a: &case {dataset: room, reference: ", zeros, "}\n  b: *case")}) {
    EXPECT_TRUE(refused(run("test", suiteOf(cases), "--accept", "b"),
                        {"line 4", "'a' and 'b' share a reference"}));
  }
}

TEST_F(Suite, ItsSizeIsLimited) {
  const auto cases = [](int count) {
    std::string text;
    for (int i = 0; i < count; ++i)
      text += concat("  c", i, ": {dataset: room, reference: ", i, ".digest}\n");
    return text;
  };
  EXPECT_EQ(std::ranges::count(run("test", suiteOf(cases(10'000)), "--list").out, '\n'), 10'000);
  EXPECT_TRUE(refused(run("test", suiteOf(cases(10'001))), {"limit is 10,000", "Split"}));
  EXPECT_TRUE(refused(run("test", suiteOf(cases(40'000))), {"200,000 values", "Split"}));
  const std::string long_limit = "limits: {tolerance: 0." + std::string(100'000, '1') + "}";
  EXPECT_TRUE(refused(run("test", suiteOf(cases(100) + long_limit)), {"a copy for each case"}));
}

TEST_F(Suite, AFaultInTheFileIsNamedWithItsLine) {
  const auto fault = [&](const std::string& body) {
    return run("test", suiteOf("  a: {dataset: room, " + body + "}\n"));
  };
  EXPECT_TRUE(refused(fault("refrence: a.tsdf"), {"line 3", "refrence", "reference"}));
  EXPECT_TRUE(refused(fault("options: {}"), {"line 3", "no reference"}));
  EXPECT_TRUE(refused(fault("reference: a.tsdf, options: {voxl: 1}"), {"line 3", "'voxel'"}));
  EXPECT_TRUE(refused(fault("reference: a.digest, limits: {tolerance: 1}"), {"line 3", ".tsdf"}));
  EXPECT_TRUE(refused(fault("reference: a.tsdf}\n  a: {dataset: room, reference: b.tsdf"),
                      {"line 4", "already"}));
  EXPECT_TRUE(refused(run("test", suiteOf("  a: {dataset: room, reference: a.tsdf}\n"), "b"),
                      {"no case 'b'", "one of: a"}));
}

}  // namespace
}  // namespace tsdf
