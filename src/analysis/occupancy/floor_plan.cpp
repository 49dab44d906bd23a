#include "analysis/occupancy/floor_plan.h"

#include "analysis/occupancy/map_rule.h"
#include "volume/blocks/stream_adapters.h"
#include "volume/frames/settings.h"
#include "volume/map/distance_field.h"
#include "volume/mesh/mesher.h"
#include "volume/raycast/upright.h"

namespace tsdf {
namespace {

/// All that is held for a cell while the map is made, with room for a few treads.
constexpr size_t kCellBytes = 80;
constexpr double kMostCells = 1 << 28;

/// Some thousand small parts of the surface, and where they are.
struct SurfaceSample {
  std::vector<Facet> facets;
  std::vector<Double3> points_m;
};

SurfaceSample sampleSurface(const CodedVolume& volume, double voxel_size_m) {
  // A block of a plain surface has 64 voxels on it. An odd stride does not keep to one row.
  const size_t stride = volume.nearSurfaces().size() * kSliceVoxels / 8000 | 1;
  SurfaceSample sample;
  size_t passed = 0;
  for (const uint32_t number : volume.nearSurfaces()) {
    const CodedBlock block = volume.block(number);
    for (int i = 0; i < kBlockVoxels; ++i) {
      if (!isInside(block.codes[i]) || passed++ % stride != 0 || !block.isOnSurface(i)) continue;
      const Double3 voxel = volume.anchorVoxel() + (block.first + voxelInBlock(i)).as<double>();
      sample.points_m.push_back(voxel * voxel_size_m);
      sample.facets.push_back({normalized(block.slopeAt(i)), 1, sample.points_m.back()});
    }
  }
  return sample;
}

/// The frames that were taken from a known place within `crop`, in the order of their names.
std::vector<const Ledger::value_type*> placedFrames(const Ledger& ledger,
                                                    const std::optional<Bounds>& crop) {
  std::vector<const Ledger::value_type*> frames;
  for (const auto& entry : ledger) {
    if (entry.first.hasPosition() && (!crop || crop->holds(entry.first.pose().translation_m)))
      frames.push_back(&entry);
  }
  // A longer number is a later one.
  std::ranges::stable_sort(frames, {}, [](const Ledger::value_type* frame) {
    return std::pair(frame->second.label.size(), std::string_view(frame->second.label));
  });
  return frames;
}

/// Distances along rays may rise by any amount across true ground.
RiseLimits riseLimitsOf(const VolumeHeader& header) {
  constexpr int kNoLimit = 2 * kLevels;
  const VolumeSettings& settings = header.settings;
  const float lip_step = surfaceRule(header, 0).lip_step;
  const bool is_along_rays = (header.hasImages() && lip_step == 0) ||
                             (header.hasScans() && settings.cloud_method != CloudMethod::kSurface);
  const double voxel_levels = kLevels * settings.voxel_size_m / settings.truncation_m;
  return {is_along_rays ? kNoLimit : static_cast<int>(MapRule::kMostRiseVoxels * voxel_levels),
          lip_step > 0 ? static_cast<int>(lip_step * kLevels / kMaxSample) : kNoLimit};
}

EdgeBlur blurOf(const VolumeHeader& header) {
  // Where lips cannot be told from the ground, they are as long as the band is wide.
  const bool has_lips = header.hasImages() && surfaceRule(header, 0).lip_step == 0;
  const double band = header.settings.truncation_m / header.settings.voxel_size_m;
  return {header.hasImages(), has_lips ? static_cast<int>(std::ceil(band)) : 1};
}

/// The cells with ground that are joined to a start, with nothing in the way.
std::vector<bool> reachableCells(const CellGrid& grid, const Ground& ground,
                                 std::span<const CellFacts> facts) {
  std::vector<bool> is_reached(grid.size());
  std::vector<uint32_t> open;
  const auto enter = [&](uint32_t cell) {
    if (cell == CellGrid::kNone || is_reached[cell] || !ground.cells[cell].is_sure ||
        facts[cell].is_blocked)
      return;
    is_reached[open.emplace_back(cell)] = true;
  };
  for (const uint32_t start : ground.starts) enter(start);
  while (!open.empty()) {
    const uint32_t cell = open.back();
    open.pop_back();
    for (const CellPlace step : kCellSteps) enter(grid.beside(cell, step));
  }
  return is_reached;
}

/// Up is the floors' normal, or with no floor how the sensors were held.
Double3 findUp(const SensorHabits& habits, const std::optional<Double3>& floors_up) {
  return snappedToAxis(floors_up.value_or(habits.held().up), habits.worldIsSensors()
                                                                 ? MapRule::kLevelSensorCosine
                                                                 : MapRule::kLevelCosine);
}

[[noreturn]] void refuseForNoGround(Double3 up, const OccupancyOptions& options) {
  throw InputError(Message("no ground was found: no level surface of ", MapRule::kLeastPatchM2,
                           " m² lies below the sensor, with up along ", pointText(up), ". ",
                           options.bounds ? Message("Check that {bounds} holds the floor. ")
                           : options.min_weight > 0 ? Message("Lower {min-weight}. ")
                                                    : Message("The sensor must see the floor. "),
                           options.up ? Message("Check {up}, or leave it out.")
                                      : Message("If that is not up, give {up}.")));
}

}  // namespace

OptionGroup robotRows(OccupancyOptions& options) {
  const Option heights = customRow(
      "heights", "options.min_height_m", "LOW,HIGH",
      "what lies between these heights over the ground is in the robot's way",
      [&options] { return valuesOf(std::vector{options.min_height_m, options.max_height_m}); },
      [&options](const OptionValue& value) {
        const std::vector<double> heights_m = numbersOf(value, 2);
        if (!(heights_m[0] > 0 && heights_m[0] < heights_m[1]))
          throw Refusal{"two heights over the ground, with the lower first and above 0"};
        options.min_height_m = heights_m[0];
        options.max_height_m = heights_m[1];
      });
  return {"Occupancy map",
          {heights, row("max-step", TSDF_FIELD(options.max_step_m), "M", kPositive,
                        "the highest step that the robot can take, up or down")}};
}

FloorPlan::FloorPlan(const Field& field, const OccupancyOptions& options,
                     const MemoryBudget& memory) {
  requireInRange(options, robotRows);
  if (options.bounds) requireOrdered(*options.bounds, "bounds");
  const VolumeHeader& header = *field.header;
  const double voxel_m = header.settings.voxel_size_m;
  const std::optional<Bounds> crop = boundsOf(options.bounds);
  const BlockSource blocks = crop ? croppedTo(*crop, voxel_m, field.blocks) : field.blocks;
  const CodedVolume volume(*blocks(), holdRule(header, options.min_weight), memory);

  const SurfaceSample surface = sampleSurface(volume, voxel_m);
  const SensorHabits habits(header.ledger, surface.points_m);
  findings_.floors_up = habits.normalOfFloors(surface.facets);
  const Double3 up = options.up ? directionOf(*options.up) : findUp(habits, findings_.floors_up);
  grid_ = std::make_unique<CellGrid>(volume, up, voxel_m);
  const CellGrid& grid = *grid_;
  memory.require(grid.size() * kCellBytes, "the map", Message("crop it with {bounds}"));

  const auto frames = placedFrames(header.ledger, crop);
  findings_.path_has_order = !frames.empty() && !frames[0]->second.label.empty();
  std::vector<Double3> sensors;
  sensors.reserve(frames.size());
  for (const auto* frame : frames)
    sensors.push_back(grid.pointOf(frame->first.pose().translation_m));
  const RobotSize robot{options.min_height_m / voxel_m, options.max_height_m / voxel_m,
                        options.max_step_m / voxel_m};
  const Treads treads(volume, grid, robot.max_step, riseLimitsOf(header));
  Ground ground = findGround(treads, grid, sensors, robot.max_step);
  if (ground.starts.empty()) refuseForNoGround(up, options);

  std::vector<CellFacts> facts = surveyCells(volume, grid, treads, ground, robot, blurOf(header));
  closeGapsInWalls(grid, sensors, facts);
  if (findings_.path_has_order && habits.areLidars())
    findings_.track_cells = addVehicleTrack(grid, sensors, robot.max_step, ground, facts);
  judgeCells(ground, facts);
  if (ground.sensor_height) findings_.sensor_height_m = *ground.sensor_height * voxel_m;
  findings_.checked_height_m = checkedHeight(ground, robot) * voxel_m;
  ground_ = std::move(ground.cells);
  frame(sensors);
  tracePath(sensors);
}

void FloorPlan::judgeCells(const Ground& ground, std::span<const CellFacts> facts) {
  const CellGrid& grid = *grid_;
  const std::vector<bool> is_reached = reachableCells(grid, ground, facts);
  states_.assign(grid.size(), Occupancy::kUnknown);
  for (uint32_t cell = 0; cell < grid.size(); ++cell) {
    if (facts[cell].is_blocked) {
      states_[cell] = Occupancy::kOccupied;
      ++findings_.occupied_cells;
    }
    if (!is_reached[cell]) continue;
    if (facts[cell].is_seen_empty) states_[cell] = Occupancy::kFree;
    ++(facts[cell].is_seen_empty ? findings_.free_cells : findings_.unseen_cells);
    const double ground_m = (ground.cells[cell].height + grid.corner().z) * grid.cellSizeM();
    findings_.lowest_m = std::min(findings_.lowest_m, ground_m);
    findings_.highest_m = std::max(findings_.highest_m, ground_m);
  }
}

void FloorPlan::tracePath(std::span<const Double3> sensors) {
  for (const Double3 sensor : sensors) {
    const uint32_t cell = grid_->beneath(sensor);
    findings_.path.push_back({sensor.x - first_.x, sensor.y - first_.y,
                              cell != CellGrid::kNone ? states_[cell] : Occupancy::kUnknown});
  }
}

void FloorPlan::frame(std::span<const Double3> sensors) {
  const CellGrid& grid = *grid_;
  Bounds known;
  for (uint32_t cell = 0; cell < grid.size(); ++cell) {
    if (states_[cell] != Occupancy::kUnknown || ground_[cell].isOwn())
      known.take(grid.centreOfCell(cell, 0));
  }
  for (const Double3 sensor : sensors) {
    if (const uint32_t cell = grid.beneath(sensor); cell != CellGrid::kNone)
      known.take(grid.centreOfCell(cell, 0));
  }
  // A rim of unknown cells shows where the map ends.
  const Double3 first = floorEach(known.min_m) - Double3{1, 1, 0};
  const Double3 size = known.size() + Double3{3, 3, 0};
  if (size.x * size.y > kMostCells) {
    throw InputError(
        Message("the map would have ", size.x, " x ", size.y, " cells, and the limit is ",
                groupedText(static_cast<uint64_t>(kMostCells)), ". Crop it with {bounds}."));
  }
  first_ = {static_cast<int>(first.x), static_cast<int>(first.y)};
  const Double3 origin_m = (first + grid.corner()) * grid.cellSizeM();
  layout_ = {static_cast<int>(size.x),
             static_cast<int>(size.y),
             grid.cellSizeM(),
             {origin_m.x, origin_m.y},
             {},
             {},
             transformOf({grid.mapFromWorld(), {}})};
}

template <typename Visit>
void FloorPlan::forEachCell(const Visit& visit) const {
  for (uint32_t cell = 0; cell < grid_->size(); ++cell) {
    const int x = grid_->placeOf(cell).x - first_.x;
    const int y = grid_->placeOf(cell).y - first_.y;
    if (x >= 0 && y >= 0 && x < layout_.width && y < layout_.height)
      visit(size_t{1} * y * layout_.width + x, cell);
  }
}

void FloorPlan::read(size_t first_row, std::span<Occupancy> cells) const {
  std::ranges::fill(cells, Occupancy::kUnknown);
  const size_t first = first_row * layout_.width;
  forEachCell([&](size_t number, uint32_t cell) {
    if (number >= first && number < first + cells.size()) cells[number - first] = states_[cell];
  });
}

OccupancyMap FloorPlan::whole(const MemoryBudget& memory) const {
  OccupancyMap map = layout_;
  const size_t cells = size_t{1} * map.width * map.height;
  memory.require(cells * (sizeof(Occupancy) + sizeof(float)),
                 concat("a map of ", map.width, " x ", map.height, " cells"),
                 Message("crop it with {bounds}"));
  map.cells.resize(cells);
  read(0, map.cells);
  map.ground_m.assign(cells, std::numeric_limits<float>::quiet_NaN());
  forEachCell([&](size_t number, uint32_t cell) {
    if (ground_[cell].isOwn())
      map.ground_m[number] =
          static_cast<float>((ground_[cell].height + grid_->corner().z) * map.resolution_m);
  });
  return map;
}

void requireWhole(const OccupancyMap& map, const std::string& where) {
  if (map.width < 1 || map.height < 1 || map.cells.size() != size_t{1} * map.width * map.height)
    throw InputError(concat(where, "the map's cells do not fill its width and height."));
  if (std::ranges::any_of(map.cells, [](Occupancy cell) {
        return cell < Occupancy::kUnknown || cell > Occupancy::kOccupied;
      }))
    throw InputError(concat(where, "a cell is neither unknown, free nor occupied."));
}

}  // namespace tsdf
