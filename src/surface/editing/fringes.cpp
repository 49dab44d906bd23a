#include "surface/editing/fringes.h"

#include "base/parallel.h"
#include "base/percentile.h"
#include "base/spread.h"
#include "base/stopping.h"
#include "surface/editing/edge_index.h"
#include "surface/editing/keep_if.h"
#include "surface/editing/mesh_edits.h"
#include "volume/frames/observations.h"

namespace tsdf {
namespace {

struct FringeRule {
  /// A vertex is faint under this least weight, as ModelOptions::min_weight counts it.
  static constexpr double kFirmFrames = 2.5;
  /// That is at most this share of the frames. In a short recording, one frame is all that sees
  /// many a good surface.
  static constexpr double kMostShareOfFrames = 0.25;
  /// It must also have under this share of the upper quartile's weight, which spares a sparse
  /// recording.
  static constexpr float kFaintShare = 0.2F;
  static constexpr size_t kSamples = 100000;
  /// With this share of a firm weight, a vertex is sound unless it is within so many edges of a
  /// border, or of a fold of 25 degrees. A far wall so stays. All that is as near to a sound vertex
  /// stays too.
  static constexpr float kUntornShare = 1.0F / 3;
  static constexpr int kRings = 3;
  static constexpr float kFoldCosine = 0.9F;
  /// A faint patch with fewer vertices is the edge of something, or a thin part of it.
  static constexpr uint32_t kLeastVertices = 250;
  /// A piece that has come loose and has under this share of the vertices goes, unless half of it
  /// has so many times a firm weight.
  static constexpr double kLooseShare = 0.02;
  static constexpr float kLooseFactor = 2;
};

using Flags = std::vector<bool>;

/// The weight of the voxel that each vertex's edge starts at.
std::vector<float> weightsAt(const Mesh& mesh, BlockStream& blocks, double voxel_size_m) {
  // A vertex lies on the line through two voxels' centres, and off both of them.
  constexpr double kOffset = 0.5 - 1e-3;
  const auto voxel_of = [&](const Vertex& vertex) {
    return floorEach(vertex.position_m / voxel_size_m - Double3{kOffset, kOffset, kOffset})
        .as<int32_t>();
  };
  std::vector<float> weights(mesh.vertices.size());
  for (BlockChunk chunk; !(chunk = blocks.next()).blocks.empty();) {
    parallelFor(chunk.blocks.size(), 16, [&](size_t i) {
      const BlockView& block = chunk.blocks[i];
      for (const Vertex& vertex :
           std::ranges::equal_range(mesh.vertices, block.key, std::less(),
                                    [&](const Vertex& any) { return blockOf(voxel_of(any)); })) {
        weights[&vertex - mesh.vertices.data()] =
            static_cast<float>(weightOf(block.voxels[indexInBlock(voxel_of(vertex))]));
      }
    });
  }
  return weights;
}

float firmWeightOf(const std::vector<float>& weights, const VolumeHeader& header) {
  std::vector<float> some = spreadEvenly(weights, FringeRule::kSamples);
  const double frames =
      std::min(FringeRule::kFirmFrames,
               FringeRule::kMostShareOfFrames * static_cast<double>(header.frameCount()));
  return std::min(static_cast<float>(leastWeightFor(frames, header)),
                  FringeRule::kFaintShare * percentileOf(some, 0.75));
}

Flags withFolds(Flags flags, const Mesh& mesh, std::span<const Triangle> triangles) {
  for (const auto& [vertices] : triangles) {
    for (int i = 0; i < 3; ++i) {
      if (dot(mesh.vertices[vertices[i]].normal, mesh.vertices[vertices[(i + 1) % 3]].normal) <
          FringeRule::kFoldCosine)
        flags[vertices[i]] = true;
    }
  }
  return flags;
}

bool hasAny(const Triangle& triangle, const Flags& flags) {
  return std::ranges::any_of(triangle.vertices, [&](uint32_t vertex) { return flags[vertex]; });
}

Flags grown(Flags flags, std::span<const Triangle> triangles) {
  for (int ring = 0; ring < FringeRule::kRings; ++ring) {
    throwIfStopped();
    const Flags before = flags;
    for (const Triangle& triangle : triangles) {
      if (!hasAny(triangle, before)) continue;
      for (const uint32_t vertex : triangle.vertices) flags[vertex] = true;
    }
  }
  return flags;
}

/// The corners of the triangles that are kept in part.
Flags seamsOf(std::span<const Triangle> faint, const Flags& is_kept) {
  Flags is_on_seam(is_kept.size());
  for (const auto& [vertices] : faint) {
    if (is_kept[vertices[0]] == is_kept[vertices[1]] &&
        is_kept[vertices[0]] == is_kept[vertices[2]])
      continue;
    for (const uint32_t vertex : vertices) is_on_seam[vertex] = true;
  }
  return is_on_seam;
}

/// A patch is enclosed if its seam with what is kept is longer than its open borders.
void keepSmallAndEnclosedPatches(const Mesh& mesh, std::span<const Triangle> faint,
                                 const Flags& is_on_border, Flags& is_kept) {
  Flags is_dropped = is_kept;
  is_dropped.flip();
  const std::vector<uint32_t> patches = pieceByVertex(mesh, is_dropped);
  const Flags is_on_seam = seamsOf(faint, is_kept);
  std::vector<uint32_t> sizes(patches.size());
  std::vector<int32_t> surplus(patches.size());
  for (size_t i = 0; i < patches.size(); ++i) {
    if (is_kept[i]) continue;
    ++sizes[patches[i]];
    surplus[patches[i]] += (is_on_seam[i] ? 1 : 0) - (is_on_border[i] ? 1 : 0);
  }
  for (size_t i = 0; i < patches.size(); ++i)
    is_kept[i] =
        is_kept[i] || sizes[patches[i]] < FringeRule::kLeastVertices || surplus[patches[i]] > 0;
}

/// Leaves out the light pieces that only the fringe held.
void leaveOutIslands(const Mesh& mesh, std::span<const Triangle> faint, Flags is_light,
                     Flags& is_kept) {
  const std::vector<uint32_t> pieces = pieceByVertex(mesh, is_kept);
  const Flags is_on_seam = seamsOf(faint, is_kept);
  Flags was_held(pieces.size());
  for (size_t i = 0; i < pieces.size(); ++i) {
    if (is_kept[i] && is_on_seam[i]) was_held[pieces[i]] = true;
  }
  for (size_t i = 0; i < pieces.size(); ++i)
    is_light[i] = is_light[i] && is_kept[i] && was_held[pieces[i]];
  leaveOutWeakPieces(pieces, is_light, FringeRule::kLooseShare, is_kept);
}

}  // namespace

void dropFringes(Mesh& mesh, BlockStream& blocks, const VolumeHeader& header) {
  const std::vector<float> weights = weightsAt(mesh, blocks, header.settings.voxel_size_m);
  const float firm = firmWeightOf(weights, header);
  Flags is_faint(weights.size());
  for (size_t i = 0; i < weights.size(); ++i) is_faint[i] = weights[i] < firm;
  Array<Triangle> faint = mesh.triangles;
  keepIf(faint, [&](size_t i) { return hasAny(faint[i], is_faint); });
  faint.shrink_to_fit();
  if (faint.empty()) return;

  const std::vector<uint8_t> border_flags = flagBorderVertices(mesh, EdgeIndex(mesh));
  const Flags is_on_border(border_flags.begin(), border_flags.end());
  const Flags is_torn = grown(withFolds(is_on_border, mesh, faint), faint);
  Flags is_sound(weights.size());
  Flags is_light(weights.size());
  for (size_t i = 0; i < weights.size(); ++i) {
    is_sound[i] = weights[i] >= (is_torn[i] ? 1 : FringeRule::kUntornShare) * firm;
    is_light[i] = weights[i] < FringeRule::kLooseFactor * firm;
  }
  Flags is_kept = grown(is_sound, faint);
  keepSmallAndEnclosedPatches(mesh, faint, is_on_border, is_kept);
  leaveOutIslands(mesh, faint, std::move(is_light), is_kept);
  keepVertices(mesh, is_kept);
}

}  // namespace tsdf
