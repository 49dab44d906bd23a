#include "analysis/occupancy/ground.h"

#include <map>
#include <ranges>

#include "analysis/occupancy/map_rule.h"
#include "base/percentile.h"
#include "base/stopping.h"

namespace tsdf {
namespace {

/// A tread that a sensor stood on or faced, and the sensor's height over it.
struct Foothold {
  const Tread* tread;
  double sensor_height;
  /// The sensors that it stands for.
  size_t votes = 1;
};

/// The size of each patch in cells, or 0 for one that is too small or is furniture.
std::vector<size_t> floorSizes(const Treads& treads, double cell_size_m) {
  std::vector<size_t> sizes(treads.patchCount());
  std::vector<size_t> overhanging(sizes.size());
  const Tread* before = nullptr;
  for (const Tread& tread : treads.all()) {
    ++sizes[tread.patch];
    if (before != nullptr && before->cell == tread.cell &&
        (tread.height - before->height) * cell_size_m < MapRule::kFurnitureM)
      ++overhanging[tread.patch];
    before = &tread;
  }
  for (size_t patch = 0; patch < sizes.size(); ++patch) {
    const auto size = static_cast<double>(sizes[patch]);
    if (size * cell_size_m * cell_size_m < MapRule::kLeastPatchM2 ||
        static_cast<double>(overhanging[patch]) > MapRule::kFurnitureShare * size)
      sizes[patch] = 0;
  }
  return sizes;
}

/// The floor that a sensor saw most steeply below itself. The edge of its view cuts several floors
/// off at about one angle, and the lowest of those is taken, since the others are furniture. It is
/// null if there is none.
const Tread* facedBy(Double3 sensor, const Treads& treads, const CellGrid& grid,
                     std::span<const size_t> floors) {
  // The secant of the angle from straight down is least for the steepest look.
  const auto secant = [&](const Tread& tread) {
    const Double3 way = sensor - grid.centreOfCell(tread.cell, tread.height);
    return way.z > 0 && floors[tread.patch] > 0 ? length(way) / way.z : Bounds::kFar;
  };
  double least = Bounds::kFar;
  for (const Tread& tread : treads.all()) least = std::min(least, secant(tread));
  if (least == Bounds::kFar) return nullptr;
  std::map<uint32_t, const Tread*> steepest;
  for (const Tread& tread : treads.all()) {
    if (secant(tread) > MapRule::kAlikeFactor * least) continue;
    const Tread*& of_patch = steepest[tread.patch];
    if (of_patch == nullptr || secant(tread) < secant(*of_patch)) of_patch = &tread;
  }
  const Tread* lowest = steepest.begin()->second;
  for (const auto& [patch, tread] : steepest)
    lowest = tread->height < lowest->height ? tread : lowest;
  return lowest;
}

/// The treads beneath the sensors. A camera that looks ahead may never see those, so some of the
/// sensors with no floor beneath them add the one that they faced.
std::vector<Foothold> footholdsOf(std::span<const Double3> sensors, const Treads& treads,
                                  const CellGrid& grid, std::span<const size_t> floors) {
  std::vector<Foothold> footholds;
  std::vector<Double3> floorless;
  for (const Double3 sensor : sensors) {
    bool has_floor = false;
    for (const Tread& tread : std::views::reverse(treads.in(grid.beneath(sensor)))) {
      if (has_floor || tread.height >= sensor.z) continue;
      footholds.push_back({&tread, sensor.z - tread.height});
      has_floor = floors[tread.patch] > 0;
    }
    if (!has_floor) floorless.push_back(sensor);
  }
  const size_t stride = 1 + floorless.size() / MapRule::kFacingSensors;
  for (size_t i = 0; i < floorless.size(); i += stride) {
    if (const Tread* faced = facedBy(floorless[i], treads, grid, floors))
      footholds.push_back({faced, floorless[i].z - faced->height, stride});
  }
  return footholds;
}

/// Keeps the footholds on those patches that the sensor was at its usual height over, and returns
/// that height. It is the one over the floor with the most footholds.
std::optional<double> keepUsual(std::vector<Foothold>& footholds, std::span<const size_t> floors,
                                double cell_size_m) {
  std::map<uint32_t, std::vector<double>> heights;
  for (const auto& [tread, height, votes] : footholds) {
    std::vector<double>& over_patch = heights[tread->patch];
    over_patch.insert(over_patch.end(), votes, height);
  }
  std::map<uint32_t, double> medians;
  std::optional<double> usual;
  size_t most = 0;
  for (auto& [patch, over_patch] : heights) {
    medians[patch] = percentileOf(over_patch, 0.5);
    if (floors[patch] == 0 || over_patch.size() <= most) continue;
    most = over_patch.size();
    usual = medians[patch];
  }
  std::erase_if(footholds, [&](const Foothold& foothold) {
    return !usual ||
           std::fabs(medians[foothold.tread->patch] - *usual) * cell_size_m > MapRule::kSwayM;
  });
  return usual;
}

/// Gives the cells their ground, outward from the starts. It first follows the treads as far as
/// they go, so that a height is borrowed only where no tread leads.
void spread(Ground& ground, const Treads& treads, const CellGrid& grid, double max_step) {
  std::vector<uint32_t> order = ground.starts;
  for (const bool borrows : {false, true}) {
    for (size_t i = 0; i < order.size(); ++i) {
      throwIfStopped(i);
      const CellGround from = ground.cells[order[i]];
      for (const CellPlace step : kCellSteps) {
        const uint32_t cell = grid.beside(order[i], step);
        if (cell == CellGrid::kNone || ground.cells[cell].gap != CellGround::kUnset) continue;
        const Tread* tread =
            treads.near(cell, from.height, max_step + from.tolerance(grid.cellSizeM()));
        if (tread == nullptr && !borrows) continue;
        const auto gap = static_cast<uint16_t>(std::min(from.gap + 1, CellGround::kUnset - 1));
        ground.cells[cell] = tread != nullptr ? CellGround{tread->height, 0, tread->is_sure}
                                              : CellGround{from.height, gap};
        order.push_back(cell);
      }
    }
  }
}

}  // namespace

double CellGround::tolerance(double cell_size_m) const {
  return std::min(gap * MapRule::kUnseenSlope, MapRule::kMostUnseenRiseM / cell_size_m);
}

Ground findGround(const Treads& treads, const CellGrid& grid, std::span<const Double3> sensors,
                  double max_step) {
  const std::vector<size_t> floors = floorSizes(treads, grid.cellSizeM());
  std::vector<Foothold> footholds = footholdsOf(sensors, treads, grid, floors);
  Ground ground{
      std::vector<CellGround>(grid.size()), {}, keepUsual(footholds, floors, grid.cellSizeM())};
  if (const auto largest = std::ranges::max_element(floors);
      sensors.empty() && largest != floors.end() && *largest > 0) {
    const auto patch = static_cast<uint32_t>(largest - floors.begin());
    footholds.push_back({&*std::ranges::find(treads.all(), patch, &Tread::patch), 0});
  }
  for (const auto& [tread, height, votes] : footholds) {
    if (ground.cells[tread->cell].isOwn()) continue;
    ground.cells[tread->cell] = {tread->height, 0, tread->is_sure};
    ground.starts.push_back(tread->cell);
  }
  spread(ground, treads, grid, max_step);
  return ground;
}

}  // namespace tsdf
