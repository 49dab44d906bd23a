#include "cli/grid_output.h"

#include "formats/geometry/grid_file.h"
#include "model/model_making.h"

namespace tsdf {

std::optional<Bounds> readBounds(const OptionValues& options) {
  return boundsOf(options.box("bounds"));
}

OptionGroup clearanceOptions() {
  return {"Distances for planning",
          {{"distance-field", "", "give the Euclidean distance to the nearest surface"},
           {"max-distance", "M", "cut it off here (default: 2, or 250 voxels if that is less)"},
           {"unknown-is-obstacle", "", "measure to unknown space too; needs --free-space"}}};
}

std::optional<ClearanceOptions> readClearanceOptions(const OptionValues& options,
                                                     const VolumeSettings& settings) {
  if (options.flag("distance-field")) {
    return ClearanceOptions{
        options.number("max-distance", Sign::kPositive)
            .value_or(std::min(ClearanceOptions().max_distance_m, 250 * settings.voxel_size_m)),
        options.flag("unknown-is-obstacle"),
        options.number("min-weight", Sign::kNotNegative).value_or(0)};
  }
  for (const char* name : {"max-distance", "unknown-is-obstacle"}) {
    if (options.has(name))
      throw InputError(concat("--", name, " is for --distance-field. Add that."));
  }
  return std::nullopt;
}

void writeDenseField(const Path& path, const Field& field, const std::string& name,
                     const Arguments& arguments, Report& report, Console& console,
                     const std::function<void(DenseGrid&)>& change) {
  const OptionValues& options = arguments.options;
  const double most_voxels =
      options.number(kMaxVoxelsOption.name, Sign::kPositive).value_or(kDefaultMaxVoxels);
  DenseGrid grid = denseGridOf(field, readBounds(options), most_voxels, arguments.memory,
                               concat(path, ": not written"));
  if (change) change(grid);
  console.warn(writeGrid(path, grid, name));
  report.line("grid", concat(path, ": ", grid.size.x, " x ", grid.size.y, " x ", grid.size.z,
                             " voxels, the first at ", pointText(grid.origin_m)));
  report.setPath("grid", path);
  report.set("shape", {grid.size.x, grid.size.y, grid.size.z});
  report.set("origin", grid.origin_m);
}

}  // namespace tsdf
