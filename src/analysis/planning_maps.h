#pragma once

// What planners read: the distance field as a grid, and occupancy from above.

#include <array>
#include <string_view>

#include "analysis/field.h"
#include "volume/map/map.h"

namespace tsdf {

constexpr std::array<std::string_view, 3> namesOf(MapUp /*tag*/) { return {"z", "y", "-y"}; }

/// What fillWithClearance() takes for a grid within `bounds`, if the map's blocks are in a file.
size_t bytesForClearance(Map& map, const Bounds& bounds);

/// Replaces the distances of a grid of the map's voxels by Euclidean ones.
void fillWithClearance(DenseGrid& grid, Map& map, const ClearanceOptions& options);

/// A field's occupancy, to be read in bands of rows. Each band reads all blocks again.
class OccupancyRows {
 public:
  /// Only the voxels within `crop` count. Throws InputError if none is known, or the map is too
  /// large.
  OccupancyRows(Field field, const OccupancyOptions& options, const std::optional<Bounds>& crop);

  /// The map's size and place, with no cells.
  [[nodiscard]] const OccupancyMap& layout() const { return layout_; }
  /// Fills `cells` with whole rows, from `first_row` up.
  void read(size_t first_row, std::span<Occupancy> cells) const;

 private:
  Field field_;
  OccupancyOptions options_;
  std::optional<Bounds> crop_;
  /// The box around the centres of the voxels that count, from above and in voxels.
  Bounds centres_;
  OccupancyMap layout_;
};

/// The whole map. Throws as OccupancyRows does, and ResourceError unless it fits in memory.
OccupancyMap occupancyOf(const Field& field, const OccupancyOptions& options,
                         const MemoryBudget& memory);

}  // namespace tsdf
