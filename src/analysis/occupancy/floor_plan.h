#pragma once

// The map from above that a ground robot plans on. docs/planning-maps.md states the method.

#include <memory>

#include "analysis/occupancy/cell_facts.h"
#include "base/option_rows.h"
#include "tsdf/occupancy.h"

namespace tsdf {

/// The rows of the robot's size.
OptionGroup robotRows(OccupancyOptions& options);

/// An occupancy map that holds only the cells which the volume covers, and what was found on the
/// way.
class FloorPlan {
 public:
  /// Needs a field with a header. Throws InputError if it shows no ground, or the map is too large.
  FloorPlan(const Field& field, const OccupancyOptions& options, const MemoryBudget& memory);

  /// The map's size and place, with no cells.
  [[nodiscard]] const OccupancyMap& layout() const { return layout_; }
  /// Fills `cells` with whole rows, from `first_row` up.
  void read(size_t first_row, std::span<Occupancy> cells) const;
  /// Throws ResourceError unless it fits in memory.
  [[nodiscard]] OccupancyMap whole(const MemoryBudget& memory) const;

  /// A place of a sensor, in cells from the map's origin, and the state of the cell there.
  struct Stop {
    double x;
    double y;
    Occupancy state;
  };

  struct Findings {
    /// The normal of the floors, if there are any. It is in the world.
    std::optional<Double3> floors_up;
    /// The least and the greatest z of the ground that can be reached, in the map's frame.
    double lowest_m = Bounds::kFar;
    double highest_m = -Bounds::kFar;
    std::optional<double> sensor_height_m;
    /// Free cells were seen to be empty up to this height over their ground.
    double checked_height_m = 0;
    size_t free_cells = 0;
    size_t occupied_cells = 0;
    /// These have ground that can be reached, but too little was seen above it.
    size_t unseen_cells = 0;
    /// These count as ground only because a vehicle stood on them.
    size_t track_cells = 0;
    std::vector<Stop> path;
    /// Whether the path is in the order of the frames' names. Otherwise it has none.
    bool path_has_order = false;
  };
  [[nodiscard]] const Findings& findings() const { return findings_; }

 private:
  /// Sets the cells' states, and counts them.
  void judgeCells(const Ground& ground, std::span<const CellFacts> facts);
  void tracePath(std::span<const Double3> sensors);
  /// Sets the layout, around all that is known and the sensors.
  void frame(std::span<const Double3> sensors);
  /// Calls `visit(number, cell)` for the grid's cells within the map, which numbers them by rows.
  template <typename Visit>
  void forEachCell(const Visit& visit) const;

  std::unique_ptr<const CellGrid> grid_;
  std::vector<CellGround> ground_;
  std::vector<Occupancy> states_;
  CellPlace first_;
  OccupancyMap layout_;
  Findings findings_;
};

/// As OccupancyMap::distances().
std::vector<float> distancesIn(const OccupancyMap& map, const MapDistanceOptions& options);

/// Throws InputError, starting with `where`, unless the cells fill the map and have known states.
void requireWhole(const OccupancyMap& map, const std::string& where);

}  // namespace tsdf
