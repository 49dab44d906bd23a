#include "volume/mesh/mesher.h"

#include <set>

#include "base/parallel.h"
#include "support/mesh_facts.h"
#include "support/scenes.h"
#include "support/testing.h"
#include "surface/editing/mesh_edits.h"
#include "volume/blocks/stream_adapters.h"
#include "volume/cpu/instruction_sets.h"
#include "volume/mesh/mesh_components.h"
#include "volume/mesh/mesh_measures.h"
#include "volume/mesh/streamed_mesh.h"

namespace tsdf {
namespace {

/// Noise inside a shell of free space: it holds every case, next to every other.
BlockMap noiseInFreeSpace(uint64_t seed, Int3 size, int holes_in_100) {
  Random random(seed);
  BlockMap blocks;
  for (int i = 0; i < size.x * size.y * size.z; ++i) {
    const Int3 at{i % size.x, i / size.x % size.y, i / size.x / size.y};
    const bool shell =
        std::min({at.x, at.y, at.z, size.x - 1 - at.x, size.y - 1 - at.y, size.z - 1 - at.z}) == 0;
    if (random.integer(0, 99) < holes_in_100) continue;
    const Int3 voxel = at - Int3{11, 5, 9};
    const int sample = shell ? 500 : random.integer(-3, 3) * 300;
    const int weight = random.integer(1, 100);
    blocks[blockOf(voxel)].voxels[indexInBlock(voxel)] =
        makeVoxel(int64_t{sample} * weight, weight);
  }
  return blocks;
}

TEST(Mesher, AnyFieldInsideFreeSpaceGivesAClosedOutwardSurface) {
  for (uint64_t seed = 0; seed < 4; ++seed) {
    const BlockMap blocks = noiseInFreeSpace(seed, {26, 22, 20}, 0);
    const MeshFacts facts(extractMesh(*streamOf(blocks), {0.1, 1}));
    EXPECT_EQ(facts.border_edges, 0U);
    EXPECT_EQ(facts.bad_edges, 0U);
    EXPECT_EQ(facts.unused_vertices, 0U);
    EXPECT_EQ(facts.degenerate, 0U);
    EXPECT_GT(facts.volume_m3, 1);
  }
}

TEST(Mesher, MakesNothingFromUnobservedOrLightVoxels) {
  const BlockMap blocks = noiseInFreeSpace(5, {26, 22, 20}, 10);
  const Mesh mesh = extractMesh(*streamOf(blocks), {1, 10});
  ASSERT_GT(mesh.triangles.size(), 1000U);
  EXPECT_EQ(MeshFacts(mesh).unused_vertices, 0U);
  for (const Triangle& triangle : mesh.triangles) {
    Double3 centre{};
    for (const uint32_t vertex : triangle.vertices)
      centre = centre + mesh.vertices[vertex].position_m / 3.0;
    const Int3 cube = floorToInt((centre - Double3{0.5, 0.5, 0.5}).as<float>());
    for (int corner = 0; corner < 8; ++corner) {
      const Int3 voxel = cube + Int3{corner & 1, corner >> 1 & 1, corner >> 2};
      ASSERT_GE(weightOf(blocks.at(blockOf(voxel)).voxels[indexInBlock(voxel)]), 10U);
    }
  }
}

TEST(Mesher, BytesAndComponentsDoNotDependOnTheLimits) {
  Random random(8);
  for (int round = 0; round < 6; ++round) {
    BlockMap blocks = noiseInFreeSpace(round, {100 - 15 * round, 14 + 12 * round, 12}, 40);
    std::erase_if(blocks, [&](const auto& entry) {
      return entry.first.x == 4 || entry.first.y == round || random.integer(0, 9) == 0;
    });
    const Mesh whole = extractMesh(*streamOf(blocks), {0.1, 1});
    std::set<size_t> stream_counts;
    for (const size_t window_blocks : {0, 9, 30, 60, 1000}) {
      const size_t chunk_blocks = random.integer(1, 7);
      size_t streams = 0;
      const BlockSource source = [&] {
        ++streams;
        return streamOf(blocks, chunk_blocks);
      };
      Mesh joined;
      size_t components = 0;
      size_t triangles = 0;
      ComponentFinder finder([&](uint64_t size) {
        ++components;
        triangles += size;
      });
      const MeshLimits limits{window_blocks * kMeshWorkBytesPerBlock,
                              static_cast<size_t>(random.integer(1, 100000))};
      meshInParts(source, {0.1, 1}, limits, [&](const MeshPart& pending) {
        Mesh part = pending.make();
        finder.add(part);
        appendPart(joined, std::move(part));
      });
      EXPECT_TRUE(sameBytes(joined, whole)) << round << ", " << window_blocks;
      EXPECT_EQ(components, MeshFacts(whole).components);
      EXPECT_EQ(triangles, whole.triangles.size());
      stream_counts.insert(streams);
    }
    // By layers, and in strips.
    EXPECT_EQ(stream_counts, (std::set<size_t>{1, 5}));
  }
}

TEST(StreamedMesh, KnowsWhetherFloatsWillDoThoughItKeepsNothing) {
  const BlockMap noise = noiseInFreeSpace(9, {30, 14, 12}, 0);
  // Around the 4,096 blocks that floats reach.
  for (const int shift : {0, 4093, 4094, -4094, -4095, 100000}) {
    BlockMap blocks = noise;
    for (const auto& [key, block] : noise) blocks[Int3{key.y + 9, key.z, key.x + shift}] = block;
    const Mesh whole = extractMesh(*streamOf(blocks), {0.1, 1});
    const StreamedMesh parts([&] { return streamOf(blocks); }, {0.1, 1}, 0);
    EXPECT_EQ(parts.triangles(), whole.triangles.size());
    constexpr double kReachM = kFloatReachVoxels * 0.1;
    EXPECT_EQ(parts.farthestM() > kReachM, farthestCoordinateM(whole) > kReachM) << shift;
  }
}

TSDF_ON_EACH_BACKEND(LargeVolume);

// A GPU grows its pool many times for this, and makes the mesh and the digest in several pieces.
TEST_P(LargeVolume, HasTheMeshAndTheDigestOfItsBlocks) {
  std::array<Voxel, kBlockVoxels> voxels{};
  voxels.fill(makeVoxel(300, 1));
  voxels[7] = makeVoxel(-200, 2);
  std::vector<BlockView> views;
  const int side = GetParam() == BackendKind::kCuda ? 53 : 9;
  views.reserve(static_cast<size_t>(side) * side * side);
  for (int i = 0; i < side * side * side; ++i)
    views.push_back({{i / side / side, i / side % side, i % side}, voxels.data(), nullptr});
  const auto blocks = [&] { return streamOfViews(views); };
  Map map({0.01}, {.backend = GetParam(), .tuning = {.initial_blocks = 16}});
  map.include(blocks);
  map.loadIncluded();
  const VolumeSummary expected = summarize(*blocks(), map.header().settings);
  EXPECT_EQ(map.summary().digest, expected.digest);
  EXPECT_EQ(map.summary().voxels, expected.voxels);
  EXPECT_EQ(map.summary().max_weight, 2U);
  const Mesh mesh = map.mesh().joined({}, 0, {}, {});
  const Mesh on_host = extractMesh(*blocks(), {0.01, 1});
  EXPECT_GT(mesh.triangles.size(), 4 * views.size());
  EXPECT_TRUE(std::ranges::equal(std::as_bytes(std::span(mesh.vertices)),
                                 std::as_bytes(std::span(on_host.vertices))));
  EXPECT_TRUE(std::ranges::equal(std::as_bytes(std::span(mesh.triangles)),
                                 std::as_bytes(std::span(on_host.triangles))));
}

TEST(Mesher, ComponentsDoNotDependOnTheThreads) {
  Mesh mesh = extractMesh(*streamOf(noiseInFreeSpace(2, {90, 60, 60}, 10)), {0.1, 1});
  ASSERT_GT(mesh.triangles.size(), 200000U);
  std::vector<uint32_t> expected;
  withThreads(1, [&] { expected = componentSizeByVertex(mesh); });
  EXPECT_GT(std::set(expected.begin(), expected.end()).size(), 10U);
  for (const bool is_reversed : {false, true}) {
    if (is_reversed) std::ranges::reverse(mesh.triangles);
    withThreads(5, [&] { EXPECT_TRUE(componentSizeByVertex(mesh) == expected) << is_reversed; });
  }
}

TEST(Mesher, AnEmptyStreamGivesAnEmptyMesh) {
  const BlockMap none;
  EXPECT_TRUE(extractMesh(*streamOf(none), {0.1, 1}).vertices.empty());
}

Int3 lowestVoxelIn(int slice, uint64_t bits) {
  return voxelInBlock(slice % kBlockSide * kSliceVoxels + lowestBit(bits));
}

uint64_t cubesLessLips(const MarchingCubes& steps, int slice) {
  uint64_t cubes = steps.crossedCubes(slice);
  for (uint64_t left = steps.rule.lip_step > 0 ? cubes : 0; left != 0; left &= left - 1) {
    if (steps.isLipAt(slice / kBlockSide, lowestVoxelIn(slice, left)))
      cubes ^= uint64_t{1} << lowestBit(left);
  }
  return cubes;
}

void writeSlice(const MarchingCubes& steps, int slice, Mesh& mesh) {
  Vertex* vertex = mesh.vertices.data() + steps.counts[slice].vertices;
  for (int axis = 0; axis < 3; ++axis) {
    for (uint64_t left = steps.edges[slice].along[axis]; left != 0; left &= left - 1)
      *vertex++ = steps.vertexOn(slice / kBlockSide, lowestVoxelIn(slice, left), axis);
  }
  Triangle* triangle = mesh.triangles.data() + steps.counts[slice].triangles;
  steps.forEachCube(slice, [&](Int3 voxel, const CubeCase& cube) {
    steps.writeCube(slice / kBlockSide, voxel, cube, triangle);
    triangle += cube.triangles;
  });
}

/// Runs the steps of MarchingCubes one slice at a time.
Mesh meshByScalarRule(std::span<const BlockView> blocks, const MeshRule& rule) {
  static constexpr CubeCases kCases = makeCubeCases();
  const auto count = static_cast<int>(blocks.size());
  const int slices = count * kBlockSide;
  std::vector<Neighbors> neighbors(count);
  std::vector<SliceSigns> signs(slices);
  std::vector<uint64_t> cubes(slices);
  std::vector<SliceEdges> edges(slices);
  std::vector<SliceCounts> counts(slices);
  const MarchingCubes steps{&kCases,      blocks.data(),    count,
                            rule,         neighbors.data(), signs.data(),
                            cubes.data(), edges.data(),     counts.data()};
  for (int block = 0; block < count; ++block) steps.findNeighbors(block);
  for (int slice = 0; slice < slices; ++slice) steps.findSigns(slice);
  for (int slice = 0; slice < slices; ++slice) cubes[slice] = cubesLessLips(steps, slice);
  SliceCounts total{};
  for (int slice = 0; slice < slices; ++slice) {
    steps.findEdges(slice);
    const SliceCounts own = std::exchange(counts[slice], total);
    total = {total.vertices + own.vertices, total.triangles + own.triangles};
  }
  Mesh mesh{Array<Vertex>(total.vertices), Array<Triangle>(total.triangles)};
  for (int slice = 0; slice < slices; ++slice) writeSlice(steps, slice, mesh);
  return mesh;
}

TEST(Mesher, GivesTheBytesOfTheScalarRuleOnEveryInstructionSet) {
  const BlockMap blocks = noiseInFreeSpace(7, {30, 30, 30}, 5);
  Random random(3);
  std::array<ColorVoxel, kBlockVoxels> colors{};
  for (ColorVoxel& color : colors)
    color.add(makeRgba(random.integer(0, 255), 90, random.integer(0, 255)), random.integer(0, 3));
  std::vector<BlockView> views;
  for (const auto& [key, block] : blocks) {
    if (key != Int3{0, 1, 0})
      views.push_back({key, block.voxels.data(), key.x == 0 ? nullptr : colors.data()});
  }
  for (const MeshRule& rule : {MeshRule{0.1, 1}, MeshRule{0.03, 4, 1400, 30}}) {
    const Mesh expected = meshByScalarRule(views, rule);
    ASSERT_GT(expected.triangles.size(), 1000U);
    for (const std::string& set : instructionSets()) {
      useInstructionSet(set);
      const Mesh mesh = extractMesh(*streamOfViews(views), rule);
      EXPECT_TRUE(std::ranges::equal(std::as_bytes(std::span(mesh.vertices)),
                                     std::as_bytes(std::span(expected.vertices))))
          << set;
      EXPECT_TRUE(std::ranges::equal(std::as_bytes(std::span(mesh.triangles)),
                                     std::as_bytes(std::span(expected.triangles))))
          << set;
    }
  }
  useInstructionSet("");
}

}  // namespace
}  // namespace tsdf
