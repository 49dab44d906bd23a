#include "base/parallel.h"
#include "rules/backend/cuda.h"
#include "support/mesh_facts.h"
#include "support/scenes.h"
#include "support/testing.h"
#include "volume/cpu/cpu_backend.h"

namespace tsdf {
namespace {

TSDF_ON_EACH_BACKEND(DepthFusion);

TEST_P(DepthFusion, WallIsOneSheetThatFacesTheCamera) {
  const MeshFacts wall(fused(GetParam(), kWallSettings, listOf(wallShot())).mesh()());
  EXPECT_EQ(wall.components, 1U);
  EXPECT_NEAR(wall.bounds.min_m.z, 1, 0.001);
  EXPECT_NEAR(wall.bounds.max_m.z, 1, 0.001);
  EXPECT_NEAR(wall.mean_facing.z, -1, 1e-6);
  EXPECT_NEAR(wall.area_m2, 1.28 * 0.96, 0.08);
}

TEST_P(DepthFusion, VoxelsAtExactlyZeroGiveNoSecondShellOrDegenerateTriangle) {
  Shot shot = wallShot(1010);
  paint(shot, 32, 0, 64, 48, 1030);
  const MeshFacts wall(fused(GetParam(), kConstantWallSettings, listOf(std::move(shot))).mesh()());
  EXPECT_EQ(wall.components, 1U);
  EXPECT_EQ(wall.degenerate, 0U);
  EXPECT_EQ(wall.bad_edges, 0U);
  EXPECT_NEAR(wall.bounds.min_m.z, 1.01, 0.001);
  EXPECT_NEAR(wall.bounds.max_m.z, 1.03, 0.001);
  EXPECT_LT(wall.mean_facing.z, -0.98);
}

TEST_P(DepthFusion, SphereIsClosedAndAccurateAlsoInUtm) {
  for (const Double3 centre_m : {kSphereCentreM, Double3{494428.61, 4877455.58, 131.57}}) {
    const Mesh mesh = fused(GetParam(), kSphereSettings, sphereShots(centre_m)).mesh()();
    const MeshFacts sphere(mesh);
    EXPECT_EQ(sphere.border_edges + sphere.bad_edges + sphere.unused_vertices, 0U);
    EXPECT_EQ(sphere.euler_characteristic, 2);
    EXPECT_EQ(sphere.against_normals, 0U);
    EXPECT_NEAR(sphere.volume_m3, 0.1131, 0.003);
    double error_m = 0;
    for (const Vertex& vertex : mesh.vertices) {
      error_m += std::fabs(length(vertex.position_m - centre_m) - kSphereRadiusM);
      ASSERT_NEAR(length(vertex.normal), 1, 1e-5);
      // Lit from one side, the paint keeps its proportions.
      ASSERT_NEAR(channelOf(vertex.color, 0), 2.0 * channelOf(vertex.color, 1), 3);
    }
    EXPECT_LT(error_m / static_cast<double>(mesh.vertices.size()), 0.0025);
  }
}

TEST_P(DepthFusion, DigestAndMeshIgnoreBackEndThreadsBatchesAndOrder) {
  std::vector<Shot> shots = sphereShots();
  const SparseVolume reference = fused(BackendKind::kCpu, kSphereSettings, shots);
  Random random(1);
  for (const auto& [threads, batch] : {std::pair(1, 1), {2, 3}, {7, 64}}) {
    for (size_t i = 1; i < shots.size(); ++i) std::swap(shots[i], shots[random.bits() % (i + 1)]);
    withThreads(threads, [&, batch = batch] {
      const SparseVolume volume = fused(GetParam(), kSphereSettings, shots, {batch, 0});
      EXPECT_EQ(digestsOf(volume), digestsOf(reference));
      EXPECT_EQ(volume.header().ledger, reference.header().ledger);
      EXPECT_TRUE(sameBytes(volume.mesh()(), reference.mesh()()));
      EXPECT_TRUE(sameBytes(volume.mesh(3)(), reference.mesh(3)()));
    });
  }
}

TEST_P(DepthFusion, AFullBatchOfOneFrameAddsUp) {
  const Shot wall = wallShot();
  const std::vector<DepthFrame> frames(130, wall.frame());
  SparseVolume volume = emptyVolume(GetParam(), kWallSettings, {64, 0});
  volume.integrate(frames);
  BlockMap expected = collect(*fused(GetParam(), kWallSettings, listOf(wallShot())).blocks());
  for (auto& [key, block] : expected) {
    for (Voxel& voxel : block.voxels) voxel *= frames.size();
  }
  EXPECT_TRUE(collect(*volume.blocks()) == expected);
}

TEST_P(DepthFusion, TableGrowsFromSixteenBlocks) {
  std::vector<Shot> walls(50);
  for (int i = 0; i < 50; ++i) walls[i] = wallShot(1000, shiftedBy({2.0 * i, 0, 0}));
  const SparseVolume grown = fused(GetParam(), kWallSettings, walls, {4, 16});
  EXPECT_EQ(digestsOf(grown),
            digestsOf(fused(BackendKind::kCpu, kWallSettings, walls, {0, 1 << 16})));
  EXPECT_EQ(MeshFacts(grown.mesh()()).components, 50U);
}

TEST_P(DepthFusion, ColourThatStartsLateSurvivesGrowth) {
  std::vector<Shot> shots = sphereShots();
  for (int i = 0; i < 5; ++i) shots[i].color = {};
  EXPECT_EQ(digestsOf(fused(GetParam(), kSphereSettings, shots, {1, 16})),
            digestsOf(fused(BackendKind::kCpu, kSphereSettings, shots)));
}

TEST_P(DepthFusion, Raw65535IsNoReading) {
  const auto digests_with_row_of = [&](uint16_t raw) {
    Shot shot = wallShot();
    paint(shot, 0, 20, 64, 21, raw);
    DepthFrame frame = shot.frame();
    frame.range.max_m = 100;
    SparseVolume volume = emptyVolume(GetParam(), kWallSettings);
    volume.integrate(std::vector{frame});
    volume.integrate(std::vector{frame}, Pass::kCarve);
    EXPECT_LT(summarize(*volume.blocks(), kWallSettings).bounds.max_m.z, 1.5);
    return digestsOf(volume);
  };
  EXPECT_EQ(digests_with_row_of(65535), digests_with_row_of(0));
}

TEST_P(DepthFusion, RangeIncludesBothEnds) {
  const Shot wall = wallShot(1100);
  for (const auto& [range, fuses] :
       {std::pair(DepthRange{1.1, 1.1}, true), {{0, 1.0999}, false}, {{1.1001, 2}, false}}) {
    DepthFrame frame = wall.frame();
    frame.range = range;
    SparseVolume volume = emptyVolume(GetParam(), kWallSettings);
    volume.integrate(std::vector{frame});
    EXPECT_EQ(volume.mesh()().triangles.empty(), !fuses);
  }
}

TEST_P(DepthFusion, GrazingFloorOnABlockBoundaryIsComplete) {
  const auto area_at = [&](double height_m, Weighting weighting) {
    const Scene floor{{Shape::Kind::kBox, {2, 0, height_m - 0.5}, {0.4, 0.4, 0.5}}};
    // 0.281 m up and 2 m back is 82 degrees from the normal.
    const Pose pose = lookAt({0, 0, height_m + 0.281}, {2, 0, height_m}, {0, 0, 1});
    Mesh mesh = fused(GetParam(), {0.01, 0, weighting},
                      listOf(takeShot(floor, {{525, 525, 319.5, 239.5}, 640, 480}, pose)))
                    .mesh()();
    std::erase_if(mesh.triangles, [&](const Triangle& t) {
      return mesh.vertices[t.vertices[0]].position_m.x < 1.7;
    });
    return MeshFacts(mesh).area_m2;
  };
  // The voxels above this floor are in the next block, more than one truncation away along the ray.
  for (const Weighting weighting : {Weighting::kConstant, Weighting::kSensor}) {
    EXPECT_GT(area_at(0.037, weighting), 0.1);
    EXPECT_GT(area_at(-0.003, weighting), 0.99 * area_at(0.037, weighting));
    EXPECT_GE(area_at(0.003, weighting), 0.99 * area_at(0.043, weighting));
  }
  EXPECT_GT(area_at(0.043, Weighting::kSensor), 0.1);
  for (const double height_m : {-0.0045, 0.0045}) {
    EXPECT_GT(area_at(height_m, Weighting::kSensor),
              0.99 * area_at(height_m + 0.04, Weighting::kSensor));
  }
  // The sensor rule doubts the farthest row of pixels, which is an outline. That row and
  // the cubes beside it cover 6 cm here.
  for (const double height_m : {0.037, -0.003, 0.003, 0.043})
    EXPECT_GE(area_at(height_m, Weighting::kSensor),
              area_at(height_m, Weighting::kConstant) - 0.06 * 0.8)
        << height_m;
}

TEST_P(DepthFusion, RemovingFramesUndoesThem) {
  const std::vector<Shot> shots = sphereShots();
  const std::vector<DepthFrame> frames = framesOf(shots);
  SparseVolume volume = fused(GetParam(), kSphereSettings, shots);
  volume.integrate(std::span(frames).subspan(2), Pass::kRemove);
  SparseVolume kept = emptyVolume(BackendKind::kCpu, kSphereSettings);
  kept.integrate(std::span(frames).first(2));
  EXPECT_EQ(digestsOf(volume), digestsOf(kept));
  EXPECT_TRUE(
      mentions(errorOf([&] { volume.integrate(frames, Pass::kRemove); }), {"not in the volume"}));
  EXPECT_EQ(volume.header().ledger, kept.header().ledger);
  for (SparseVolume* each : {&volume, &kept}) each->integrate(frames, Pass::kCarve);
  EXPECT_EQ(digestsOf(volume), digestsOf(kept));
}

TEST_P(DepthFusion, OverflowIsAnErrorThatKeepsTheVolume) {
  std::vector<Shot> walls(12);
  for (int i = 0; i < 12; ++i) walls[i] = wallShot(1000, shiftedBy({5.0 * (i % 3), 0, 0}));
  SparseVolume volume(kConstantWallSettings, makeBackend(GetParam()), 3 * kFullWeight + 10);
  EXPECT_TRUE(mentions(errorOf<WeightOverflow>([&] { volume.integrate(framesOf(walls)); }),
                       {"overflow", "7 frames"}));
  walls.resize(7);
  EXPECT_EQ(digestsOf(volume), digestsOf(fused(GetParam(), kConstantWallSettings, walls)));
}

TEST_P(DepthFusion, AFrameOutOfReachIsRefusedAndChangesNothing) {
  SparseVolume volume = fused(GetParam(), kWallSettings, listOf(wallShot()));
  const auto before = digestsOf(volume);
  const auto far = listOf(wallShot(), wallShot(1000, shiftedBy({2e5, 0, 0})));
  EXPECT_TRUE(mentions(errorOf([&] { volume.integrate(framesOf(far)); }),
                       {"from the first one", "voxel_size_m"}));
  EXPECT_EQ(digestsOf(volume), before);
}

TEST_P(DepthFusion, FramesInDeviceMemoryFuseThereAndNowhereElse) {
  const std::vector<Shot> shots = sphereShots();
  std::vector<DepthFrame> frames = framesOf(shots);
  for (DepthFrame& frame : frames) frame.on_device = true;
  SparseVolume volume = emptyVolume(GetParam(), kSphereSettings, {0, 16});
  if (GetParam() == BackendKind::kCpu) {
    EXPECT_TRUE(mentions(errorOf([&] { volume.integrate(frames); }), {"GPU memory"}));
    return;
  }
  std::vector<std::shared_ptr<void>> copies;
  for (DepthFrame& frame : frames) {
    frame.depth = copies.emplace_back(cuda::copyToDevice(frame.depth, frame.depthBytes())).get();
    frame.colors = static_cast<Rgba*>(
        copies.emplace_back(cuda::copyToDevice(frame.colors, 4 * frame.pixels())).get());
  }
  volume.integrate(frames);
  EXPECT_EQ(digestsOf(volume), digestsOf(fused(BackendKind::kCpu, kSphereSettings, shots)));
}

}  // namespace
}  // namespace tsdf
