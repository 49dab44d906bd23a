// Whole runs against known results. scripts/renew-references makes the references in data/.

#include "frames/settings.h"
#include "support/program.h"

namespace tsdf {
namespace {

TSDF_ON_EACH_BACKEND(Regression);

TEST_P(Regression, SamplesGiveTheirReferenceVolumes) {
  const Scratch scratch;
  int references = 0;
  for (const auto& entry : std::filesystem::directory_iterator(sourcePath("data/references"))) {
    if (entry.path().extension() != ".yaml") continue;
    // room-carved.yaml is for the sample called room.
    const std::string name = toText(entry.path().stem());
    const Outcome fusion =
        run(sourcePath("data/" + name.substr(0, name.find('-'))), "--config", entry.path(),
            "--volume", scratch / "new.tsdf", "--backend", nameOf(GetParam()), "--json");
    EXPECT_EQ(fusion.json().at("backend").get<std::string>(), nameOf(GetParam()));
    const Outcome comparison =
        run("compare", scratch / "new.tsdf", Path(entry.path()).replace_extension(".tsdf"));
    EXPECT_EQ(comparison.status, 0) << name << "\n" << comparison.out << comparison.err;
    ++references;
  }
  EXPECT_GE(references, 2);
}

TEST_P(Regression, KitchenHasItsKnownSizeAndDigest) {
  TSDF_NEEDS_REAL_DATA();
  const Scratch scratch;
  const Outcome outcome = run(realData("kitchen"), "--voxel", "0.01", "--max-depth", "4", "-o",
                              scratch / "k.ply", "--backend", nameOf(GetParam()), "--json");
  EXPECT_EQ(outcome.err, "");
  EXPECT_NEAR(outcome.number("voxels"), 4630218, 4630);
  EXPECT_NEAR(outcome.number("triangles"), 820000, 20000);
  EXPECT_EQ(outcome.digest(), "5f542cfda64481ffb56a4ffd3096fa1b");
}

}  // namespace
}  // namespace tsdf
