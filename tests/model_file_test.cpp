#include "io/image/image_file.h"
#include "io/mesh/mesh_reader.h"
#include "support/mesh_facts.h"
#include "support/program.h"
#include "support/recordings.h"

namespace tsdf {
namespace {

double meanDifference(const Path& a, const Path& b) {
  const auto read = [](const Path& path) {
    Image image;
    const std::string bytes = contentOf(path);
    decodeImageFile(bytesOf(bytes), toText(path), ImageRole::kColor, image);
    return image;
  };
  const Image first = read(a);
  const Image second = read(b);
  double sum = 0;
  for (size_t i = 0; i < first.pixels(); ++i)
    sum += maxMagnitude(levelsOf(first.data<Rgba>()[i]) - levelsOf(second.data<Rgba>()[i]));
  return sum / static_cast<double>(first.pixels());
}

TEST(ModelFiles, SeveralOutputsHoldOneModelWhichThePreviewShows) {
  const Scratch scratch;
  writeShots(scratch / "in", walkInRoom(12));
  const Json report = run(scratch / "in", "--voxel", 0.03, "--texture", "--triangles", 5000, "--up",
                          "y", "-o", scratch / "a b.glb", "-o", scratch / "a b.obj", "-o",
                          scratch / "a b.stl", "--preview", scratch / "preview.png", "--json")
                          .json();
  ASSERT_EQ(report["mesh_files"].size(), 3U);
  EXPECT_EQ(report["mesh_files"][0]["bytes"], contentOf(scratch / "a b.glb").size());
  for (const char* name : {"a b.glb", "a b.obj", "a b.stl"})
    EXPECT_NEAR(MeshFacts(readMeshOrCloud(scratch / name)).area_m2, report["area"].get<double>(),
                1e-3);
  EXPECT_EQ(run("evaluate", scratch / "a b.glb", "--reference", scratch / "a b.stl", "--threshold",
                1e-5, "--json")
                .number("f_score"),
            1);

  ASSERT_EQ(run("render", scratch / "a b.glb", "-o", scratch / "glb.png").status, 0);
  EXPECT_LT(meanDifference(scratch / "glb.png", scratch / "preview.png"), 3);
  for (const std::string extension : {".glb", ".obj"}) {
    ASSERT_EQ(run("render", scratch / ("a b" + extension), "--eye", "0,5,3", "--target", "0,0,0",
                  "--up", "0,1,0", "-o", scratch / (extension + ".png"))
                  .status,
              0);
  }
  EXPECT_LT(meanDifference(scratch / ".glb.png", scratch / ".obj.png"), 0.1);
  EXPECT_TRUE(
      refused(run(scratch / "in", "-o", scratch / "a.ply", "-o", scratch / "a.ply"), {"a.ply"}));
}

TEST(ModelFiles, ABrokenGlbIsRefusedWithItsName) {
  const Scratch scratch;
  writeShots(scratch / "in", listOf(wallShot()));
  ASSERT_EQ(run(scratch / "in", "--voxel", 0.1, "-o", scratch / "a.glb").status, 0);
  const std::string whole = contentOf(scratch / "a.glb");
  for (size_t bytes = 0; bytes < whole.size(); bytes += 97) {
    const Path cut = scratch.write("cut.glb", whole.substr(0, bytes));
    ASSERT_TRUE(mentions(errorOf([&] { readMeshOrCloud(cut); }), {"cut.glb"})) << bytes;
  }
}

TEST(Presets, AreTheFilesOfConfigAndGiveWayToOtherOptions) {
  const Scratch scratch;
  writeShots(scratch / "in", listOf(wallShot(500)));
  const auto with = [&](const auto&... words) {
    return run(scratch / "in", "-o", scratch / "a.ply", "--json", words...);
  };
  EXPECT_EQ(with("--preset", "tabletop").digest(),
            with("--config", sourcePath("config/tabletop.yaml")).digest());
  EXPECT_EQ(with("--preset", "tabletop", "--voxel", 0.01).number("voxel_size"), 0.01);
  EXPECT_TRUE(refused(with("--preset", "modle"), {"model", "tabletop"}));
}

TEST(Presets, ModelMakesTheBestOfWhatARecordingHas) {
  const Scratch scratch;
  writeShots(scratch / "in", walkInRoom(12));
  const auto with = [&](const auto&... words) {
    return run(scratch / "in", "--preset", "model", "--voxel", 0.03, "--json", words...).json();
  };
  EXPECT_TRUE(with("-o", scratch / "a.html").contains("texture"));
  EXPECT_FALSE(with("-o", scratch / "a.stl").contains("texture"));
  EXPECT_FALSE(with("-o", scratch / "a.glb", "--no-color").contains("texture"));
  for (const auto& entry : std::filesystem::directory_iterator(scratch / "in")) {
    if (toText(entry.path()).ends_with(".pose.txt")) std::filesystem::remove(entry.path());
  }
  EXPECT_EQ(with("-o", scratch / "a.glb")["frames_lost"], 0);
}

TEST(ModelFiles, APresetsSwitchesCanBeTurnedOffAndALostTextureIsSaid) {
  const Scratch scratch;
  const auto fuse = [&](const char* texture) {
    return run(sourcePath("data/room"), "--voxel", "0.1", "--preset", "model", "--refine=false",
               "--center=false", "--up", "none", texture, "-o", scratch / "a.ply", "--json")
        .json();
  };
  const Json plain = fuse("--texture=false");
  EXPECT_FALSE(plain.contains("mesh_from_world"));
  EXPECT_EQ(plain.at("warnings").size(), 0U);
  EXPECT_TRUE(
      mentions(fuse("--smooth=0").at("warnings").dump(), {"cannot hold the preset's texture"}));
}

}  // namespace
}  // namespace tsdf
