// No output replaces an input or a file of another kind, and files that belong together change
// together.

#include "base/outputs.h"

#include <fstream>
#include <map>
#include <thread>

#include "base/file.h"
#include "base/parallel.h"
#include "base/random.h"
#include "support/program.h"
#include "support/recordings.h"
#include "support/scenes.h"

namespace tsdf {
namespace {

namespace fs = std::filesystem;

std::map<Path, std::string> filesIn(const Path& folder) {
  std::map<Path, std::string> files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files[entry.path()] = contentOf(entry.path());
  }
  return files;
}

class Outputs : public testing::Test {
 protected:
  void SetUp() override {
    writeShots(room, walkInRoom(4));
    ASSERT_EQ(fuse("--volume", volume).status, 0);
  }

  template <typename... Words>
  Outcome fuse(const Words&... words) const {
    return run(room, "--voxel", 0.08, "--backend", "cpu", words...);
  }

  /// Passes if the command is refused with those words, and changes no file.
  template <typename... Words>
  testing::AssertionResult harmless(const std::string& cause, const Words&... words) const {
    const auto before = filesIn(scratch.path());
    const Outcome outcome = run(words...);
    if (filesIn(scratch.path()) != before) return testing::AssertionFailure() << "a file changed";
    return refused(outcome, {cause});
  }

  Path suiteWith(const std::string& more) const {
    return scratch.write("suite.yaml", concat("options: {voxel: 0.08", more, "}\ncases:\n",
                                              "  a: {dataset: room, reference: a.digest}\n",
                                              "  b: {dataset: room, reference: room.tsdf}\n"));
  }

  Scratch scratch;
  Path room = scratch / "room";
  Path volume = scratch / "room.tsdf";
  Path mesh = scratch / "mesh.ply";
};

TEST_F(Outputs, AFileThatComesWithDataNamesNone) {
  scratch.write("notes.txt", "");
  EXPECT_TRUE(harmless("cannot name an output", "test", suiteWith(", save-poses: notes.txt")));
  scratch.write("room/tsdf_fuse.yaml", "save-poses: ../notes.txt\n");
  EXPECT_TRUE(harmless("cannot name an output", room, "-o", mesh));
  EXPECT_TRUE(harmless("cannot name an output", "mesh", volume, "--texture", "--photos", room, "-o",
                       scratch / "a.glb"));
  for (const char* key : {"output", "volume", "preview", "scratch", "config"}) {
    scratch.write("room/tsdf_fuse.yaml", concat(key, ": ../notes.txt\n"));
    EXPECT_TRUE(harmless("cannot be set here", room, "-o", mesh)) << key;
  }

  // The user's own config file may.
  fs::remove(room / "tsdf_fuse.yaml");
  const Path config = scratch.write("mine.yaml", "save-poses: notes.txt\n");
  EXPECT_EQ(fuse("--config", config, "-o", mesh).status, 0);
  EXPECT_NE(contentOf(scratch / "notes.txt"), "");
  EXPECT_EQ(run("info", room, "--config", config).status, 0);
}

TEST_F(Outputs, ALinkThatComesWithDataLeadsToNoOtherKindOfFile) {
  scratch.write("profile", "precious");
  fs::create_symlink("../profile", room / "mesh.ply");
  EXPECT_TRUE(harmless("leads to", room, "-o", room / "mesh.ply"));
  fs::create_symlink("profile", scratch / "a.digest");
  suiteWith("");
  const auto before = filesIn(scratch.path());
  EXPECT_EQ(run("test", scratch / "suite.yaml", "--accept", "a").status, 2);
  EXPECT_TRUE(filesIn(scratch.path()) == before);
}

TEST_F(Outputs, AFileOfAnotherKindStays) {
  const Path notes = scratch.write("notes.txt", "precious");
  for (const Path& file :
       {notes, volume, room / "frame-000001.pose.txt", room / "camera-intrinsics.txt"})
    EXPECT_TRUE(harmless("not a list of poses", room, "--track", "-o", mesh, "--save-poses", file));
  EXPECT_TRUE(harmless("not a volume", room, "--volume", notes));
  EXPECT_TRUE(harmless("not a volume", "merge", volume, "-o", notes));
  EXPECT_TRUE(harmless("not a JUnit report", "compare", volume, volume, "--junit", notes));
  EXPECT_TRUE(harmless("not a web page", "test", suiteWith(""), "--report", notes));

  const Path depth = room / "frame-000002.depth.png";
  EXPECT_TRUE(harmless("not a picture", "mesh", volume, "-o", mesh, "--preview", depth));
  EXPECT_TRUE(harmless("not a picture", "compare", volume, volume, "--diff", depth));
  EXPECT_TRUE(harmless("not a picture", "render", volume, "-o", depth));

  scratch.write("map.yaml", "voxel: 0.05\n");
  EXPECT_TRUE(harmless("not a map's description", "export", volume, "-o", scratch / "map.pgm"));
  const Path scan = scratch.write("000000.bin", std::string(160, '\1'));
  EXPECT_TRUE(harmless("not a grid", "export", volume, "-o", scan));
  const Path stack =
      scratch.write("depth.npz", concat("PK\3\4", std::string(26, ' '), "depth.npy"));
  EXPECT_TRUE(harmless("not a grid", "export", volume, "-o", stack));
}

TEST_F(Outputs, EveryKindReplacesItsOwn) {
  const auto at = [&](const char* name) { return scratch / concat("out/", name); };
  const Path suite = suiteWith("");
  for (int repeat = 0; repeat < 2; ++repeat) {
    for (const char* poses : {"poses", "poses.tum", "poses.kitti"}) {
      const Outcome outcome =
          fuse("--frames", "1:", "--save-poses", at(poses), "--volume", at("volume"), "--texture",
               "-o", at("a.obj"), "-o", at("a.ply"), "--preview", at("a.png"));
      EXPECT_EQ(outcome.status, 0) << outcome.err;
    }
    for (const char* name : {"a.npz", "a.bin", "a.vti", "a.pcd", "a.pgm"})
      EXPECT_EQ(run("export", volume, "-o", at(name)).status, 0) << name;
    EXPECT_EQ(run("export", volume, "--distance-field", "-o", at("b.npz")).status, 0);
    EXPECT_EQ(run("compare", volume, volume, "--diff", at("c.npz"), "--junit", at("c")).status, 0);
    EXPECT_EQ(run("test", suite, "--accept", "--junit", at("d"), "--report", at("e")).status, 0);
  }
  EXPECT_FALSE(fs::exists(at("a-2.mtl")));
}

TEST_F(Outputs, AnInputOfTheSameKindStays) {
  const std::string pose = "1 0 0 0 0 1 0 0 0 0 1 0 0 0 0 1\n";
  const Path own_pose = scratch.write("room/frame-000002.pose.txt", pose);
  EXPECT_TRUE(harmless("another purpose", room, "-o", mesh, "--save-poses", own_pose));
  const Path mount = scratch.write("mount.txt", pose);
  EXPECT_TRUE(
      harmless("another purpose", room, "-o", mesh, "--extrinsic", mount, "--save-poses", mount));
  EXPECT_TRUE(harmless("another purpose", room, "--no-color", "-o", mesh, "--preview",
                       room / "frame-000001.color.png"));

  const Path config = scratch.write("map.yaml", "# image: resolution:\nmin-weight: 1\n");
  EXPECT_TRUE(
      harmless("another purpose", "export", volume, "--config", config, "-o", scratch / "map.pgm"));
  // The case that has this reference is not even run.
  EXPECT_TRUE(harmless("room.tsdf", "test", suiteWith(""), "a", "--junit", volume));
}

TEST_F(Outputs, APageOfATextureIsAnOutputToo) {
  const Path model = scratch / "a.obj";
  for (const char* page : {"a-texture-1.jpg", "a-texture-12.jpg"})
    EXPECT_TRUE(
        harmless("another purpose", room, "--texture", "-o", model, "--preview", scratch / page));
  scratch.write("a-texture-2.jpg", "a photo");
  EXPECT_TRUE(harmless("not a page", room, "--texture", "-o", model));
  fs::remove(scratch / "a-texture-2.jpg");

  ASSERT_EQ(fuse("--texture", "-o", model).status, 0);
  EXPECT_TRUE(harmless("another purpose", "render", model, "-o", scratch / "a-texture-1.jpg"));
}

TEST_F(Outputs, AModelNeverTakesTheTextureOfAnother) {
  const auto picture_of = [&](const char* name) {
    EXPECT_EQ(run("render", scratch / name, "--width", 64, "-o", scratch / "view.png").status, 0);
    return contentOf(scratch / "view.png");
  };
  const Path materials = scratch.write("my_room.mtl", "newmtl oak\n");
  ASSERT_EQ(fuse("--texture", "-o", scratch / "my room.obj").status, 0);
  const std::string first = picture_of("my room.obj");
  ASSERT_EQ(fuse("--texture", "--frames", "3", "-o", scratch / "my_room.obj").status, 0);
  EXPECT_TRUE(picture_of("my room.obj") == first);

  fs::rename(scratch / "my room.obj", scratch / "old.obj");
  ASSERT_EQ(fuse("--texture", "--frames", "3", "-o", scratch / "my room.obj").status, 0);
  EXPECT_TRUE(picture_of("old.obj") == first);
  EXPECT_TRUE(picture_of("my room.obj") != first);
  EXPECT_EQ(contentOf(materials), "newmtl oak\n");
}

TEST_F(Outputs, FilesThatBelongTogetherAreAllReplacedOrNone) {
  const Path first = scratch.write("out/first", "old");
  const Path second = scratch / "out/second";
  const Path third = scratch / "out/third";
  const auto replace = [&](const std::function<void()>& meanwhile) {
    std::list<OutputFile> files;
    for (const Path& path : {first, second, third}) files.emplace_back(path).write("new");
    meanwhile();
    OutputFile::commitTogether(files);
  };
  // No file can take the place of a folder, so the last rename fails.
  EXPECT_TRUE(mentions(errorOf([&] { replace([&] { fs::create_directory(third); }); }), {"third"}));
  EXPECT_TRUE((filesIn(scratch / "out") == std::map<Path, std::string>{{first, "old"}}));

  fs::remove(third);
  replace([] {});
  EXPECT_TRUE((filesIn(scratch / "out") ==
               std::map<Path, std::string>{{first, "new"}, {second, "new"}, {third, "new"}}));
}

TEST_F(Outputs, ACheckHearsOfItsOwnRunsReadsOnly) {
  const Path file = scratch.write("a.png", "earlier");
  const OutputCheck check(std::array{Output(file)});
  std::thread([&] { (void)readFile(file, 99); }).join();
  EXPECT_NO_THROW(check.protectWhatWasRead());
  withThreads(4, [&] {
    parallelFor(64, [&](size_t i) {
      if (i == 63) (void)readFile(file, 99);
    });
  });
  EXPECT_THROW(check.protectWhatWasRead(), InputError);
}

TEST_F(Outputs, AModelWithFewerPagesLeavesNoneOver) {
  ASSERT_EQ(fuse("--texture", "-o", scratch / "a.obj").status, 0);
  fs::copy_file(scratch / "a-texture-1.jpg", scratch / "a-texture-2.jpg");
  std::ofstream(scratch / "a.mtl", std::ios::app) << "map_Kd a-texture-2.jpg\n";
  const Path not_its_own = scratch.write("a-texture-3.jpg", "a photo");
  ASSERT_EQ(fuse("--texture", "-o", scratch / "a.obj").status, 0);
  EXPECT_FALSE(fs::exists(scratch / "a-texture-2.jpg"));
  EXPECT_TRUE(fs::exists(not_its_own));
}

TEST_F(Outputs, TheDemoReplacesOnlyItsOwn) {
  scratch.write("mine/room.ply", "precious");
  EXPECT_TRUE(harmless("room.ply", "demo", scratch / "mine", "--views", 2, "--width", 32));
}

/// Each command gets outputs at random among the files that it reads, other names for those, and
/// new names.
TEST_F(Outputs, NoCombinationChangesAFileThatTheRunReads) {
  const std::string pose = "1 0 0 0 0 1 0 0 0 0 1 0 0 0 0 1\n";
  const Path mount = scratch.write("mount.txt", pose);
  const Path config = scratch.write("in.yaml", "# image: resolution:\nthreads: 2\n");
  const Path mask = scratch / "mask.png";
  fs::copy_file(room / "frame-000000.depth.png", mask);
  const Path model = scratch / "model.obj";
  const Path truth = scratch / "truth.ply";
  ASSERT_EQ(fuse("--texture", "-o", model, "-o", truth).status, 0);
  const Path grid = scratch / "grid.npz";
  ASSERT_EQ(run("export", volume, "-o", grid).status, 0);
  const Path suite = suiteWith("");
  ASSERT_EQ(run("test", suite, "--accept").status, 0);

  struct Command {
    std::vector<Path> words;
    std::vector<std::string> outputs;
    std::vector<Path> inputs;
  };
  const Path depth = room / "frame-000001.depth.png";
  const Path photo = room / "frame-000003.color.png";
  const Path own_pose = scratch.write("room/frame-000002.pose.txt", pose);
  const Path camera = room / "camera-intrinsics.txt";
  const std::vector<Command> commands = {
      {{room, "--voxel", "0.2", "--frames", ":2", "--masks", mask, "--extrinsic", mount},
       {"-o", "--volume", "--preview", "--save-poses"},
       {depth, photo, own_pose, camera, mask, mount}},
      {{"mesh", volume, "--texture", "--texel", "0.1", "--photos", room, "-o",
        scratch / "new/m.obj"},
       {"-o", "--preview"},
       {volume, depth, photo, own_pose}},
      {{"render", model, "--width", "32"},
       {"-o"},
       {model, scratch / "model.mtl", scratch / "model-texture-1.jpg"}},
      {{"export", volume}, {"-o"}, {volume}},
      {{"compare", volume, grid}, {"--diff", "--junit"}, {volume, grid}},
      {{"evaluate", model, "--reference", truth, "--samples", "99", "--visible-from", room},
       {"-o"},
       {model, truth, depth, own_pose}},
      {{"test", suite, "a"},
       {"--junit", "--report"},
       {suite, scratch / "a.digest", volume, camera}}};

  Random random(23);
  const auto one_of = [&](const auto& items) { return items[random.bits() % items.size()]; };
  const std::vector<std::string> extensions = {".ply", ".obj", ".png", ".jpg", ".tsdf",
                                               ".txt", ".npz", ".pgm", ".html"};
  std::map<bool, int> runs_by_success;
  for (int trial = 0; trial < 300; ++trial) {
    const Command command = one_of(commands);
    std::vector<Path> inputs = command.inputs;
    inputs.push_back(config);
    std::vector<std::string> words;
    words.reserve(words.size() + command.words.size());
    for (const Path& word : command.words) words.push_back(toText(word));
    words.insert(words.end(), {"--config", toText(config)});

    for (const std::string& option : command.outputs) {
      const Path input = one_of(inputs);
      const std::string fresh = concat("new/", trial, option);
      const Path link =
          scratch /
          concat(fresh, "-link", one_of(std::array{extensionOf(input), one_of(extensions)}));
      fs::create_symlink(input, link);
      const std::array choices = {input, link, input.parent_path() / "." / input.filename(),
                                  scratch / "in.pgm", scratch / (fresh + one_of(extensions))};
      // A run with no main output would write it into the working folder.
      if (option == "-o" || random.integer(0, 1) == 0)
        words.insert(words.end(), {option, toText(one_of(choices))});
    }

    std::map<Path, std::string> before;
    for (const Path& input : inputs) before[input] = contentOf(input);
    const Outcome outcome = runWords(words);
    ASSERT_LE(outcome.status, 2) << join(words, " ") << outcome.err;
    ++runs_by_success[outcome.status < 2];
    for (const auto& [input, content] : before)
      ASSERT_TRUE(contentOf(input) == content) << input << " by " << join(words, " ");
  }
  EXPECT_GT(runs_by_success[true], 20);
  EXPECT_GT(runs_by_success[false], 100);
}

}  // namespace
}  // namespace tsdf
