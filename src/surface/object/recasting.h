#pragma once

// Shreds of surface that lie close together are cast into one smooth body. That is the union of
// small balls behind them, with its distance field blurred.

#include <array>
#include <bitset>
#include <map>

#include "base/memory_budget.h"
#include "rules/backend/block_stream.h"
#include "rules/backend/mesh.h"

namespace tsdf {

/// One of the balls that a cast is made of.
struct Bead {
  enum class Role : uint8_t {
    kSound,   ///< It only gives its shape to a cast that reaches it.
    kFrayed,  ///< The voxels around it are recast.
    kAdded,   ///< The same, where no surface was measured and all around is air.
  };

  /// The bead that touches the surface from behind.
  static Bead behind(const Vertex& vertex, double voxel_size_m, Role role);
  /// A bead of a bar with that radius, or with the least that a cast keeps.
  static Bead ofBar(Double3 centre_m, double radius_m, double voxel_size_m);

  /// These are in voxels, with the centre of each at its whole coordinates.
  Double3 centre;
  float radius;
  Role role;
};

/// The blocks of a volume in which some voxels are recast.
class Recast {
 public:
  struct Block {
    std::array<Voxel, kBlockVoxels> voxels{};
    /// The voxels that were changed and lie at the cast's surface.
    std::bitset<kBlockVoxels> is_on_cast{};
  };

  /// Throws ResourceError unless the blocks around the beads that are not sound fit.
  Recast(std::span<const Bead> beads, BlockStream& blocks, const MeshRule& rule,
         double truncation_m, const MemoryBudget& memory);

  /// Whether a vertex of the recast volume's mesh is part of the cast.
  [[nodiscard]] bool hasShaped(const Vertex& vertex) const;
  /// The volume with these blocks in place of its own. Its colours stay.
  [[nodiscard]] BlockSource laidOver(BlockSource blocks) const;

 private:
  double voxel_size_m_;
  std::shared_ptr<std::map<BlockKey, Block>> blocks_;
};

}  // namespace tsdf
