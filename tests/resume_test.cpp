#include "support/program.h"
#include "support/scenes.h"
#include "volume/frames/settings.h"

namespace tsdf {
namespace {

TSDF_ON_EACH_BACKEND(Resume);

TEST_P(Resume, EqualsOneRunAndInheritsItsSettings) {
  const Scratch scratch;
  const Path sphere = scratch / "sphere";
  const Path whole = scratch / "whole.tsdf";
  const Path parts = scratch / "parts.tsdf";
  writeShots(sphere, sphereShots());
  const auto fuse = [&](const auto&... words) {
    return run(sphere, "--backend", nameOf(GetParam()), words...);
  };
  fuse("--voxel", "0.02", "--truncation", "0.05", "--weighting", "sensor", "--max-depth", "0.85",
       "--volume", whole, "-o", scratch / "whole.ply");
  fuse("--voxel", "0.02", "--truncation", "0.05", "--weighting", "sensor", "--max-depth", "0.85",
       "--volume", parts, "--frames", ":5");

  EXPECT_TRUE(
      refused(fuse("--resume", parts, "--volume", parts, "--voxel", "0.03"), {"0.02", "0.03"}));
  EXPECT_TRUE(
      refused(fuse("--resume", parts, "--volume", parts, "--carve"), {"--carve", "--resume"}));
  const Outcome resumed = fuse("--resume", parts, "--volume", parts, "--frames", "5:", "-o",
                               scratch / "parts.ply", "--preview", scratch / "p.png");
  EXPECT_EQ(resumed.err, "");
  EXPECT_TRUE(contentOf(parts) == contentOf(whole));
  EXPECT_TRUE(contentOf(scratch / "parts.ply") == contentOf(scratch / "whole.ply"));
  ASSERT_EQ(run("render", whole, "-o", scratch / "r.png").status, 0);
  EXPECT_TRUE(contentOf(scratch / "p.png") == contentOf(scratch / "r.png"));
  EXPECT_TRUE(mentions(fuse("--resume", parts, "--volume", parts, "--frames", "3").err,
                       {"warning", "1 frame"}));
}

}  // namespace
}  // namespace tsdf
