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
  const double most_voxels =
      options.number(kMaxVoxelsOption.name, Sign::kPositive).value_or(kDefaultMaxVoxels);
  const DenseGrid grid = denseGridOf(field, readBounds(options), most_voxels, arguments.memory,
                                     concat(path, ": not written"));
  console.warn(writeGrid(path, grid, name));
  report.line("grid", concat(path, ": ", grid.size.x, " x ", grid.size.y, " x ", grid.size.z,
                             " voxels, the first at ", pointText(grid.origin_m)));
  report.setPath("grid", path);
  report.set("shape", {grid.size.x, grid.size.y, grid.size.z});
  report.set("origin", grid.origin_m);
}

}  // namespace tsdf
