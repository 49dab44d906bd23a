#include "analysis/occupancy/cell_facts.h"
#include "analysis/occupancy/map_rule.h"

namespace tsdf {
namespace {

/// Whether the sensor kept its height over the ground that was seen beneath it.
bool ridesSteadily(const CellGrid& grid, std::span<const Double3> sensors, const Ground& ground,
                   double sensor_height) {
  size_t over_ground = 0;
  size_t steady = 0;
  for (const Double3 sensor : sensors) {
    const uint32_t cell = grid.beneath(sensor);
    if (cell == CellGrid::kNone || !ground.cells[cell].isOwn()) continue;
    ++over_ground;
    const double sway = sensor.z - ground.cells[cell].height - sensor_height;
    steady += std::fabs(sway) * grid.cellSizeM() <= MapRule::kSteadyM ? 1 : 0;
  }
  return steady >= MapRule::kLeastSteadyStops &&
         static_cast<double>(steady) >= MapRule::kSteadyShare * static_cast<double>(over_ground);
}

}  // namespace

size_t addVehicleTrack(const CellGrid& grid, std::span<const Double3> lidars, double max_step,
                       Ground& ground, std::vector<CellFacts>& cells) {
  if (!ground.sensor_height || !ridesSteadily(grid, lidars, ground, *ground.sensor_height))
    return 0;
  size_t gained = 0;
  const double sensor_height = *ground.sensor_height;
  const auto stand_at = [&](Double3 sensor) {
    const double height = sensor.z - sensor_height;
    grid.forEachAround(sensor, MapRule::kTrackReachM, [&](uint32_t cell) {
      CellGround& base = ground.cells[cell];
      if (cells[cell].is_blocked || cells[cell].is_seen_empty || base.gap == CellGround::kUnset ||
          std::fabs(height - base.height) > max_step + base.tolerance(grid.cellSizeM()))
        return;
      gained += base.is_sure ? 0 : 1;
      if (!base.is_sure) base = {static_cast<float>(height), 0, true};
      cells[cell].is_seen_empty = true;
    });
  };
  for (size_t i = 0; i < lidars.size(); ++i) {
    stand_at(lidars[i]);
    const Double3 way = lidars[i > 0 ? i - 1 : 0] - lidars[i];
    if (length(way) * grid.cellSizeM() > MapRule::kLongestStrideM) continue;
    for (int step = 1; step < length(way); ++step) stand_at(lidars[i] + way * (step / length(way)));
  }
  return gained;
}

}  // namespace tsdf
