#include "support/program.h"
#include "support/scenes.h"
#include "volume/frames/settings.h"

namespace tsdf {
namespace {

TSDF_ON_EACH_BACKEND(Shards);

TEST_P(Shards, MergeToTheVolumeOfOneRun) {
  const Scratch scratch;
  const Path sphere = scratch / "sphere";
  writeShots(sphere, sphereShots());
  const auto fuse = [&](const auto&... words) {
    return run(sphere, "--voxel", "0.02", "--frames", "1:", "--backend", nameOf(GetParam()),
               words...);
  };
  ASSERT_EQ(fuse("--volume", scratch / "whole.tsdf").status, 0);
  // The second is more than there are frames, and more than are merged side by side.
  for (const int count : {3, 70}) {
    std::vector<std::string> merge{"merge", "-o", toText(scratch / "sum.tsdf")};
    for (int i = 0; i < count; ++i) {
      merge.push_back(toText(scratch / concat(i, ".tsdf")));
      const Outcome shard = fuse("--shard", concat(i, "/", count), "--volume", merge.back());
      ASSERT_EQ(shard.status, 0) << shard.err;
    }
    EXPECT_EQ(runWords(merge).err, "");
    EXPECT_TRUE(contentOf(scratch / "sum.tsdf") == contentOf(scratch / "whole.tsdf"));
  }
}

TEST(LargeRunOptions, AreRefusedWithTheCure) {
  const Scratch scratch;
  const Path wall = scratch / "wall";
  const Path volume = scratch / "wall.tsdf";
  writeShots(wall, listOf(wallShot()));
  const auto fuse = [&](const auto&... words) { return run(wall, "--volume", volume, words...); };
  ASSERT_EQ(fuse().status, 0);
  for (const char* shard : {"4/4", "1", "1/", "/2", "-1/2", "0/0", "0/2x", "0.5/2"})
    EXPECT_TRUE(refused(fuse("--shard", shard), {"--shard", "0/4"})) << shard;
  for (const char* size : {"512", "1M", "G", "-1G", "2GG", "2X", "1e99G", "1.2.3G", "nan"})
    EXPECT_TRUE(refused(fuse("--memory", size), {"--memory", "512M"})) << size;
  for (const char* size : {"64G", "64 GB", "0.5t", "65536MiB", "68719476736"})
    EXPECT_EQ(fuse("--memory", size, "--gpu-memory", size).status, 0) << size;
  EXPECT_TRUE(refused(fuse("--shard", "0/2", "--carve"), {"--carve", "--shard"}));
  EXPECT_TRUE(refused(fuse("--shard", "0/2", "--resume", volume), {"every shard", "merge"}));
  EXPECT_TRUE(refused(run(wall, "--shard", "0/2", "-o", scratch / "a.ply"), {"--volume"}));
  EXPECT_TRUE(refused(fuse("--checkpoint", "9", "--resume", volume), {"another --volume"}));
  EXPECT_TRUE(refused(fuse("--scratch", scratch / "none"), {"--scratch", "folder"}));
}

}  // namespace
}  // namespace tsdf
