#include "cli/grid_output.h"

#include "formats/geometry/grid_file.h"
#include "model/model_making.h"

namespace tsdf {

std::optional<Bounds> readBounds(const OptionValues& options) {
  return boundsOf(options.box("bounds"));
}

void writeDenseField(const Path& path, const Field& field, const std::string& name,
                     const Arguments& arguments, Report& report, Console& console) {
  const OptionValues& options = arguments.options;
  const double most_voxels = options.number(kMaxVoxelsOption.name, Sign::kPositive).value_or(250e6);
  std::optional<Bounds> crop = readBounds(options);
  if (crop) crop = {crop->min_m - field.shift_m, crop->max_m - field.shift_m};
  const Bounds centres = observedCentres(*field.blocks(), field.settings.voxel_size_m, crop);
  if (centres.empty()) {
    throw InputError(concat(path, ": not written, since there is no observed voxel",
                            crop ? " within --bounds" : "",
                            ". `tsdf_fuse info` shows where a volume lies."));
  }
  DenseGrid grid = denseGridOf(*field.blocks(), field.settings, centres, most_voxels,
                               arguments.memory, toText(path));
  grid.origin_m = grid.origin_m + field.shift_m;
  if (!field.has_sums) grid.weights = Array<float>();
  console.warn(writeGrid(path, grid, name));
  report.line("grid", concat(path, ": ", grid.size.x, " x ", grid.size.y, " x ", grid.size.z,
                             " voxels, the first at ", pointText(grid.origin_m)));
  report.setPath("grid", path);
  report.set("shape", {grid.size.x, grid.size.y, grid.size.z});
  report.set("origin", grid.origin_m);
}

}  // namespace tsdf
