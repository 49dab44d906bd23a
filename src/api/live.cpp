// The methods of Volume that a robot's loop calls.

#include "analysis/clearance_grid.h"
#include "analysis/occupancy/floor_plan.h"
#include "api/volume_state.h"
#include "io/geometry/occupancy_file.h"
#include "tsdf/volume.h"

namespace tsdf {

void Volume::limitWeight(double observations) {
  VolumeState::of(*this).change([&](Map& map) { map.limitWeight(observations); });
}

void Volume::fade(double factor) {
  VolumeState::of(*this).change([&](Map& map) { map.fade(factor); });
}

void Volume::crop(const Region& box) {
  VolumeState::of(*this).change([&](Map& map) { map.crop(box); });
}

void Volume::erase(const Region& box) {
  VolumeState::of(*this).change([&](Map& map) { map.erase(box); });
}

std::vector<Clearance> Volume::clearance(const std::vector<std::array<double, 3>>& points_m,
                                         const ClearanceOptions& options) const {
  std::vector<Clearance> answers(points_m.size());
  clearance(reinterpret_cast<const double*>(points_m.data()), answers.size(), answers.data(),
            options);
  return answers;
}

void Volume::clearance(const double* points_m, size_t count, Clearance* answers,
                       const ClearanceOptions& options, Memory memory) const {
  VolumeState::of(*this).read(
      [&](Map& map) { map.clearance({{points_m, true, count}, answers}, options, memory); });
}

void Volume::clearance(const float* points_m, size_t count, Clearance* answers,
                       const ClearanceOptions& options, Memory memory) const {
  VolumeState::of(*this).read(
      [&](Map& map) { map.clearance({{points_m, false, count}, answers}, options, memory); });
}

ClearanceView Volume::clearanceView(const ClearanceOptions& options,
                                    const std::optional<Region>& bounds) const {
  return answer<&VolumeState::read>(*this, [&](Map& map) {
    map.requireOnGpu();
    return map.updateClearance(options, bounds);
  });
}

Grid Volume::clearanceGrid(const ClearanceOptions& options, const std::optional<Region>& bounds,
                           double max_voxels) const {
  return answer<&VolumeState::read>(*this, [&](Map& map) {
    DenseGrid dense = denseGridOf(fieldOf(map), boundsOf(bounds), max_voxels, {}, "the grid");
    fillWithClearance(dense, map, options);
    return gridOf(dense);
  });
}

OccupancyMap Volume::occupancyMap(const OccupancyOptions& options) const {
  return answer<&VolumeState::read>(*this, [&](Map& map) {
    return FloorPlan(fieldOf(map), options, map.memory()).whole(map.memory());
  });
}

std::vector<float> OccupancyMap::distances(const MapDistanceOptions& options) const {
  std::vector<float> distances_m;
  runForCaller([&] { distances_m = distancesIn(*this, options); });
  return distances_m;
}

void OccupancyMap::save(const Path& path) const {
  runForCaller([&] { writeOccupancy(path, *this); });
}

MeshUpdates Volume::meshUpdates(const SurfaceOptions& options) {
  return answer<&VolumeState::read>(*this,
                                    [&](Map& map) { return map.meshUpdates(options.min_weight); });
}

}  // namespace tsdf
