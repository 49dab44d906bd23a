// Dropping the small pieces of a mesh that little weight supports.

#include "io/image/image_file.h"
#include "support/mesh_facts.h"
#include "support/program.h"
#include "support/scenes.h"
#include "volume/mesh/streamed_mesh.h"
#include "volume/mesh/triangle.h"
#include "volume/raycast/ray_scene.h"

namespace tsdf {
namespace {

constexpr MeshRule kMarkingRule{.voxel_size_m = 0.01, .firm_weight = kFullWeight / 2};

/// Blobs of many sizes and weights, which cross the borders of blocks.
BlockMap randomBlobs(uint64_t seed) {
  Random random(seed);
  BlockMap blocks;
  for (int blob = 0; blob < 150; ++blob) {
    const Int3 centre{random.integer(-60, 60), random.integer(-30, 30), random.integer(-30, 30)};
    const double radius = random.uniform(0.3, 3);
    const uint32_t weight = random.integer(0, 1) == 0 ? 3 : kFullWeight;
    for (int i = 0; i < 9 * 9 * 9; ++i) {
      const Int3 step{i % 9 - 4, i / 9 % 9 - 4, i / 81 - 4};
      const auto sample = static_cast<int64_t>(100 * (length(step.as<double>()) - radius));
      blocks[blockOf(centre + step)].voxels[indexInBlock(centre + step)] =
          makeVoxel(sample * weight, weight);
    }
  }
  return blocks;
}

/// The rule as the manual words it, on the whole mesh.
Mesh withoutCrumbs(const Mesh& marked) {
  const std::vector<uint32_t> pieces = componentByVertex(marked);
  const std::vector<uint32_t> sizes = componentSizeByVertex(marked);
  std::map<uint32_t, int> firm;
  for (size_t i = 0; i < pieces.size(); ++i) firm[pieces[i]] += isFirm(marked.vertices[i]) ? 1 : 0;
  Mesh kept;
  std::map<uint32_t, uint32_t> numbers;
  for (uint32_t i = 0; i < pieces.size(); ++i) {
    if (sizes[i] < 48 && firm[pieces[i]] < 10) continue;
    numbers[i] = static_cast<uint32_t>(kept.vertices.size());
    kept.vertices.emplace_back(marked.vertices[i]).color |= kFirmBit;
  }
  for (const auto& [corners] : marked.triangles) {
    if (numbers.contains(corners[0]))
      kept.triangles.push_back({{numbers[corners[0]], numbers[corners[1]], numbers[corners[2]]}});
  }
  return kept;
}

TEST(CrumbFilters, DropTheSamePiecesHoweverTheMeshIsCut) {
  for (uint64_t seed = 0; seed < 4; ++seed) {
    const BlockMap blocks = randomBlobs(seed);
    const BlockSource source = [&] { return streamOf(blocks); };
    const Mesh marked = extractMesh(*source(), kMarkingRule);
    const Mesh wanted = withoutCrumbs(marked);
    ASSERT_LT(MeshFacts(wanted).components + 10, MeshFacts(marked).components);
    ASSERT_GT(MeshFacts(wanted).components, 20U);

    CrumbFilter filter;
    meshInParts(source, kMarkingRule, {.part_bytes = 1},
                [&](const MeshPart& part) { filter.learn(part.make()); });
    filter.finish();
    Mesh whole = marked;
    filter.clean(whole, 0);
    EXPECT_TRUE(sameBytes(whole, wanted)) << seed;

    // With no memory to spare, the parts are made again for each reader.
    for (const size_t free_bytes : {size_t{0}, size_t{1} << 30}) {
      const StreamedMesh streamed(source, kMarkingRule, free_bytes);
      Mesh joined;
      streamed.forEachPart([&](const Mesh& part) { appendPart(joined, part); });
      EXPECT_TRUE(sameBytes(joined, wanted)) << seed;
      EXPECT_EQ(std::pair(streamed.vertices(), streamed.triangles()),
                std::pair(wanted.vertices.size(), wanted.triangles.size()));
      const auto pieces = streamed.pieces();
      EXPECT_TRUE(pieces && pieces->all == MeshFacts(wanted).components) << seed;
    }
  }
}

TEST(CrumbFilters, LeavePicturesTheCellsOfTheCleanMesh) {
  const BlockMap blocks = randomBlobs(5);
  const BlockSource source = [&] { return streamOf(blocks); };
  const Mesh clean = withoutCrumbs(extractMesh(*source(), kMarkingRule));
  std::set<Int3> cells;
  for (const Triangle& triangle : clean.triangles) {
    const auto [a, b, c] = cornersM(clean, triangle);
    cells.insert(floorEach((a + b + c) / 0.03 - Double3{0.5, 0.5, 0.5}).as<int32_t>());
  }
  const RayScene scene =
      makeRayScene(*source(), kMarkingRule, findCrumbVertices(source, kMarkingRule, 0));
  size_t crossed = 0;
  for (const SurfaceBlock& block : scene.blocks) {
    for (const uint64_t bits : block.crossed) crossed += std::popcount(bits);
  }
  EXPECT_EQ(crossed, cells.size());
}

constexpr Camera kNarrowCamera{{290, 290, 79.5, 59.5}, 160, 120};

TEST(DefaultMeshes, LoseASpeckOfOneFrameAndKeepASmallThingThatAllFramesSaw) {
  const Scratch scratch;
  std::vector<Shot> shots;
  for (int i = 0; i < 6; ++i) {
    Shot& shot = shots.emplace_back(wallShot(1500, {}, kNarrowCamera));
    paint(shot, 20, 20, 33, 33, 1000);
  }
  paint(shots[0], 100, 80, 106, 86, 1200);
  writeShots(scratch / "in", shots);
  const auto pieces_with = [&](const auto&... words) {
    return run(scratch / "in", "-o", scratch / "mesh.ply", "--json", words...).number("components");
  };
  EXPECT_EQ(pieces_with(), 2);
  EXPECT_EQ(pieces_with("--min-component", 1), 3);
  EXPECT_EQ(pieces_with("--min-component", 100), 1);
  EXPECT_EQ(pieces_with("--weighting", "constant"), 3);

  run(scratch / "in", "--volume", scratch / "a.tsdf");
  const auto picture_shows_speck = [&](const auto&... words) {
    run("render", scratch / "a.tsdf", "--pose", scratch / "in/frame-000000.pose.txt", "--mode",
        "depth", "-o", scratch / "depth.png", words...);
    Image depth;
    readDepthImage(scratch / "depth.png", depth);
    return std::ranges::any_of(std::span(depth.data<uint16_t>(), depth.pixels()),
                               [](int depth_mm) { return std::abs(depth_mm - 1200) < 50; });
  };
  EXPECT_FALSE(picture_shows_speck());
  EXPECT_TRUE(picture_shows_speck("--min-component", 1));
}

TEST(DefaultMeshes, KeepAFarCubeOfFourVoxelsThatOneFrameSaw) {
  const Scene scene{{Shape::Kind::kBox, {0, 0, 3.85}, {2, 2, 0.05}},
                    {Shape::Kind::kBox, {0.3, 0, 3}, {0.04, 0.04, 0.04}}};
  const Shot shot = takeShot(scene, {{525, 525, 159.5, 119.5}, 320, 240}, {}, 1);
  Map map({0.02}, {.backend = BackendKind::kCpu});
  map.integrate(std::vector{shot.frame()}, Pass::kAdd);
  const Mesh mesh = map.mesh().joined(map.memory(), 0, {}, {});
  EXPECT_GE(std::ranges::count_if(mesh.vertices,
                                  [](const Vertex& vertex) { return vertex.position_m.z < 3.1; }),
            16);
}

TEST(DefaultMeshes, StayWholeIfTheyHaveNothingButCrumbs) {
  Shot shot = wallShot(0, {}, kNarrowCamera);
  paint(shot, 100, 80, 106, 86, 1200);
  Map map({0.01}, {.backend = BackendKind::kCpu});
  map.integrate(std::vector{shot.frame()}, Pass::kAdd);
  EXPECT_GT(map.mesh().triangles(), 0U);
  EXPECT_EQ(map.mesh().triangles(), map.mesh(0, {}, Crumbs::kKeep).triangles());
}

}  // namespace
}  // namespace tsdf
