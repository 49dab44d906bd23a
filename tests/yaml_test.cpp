// The limits on YAML, in each kind of file that is written in it.

#include "support/program.h"

namespace tsdf {
namespace {

std::string repeated(std::string_view text, size_t times) {
  std::string all;
  for (size_t i = 0; i < times; ++i) all += text;
  return all;
}

class Yaml : public testing::Test {
 protected:
  Yaml() {
    for (const char* folder : {"dataset", "bag"})
      std::filesystem::create_directory(scratch / folder);
  }

  void expectRefusedEverywhere(const std::string& text, const std::string& fault) {
    const Path file = scratch.write("a.yaml", text);
    scratch.write("dataset/tsdf_fuse.yaml", text);
    scratch.write("bag/metadata.yaml", "# rosbag2_bagfile_information\n" + text);
    EXPECT_TRUE(refused(run("info", room, "--config", file), {"a.yaml", fault}));
    EXPECT_TRUE(refused(run("test", file), {"a.yaml", fault}));
    EXPECT_TRUE(refused(run("info", scratch / "dataset"), {"tsdf_fuse.yaml", fault}));
    EXPECT_TRUE(refused(run("info", scratch / "bag"), {"metadata.yaml", fault}));
  }

  Scratch scratch;
  Path room = sourcePath("data/room");
};

TEST_F(Yaml, AnAliasCountsAsWhatItRepeats) {
  const std::string aliases = repeated(", *a", 20'000);
  expectRefusedEverywhere("region: [&a [1" + repeated(", 1", 2000) + "]" + aliases + "]",
                          "200,000 values");
  expectRefusedEverywhere("region: [&a " + repeated("1", 1000) + aliases + "]", "8 MiB");
  expectRefusedEverywhere("region: &a [1, *a]", "inside what it repeats");
}

TEST_F(Yaml, SizeAndDepthAreLimited) {
  expectRefusedEverywhere(repeated("# note\n", 1'200'000), "8 MiB");
  expectRefusedEverywhere(repeated("[", 1'000'000), "200,000 values");
  expectRefusedEverywhere(repeated("[", 65) + repeated("]", 65), "more than 64 deep");
}

TEST_F(Yaml, AliasesAndEmptyDocumentsAreRead) {
  const std::string ends = repeated("...\n", 30'000);
  const Path config = scratch.write("a.yaml", "voxel: &size 0.25\ntruncation: *size\n" + ends);
  const Outcome outcome = run(room, "--config", config, "--volume", scratch / "a.tsdf", "--json");
  EXPECT_EQ(outcome.json().at("truncation").get<double>(), 0.25);
  expectRefusedEverywhere("voxel: 0.25\n" + ends + "carve: true", "several YAML documents");
}

}  // namespace
}  // namespace tsdf
