#include "surface/object/mending.h"

#include "base/stopping.h"
#include "surface/editing/edge_index.h"
#include "surface/editing/mesh_edits.h"
#include "surface/object/legs.h"
#include "surface/object/recasting.h"
#include "volume/blocks/stream_adapters.h"
#include "volume/mesh/mesh_components.h"
#include "volume/mesh/mesh_measures.h"
#include "volume/mesh/mesher.h"

namespace tsdf {
namespace {

struct FrayRule {
  /// A vertex is torn if it is on a border, or its normal is over 70 degrees from a neighbour's. A
  /// clean corner or bar turns by less, since normals are taken across two voxels.
  static constexpr float kLeastCosine = 0.35F;
  /// The share of torn vertices is averaged over about three voxels, in so many rounds.
  static constexpr int kRounds = 16;
  /// A surface is frayed from this share on, which a clean border does not reach.
  static constexpr float kLeastTornShare = 0.4F;
  /// A bead reaches past its vertex. So many rounds draw those on rims and spikes in by about as
  /// much.
  static constexpr int kDrawingRounds = 4;
  /// The mended object has no piece with under this share of its triangles.
  static constexpr double kCrumbShare = 0.01;
};

bool isBesideAnyCut(Double3 place_m, std::span<const Backdrop> backdrops, double voxel_size_m) {
  return std::ranges::any_of(backdrops, [&](const Backdrop& backdrop) {
    return backdrop.isBesideCut(place_m, voxel_size_m);
  });
}

/// 1 for each torn vertex, and 0 for the others. The cut from a backdrop is no tear.
std::vector<float> tearsOf(const Mesh& mesh, std::span<const Backdrop> backdrops,
                           double voxel_size_m) {
  const std::vector<uint8_t> is_on_border = flagBorderVertices(mesh, EdgeIndex(mesh));
  std::vector<float> tears(mesh.vertices.size());
  for (uint32_t edge = 0; edge < 3 * mesh.triangles.size(); ++edge) {
    throwIfStopped(edge);
    const uint32_t vertex = startOfEdge(mesh, edge);
    const Vertex& start = mesh.vertices[vertex];
    if (dot(start.normal, mesh.vertices[endOfEdge(mesh, edge)].normal) < FrayRule::kLeastCosine ||
        (is_on_border[vertex] != 0 && !isBesideAnyCut(start.position_m, backdrops, voxel_size_m)))
      tears[vertex] = 1;
  }
  return tears;
}

/// In each round, a vertex takes the mean value of its triangles.
template <typename Value>
std::vector<Value> diffused(std::vector<Value> values, const Mesh& mesh, int rounds) {
  std::vector<float> corners(values.size());
  for (const Triangle& triangle : mesh.triangles) {
    for (const uint32_t vertex : triangle.vertices) corners[vertex] += 3;
  }
  for (int round = 0; round < rounds; ++round) {
    throwIfStopped();
    std::vector<Value> sums(values.size());
    for (const auto& [vertices] : mesh.triangles) {
      const Value sum = values[vertices[0]] + values[vertices[1]] + values[vertices[2]];
      for (const uint32_t vertex : vertices) sums[vertex] = sums[vertex] + sum;
    }
    std::ranges::transform(sums, corners, values.begin(), std::divides());
  }
  return values;
}

std::vector<Bead> beadsOf(const Mesh& object, std::span<const Backdrop> backdrops,
                          double voxel_size_m) {
  const std::vector<float> torn_shares =
      diffused(tearsOf(object, backdrops, voxel_size_m), object, FrayRule::kRounds);
  std::vector<Bead> beads;
  std::vector<Double3> centres;
  for (const Vertex& vertex : object.vertices) {
    beads.push_back(Bead::behind(vertex, voxel_size_m, Bead::Role::kSound));
    centres.push_back(beads.back().centre);
  }
  centres = diffused(std::move(centres), object, FrayRule::kDrawingRounds);
  for (size_t i = 0; i < beads.size(); ++i) {
    beads[i].centre = centres[i];
    if (torn_shares[i] >= FrayRule::kLeastTornShare) beads[i].role = Bead::Role::kFrayed;
  }
  return beads;
}

void addBeadsAlong(const Strut& strut, double voxel_size_m, std::vector<Bead>& beads) {
  const Double3 way_m = strut.top_m - strut.bottom_m;
  const int steps = 1 + static_cast<int>(2 * length(way_m) / voxel_size_m);
  for (int step = 0; step <= steps; ++step) {
    beads.push_back(
        Bead::ofBar(strut.bottom_m + way_m * (1.0 * step / steps), strut.radius_m, voxel_size_m));
  }
}

/// The recast volume still has the floor and the ghosts. Of its mesh, this keeps what the object
/// had before, and the cast.
void keepObject(Mesh& mesh, const Mesh& before, const Recast& recast,
                std::span<const Backdrop> backdrops) {
  std::vector<Double3> places_m(before.vertices.size());
  std::ranges::transform(before.vertices, places_m.begin(), &Vertex::position_m);
  std::sort(places_m.begin(), places_m.end());
  std::vector<bool> is_kept(mesh.vertices.size());
  for (size_t i = 0; i < is_kept.size(); ++i) {
    throwIfStopped(i);
    const Vertex& vertex = mesh.vertices[i];
    const auto takes_it = [&](const Backdrop& backdrop) { return backdrop.takes(vertex); };
    is_kept[i] = std::binary_search(places_m.begin(), places_m.end(), vertex.position_m) ||
                 (recast.hasShaped(vertex) && std::ranges::none_of(backdrops, takes_it));
  }
  keepVertices(mesh, is_kept);
  dropSmallComponents(mesh, static_cast<uint32_t>(FrayRule::kCrumbShare *
                                                  static_cast<double>(mesh.triangles.size())));
}

}  // namespace

Mending mendObject(Mesh& object, std::span<const Backdrop> backdrops, BlockSource blocks,
                   const MeshRule& rule, double truncation_m, const MemoryBudget& memory) {
  const double voxel_m = rule.voxel_size_m;
  std::vector<Bead> beads = beadsOf(object, backdrops, voxel_m);
  Bounds bounds = boundsOf(object);
  std::vector<double> bars_m;
  if (const std::optional<Backdrop> support = nearestBackdrop(backdrops, object)) {
    for (const Strut& strut : missingPartsOfLegs(object, *support, voxel_m)) {
      addBeadsAlong(strut, voxel_m, beads);
      bounds.take(strut.bottom_m);
      bars_m.push_back(length(strut.top_m - strut.bottom_m));
    }
  }
  if (std::ranges::count(beads, Bead::Role::kSound, &Bead::role) == std::ssize(beads))
    return {blocks, {}};

  const Recast recast(beads, *blocks(), rule, truncation_m, memory);
  blocks = recast.laidOver(blocks);
  Mesh mended =
      extractMesh(*croppedTo(bounds.widened(kBlockSide * voxel_m), voxel_m, blocks)(), rule);
  keepObject(mended, object, recast, backdrops);
  if (!mended.triangles.empty()) object = std::move(mended);
  return {blocks, bars_m};
}

}  // namespace tsdf
