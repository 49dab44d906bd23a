#include "cli/grid_output.h"

#include "formats/geometry/grid_file.h"
#include "formats/mesh/mesh_writer.h"

namespace tsdf {
namespace {

void exportPoints(const Path& path, Map& map, const Arguments& arguments, Report& report,
                  Console& console) {
  const OptionValues& options = arguments.options;
  const VolumeSettings& settings = map.header().settings;
  const std::optional<Bounds> crop = readBounds(options);
  const double min_weight = options.number("min-weight", Sign::kNotNegative).value_or(0);
  StreamedMesh parts = map.mesh(min_weight, crop);
  Mesh mesh =
      parts.joined(arguments.memory, parts.bytes(), concat(path, ": not written: export"),
                   crop ? Message("choose a smaller box") : Message("crop it with {bounds}"));
  if (mesh.vertices.empty()) {
    throw InputError(concat(path,
                            ": not written, since there is no surface. Check --bounds and "
                            "--min-weight against `tsdf_fuse info`."));
  }
  console.warn(writePoints(path, mesh, {map.header().hasColor(), settings.voxel_size_m}));
  report.line("points", concat(path, ": ", countText(mesh.vertices.size(), "point")));
  report.setPath("cloud", path);
  report.set("points", mesh.vertices.size());
}

ExitStatus runExport(const Arguments& arguments, Console& console) {
  Report report;
  const OptionValues& options = arguments.options;
  const std::optional<Path> path = options.path("output");
  if (!path) throw InputError("export needs a file to write. Add -o grid.npz, for example.");
  const bool as_points = extensionOf(*path) == ".ply" || extensionOf(*path) == ".pcd";
  if (!as_points && !isGridPath(*path)) {
    throw InputError(concat(*path,
                            ": the extension is not one that export writes. Use .npz, .vti "
                            "or .bin for a grid, and .ply or .pcd for points."));
  }
  if (!as_points && options.has("min-weight")) {
    throw InputError("--min-weight is for points: a grid has every voxel. Leave it out.");
  }
  requireWritable(*path);
  requireDistinct({*path}, arguments.paths);
  Map map = arguments.openMap();

  reportSettings(map.header(), report);
  if (as_points) {
    exportPoints(*path, map, arguments, report, console);
  } else {
    const Field field{map.header().settings, {}, true, [&] { return map.blocks(); }};
    writeDenseField(*path, field, "tsdf", arguments, report, console);
  }
  report.endStage("export");
  report.addTimes();
  console.print(report);
  return kDone;
}

}  // namespace

Command exportCommand() {
  return {"export",
          "VOLUME -o FILE [options]",
          "Write a volume as a dense grid, or its surface as points with normals.",
          "  tsdf_fuse export kitchen.tsdf -o kitchen.vti\n"
          "  tsdf_fuse export kitchen.tsdf --bounds -1,-1,1,1,1,3 -o table.npz\n"
          "  tsdf_fuse export kitchen.tsdf -o kitchen.pcd\n",
          1,
          1,
          {{"Output",
            {{"output", "FILE", "a grid: .npz, .vti or .bin; or points: .ply or .pcd", 'o'},
             {"bounds", kBoxValue, "keep only what lies in this box, in metres"},
             kMaxVoxelsOption,
             {"min-weight", "N", "for points: leave out voxels with fewer full observations"}}}},
          runExport};
}

}  // namespace tsdf
