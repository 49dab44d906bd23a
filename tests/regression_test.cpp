// Whole runs against known results.

#include "support/program.h"
#include "volume/frames/settings.h"

namespace tsdf {
namespace {

TSDF_ON_EACH_BACKEND(Regression);

TEST_P(Regression, SamplesGiveTheirReferenceVolumes) {
  const Outcome outcome = run("test", sourcePath("data/references/suite.yaml"), "--backend",
                              nameOf(GetParam()), "--json");
  EXPECT_EQ(outcome.status, 0) << outcome.out;
  const Json cases = outcome.json().at("cases");
  EXPECT_EQ(cases.size(), 6U);
  for (const Json& item : cases)
    EXPECT_EQ(item.at("backend").get<std::string>(), nameOf(GetParam()));
}

TEST_P(Regression, KitchenHasItsKnownSizeAndDigestByTheConstantRule) {
  TSDF_NEEDS_REAL_DATA();
  const Scratch scratch;
  const Outcome outcome =
      run(realData("kitchen"), "--voxel", "0.01", "--max-depth", "4", "--weighting", "constant",
          "-o", scratch / "k.ply", "--backend", nameOf(GetParam()), "--json");
  EXPECT_EQ(outcome.err, "");
  EXPECT_NEAR(outcome.number("voxels"), 4630218, 4630);
  EXPECT_NEAR(outcome.number("triangles"), 820000, 20000);
  EXPECT_EQ(outcome.digest(), "5f542cfda64481ffb56a4ffd3096fa1b");
}

}  // namespace
}  // namespace tsdf
