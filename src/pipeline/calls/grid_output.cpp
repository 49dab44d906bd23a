#include "pipeline/calls/shared_steps.h"

#include "io/geometry/grid_file.h"
#include "surface/model_making.h"

namespace tsdf {

std::optional<ClearanceOptions> clearanceFor(bool is_wanted, ClearanceOptions clearance,
                                             double min_weight, const GivenOptions& given,
                                             const VolumeSettings& settings) {
  if (is_wanted) {
    if (!given.has("max-distance"))
      clearance.max_distance_m = std::min(clearance.max_distance_m, 250 * settings.voxel_size_m);
    clearance.min_weight = min_weight;
    return clearance;
  }
  for (const char* name : {"max-distance", "unknown-is-obstacle"}) {
    if (given.has(name))
      throw InputError(Message(Setting{name}, " is for {distance-field}. Add that."));
  }
  return std::nullopt;
}

void writeAndReportGrid(const Path& path, const DenseGrid& grid, const std::string& name,
                        Call& call) {
  Report& report = call.report;
  call.warn(writeGrid(path, grid, name));
  report.line("grid", concat(path, ": ", grid.size.x, " x ", grid.size.y, " x ", grid.size.z,
                             " voxels, the first at ", pointText(grid.origin_m)));
  report.setPath("grid", path);
  report.set("shape", {grid.size.x, grid.size.y, grid.size.z});
  report.set("origin", grid.origin_m);
}

}  // namespace tsdf
