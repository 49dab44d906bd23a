#include "blocks/stream_adapters.h"
#include "cli/grid_output.h"

#include "analysis/planning_maps.h"
#include "formats/geometry/grid_file.h"
#include "formats/geometry/occupancy_file.h"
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

void exportOccupancy(const Path& path, Map& map, const OptionValues& options, Report& report,
                     Console& console) {
  OccupancyOptions wanted;
  if (options.has("heights")) {
    const std::vector<double> heights_m = options.numbers("heights", 2);
    wanted = {heights_m[0], heights_m[1]};
  }
  wanted.up = options.choice<MapUp>("up").value_or(MapUp::kZ);
  wanted.min_weight = options.number("min-weight", Sign::kNotNegative).value_or(0);
  const OccupancyRows rows({map.header().settings, {}, true, [&] { return map.blocks(); }}, wanted,
                           readBounds(options));
  if (!map.header().settings.free_space)
    console.warn(
        "the volume holds no free space, so open floor is unknown. Fuse with --free-space.");
  const OccupancyMap& grid = rows.layout();
  size_t free_cells = 0;
  size_t occupied_cells = 0;
  writeOccupancy(path, grid, map.memory().freeBytes(streamBytes()) / 2,
                 [&](size_t first_row, std::span<Occupancy> cells) {
                   rows.read(first_row, cells);
                   free_cells += std::ranges::count(cells, Occupancy::kFree);
                   occupied_cells += std::ranges::count(cells, Occupancy::kOccupied);
                 });
  const std::array<Output, 2> files = occupancyOutputs(path);
  const Path& image = files[0].path;
  const Path& description = files[1].path;
  report.line("map", concat(image, " and ", description, ": ", grid.width, " x ", grid.height,
                            " cells, ", groupedText(free_cells), " free and ",
                            groupedText(occupied_cells), " occupied"));
  report.setPath("image", image);
  report.setPath("map", description);
  report.set("shape", {grid.width, grid.height});
  report.set("origin", grid.origin_m);
  report.set("free_cells", free_cells);
  report.set("occupied_cells", occupied_cells);
}

void exportGrid(const Path& path, Map& map, const Arguments& arguments, Report& report,
                Console& console) {
  const Field field{map.header().settings, {}, true, [&] { return map.blocks(); }};
  if (const auto clearance = readClearanceOptions(arguments.options, field.settings)) {
    Arguments beside_field = arguments;
    beside_field.memory.setAside(
        bytesForClearance(map, map.boundsWithin(readBounds(arguments.options))));
    writeDenseField(path, field, "distance", beside_field, report, console,
                    [&](DenseGrid& grid) { fillWithClearance(grid, map, *clearance); });
  } else if (arguments.options.has("min-weight")) {
    throw InputError(
        "--min-weight is for points, maps and --distance-field: a grid has every voxel. Leave it "
        "out.");
  } else {
    writeDenseField(path, field, "tsdf", arguments, report, console);
  }
}

/// Throws InputError unless the options all suit the kind of file.
void requireSuitedTo(const Path& path, const OptionValues& options) {
  for (const Option& option : clearanceOptions().options) {
    if (options.has(option.name) && !isGridPath(path))
      throw InputError(
          concat(path, ": --", option.name, " is for a grid. Use .npz, .vti or .bin."));
  }
  for (const char* name : {"heights", "up"}) {
    if (options.has(name) && !isOccupancyPath(path))
      throw InputError(concat(path, ": --", name, " is for an occupancy map. Use .pgm."));
  }
}

ExitStatus runExport(const Arguments& arguments, Console& console) {
  Report report;
  const OptionValues& options = arguments.options;
  const std::optional<Path> path = options.path("output");
  if (!path) throw InputError("export needs a file to write. Add -o grid.npz, for example.");
  const bool as_points = extensionOf(*path) == ".ply" || extensionOf(*path) == ".pcd";
  if (!as_points && !isGridPath(*path) && !isOccupancyPath(*path)) {
    throw InputError(concat(*path,
                            ": the extension is not one that export writes. Use .npz, .vti or .bin "
                            "for a grid, .ply or .pcd for points, and .pgm for an occupancy map."));
  }
  requireSuitedTo(*path, options);
  if (isOccupancyPath(*path)) {
    checkOutputs(occupancyOutputs(*path), arguments.inputs());
  } else {
    checkOutput(as_points ? Output(*path) : gridOutput(*path), arguments.inputs());
  }

  Map map = arguments.openMap();
  reportSettings(map.header(), report);
  if (as_points) {
    exportPoints(*path, map, arguments, report, console);
  } else if (isOccupancyPath(*path)) {
    exportOccupancy(*path, map, options, report, console);
  } else {
    exportGrid(*path, map, arguments, report, console);
  }
  report.endStage("export");
  report.addTimes();
  console.print(report);
  return kDone;
}

}  // namespace

Command exportCommand() {
  return {
      "export",
      "VOLUME -o FILE [options]",
      "Write a volume as a dense grid, as points with normals, or as a map for a planner.",
      "  tsdf_fuse export kitchen.tsdf -o kitchen.vti\n"
      "  tsdf_fuse export kitchen.tsdf --bounds -1,-1,1,1,1,3 -o table.npz\n"
      "  tsdf_fuse export kitchen.tsdf -o kitchen.pcd\n"
      "  tsdf_fuse export room.tsdf --distance-field -o distances.npz\n"
      "  tsdf_fuse export room.tsdf --heights 0.1,1.2 -o map.pgm\n",
      1,
      1,
      {{"Output",
        {{"output", "FILE", "a grid: .npz, .vti or .bin; points: .ply or .pcd; a map: .pgm", 'o'},
         {"bounds", kBoxValue, "keep only what lies in this box, in metres"},
         kMaxVoxelsOption,
         {"min-weight", "N", "leave out voxels with fewer full observations"}}},
       clearanceOptions(),
       {"Occupancy map, with a .yaml file for ROS",
        {{"heights", "LOW,HIGH", "only voxels between these heights count (default: 0.1,1.5)"},
         {"up", "z|y|-y", "the axis that points up (default: z)"}}}},
      runExport};
}

}  // namespace tsdf
