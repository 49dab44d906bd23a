#include "pipeline/calls/shared_steps.h"

#include "analysis/clearance_grid.h"
#include "api/volume_state.h"
#include "io/geometry/grid_file.h"
#include "io/mesh/mesh_writer.h"
#include "pipeline/map_output.h"
#include "pipeline/reporting.h"

namespace tsdf {
namespace {

void exportPoints(Map& map, const ExportOptions& options, Call& call) {
  const Path& path = options.file;
  Report& report = call.report;
  const VolumeSettings& settings = map.header().settings;
  StreamedMesh parts = map.mesh(options.min_weight, boundsOf(options.bounds));
  Mesh mesh = parts.joined(
      map.memory(), parts.bytes(), concat(path, ": not written: export"),
      options.bounds ? Message("choose a smaller box") : Message("crop it with {bounds}"));
  if (mesh.vertices.empty()) {
    throw InputError(Message(path,
                             ": not written, since there is no surface. Check {bounds} and "
                             "{min-weight} against `tsdf_fuse info`."));
  }
  call.warn(writePoints(path, mesh, {map.header().hasColor(), settings.voxel_size_m}));
  report.line("points", concat(path, ": ", countText(mesh.vertices.size(), "point")));
  report.setPath("cloud", path);
  report.set("points", mesh.vertices.size());
}

void exportOccupancy(Map& map, const ExportOptions& options, Call& call) {
  OccupancyOptions wanted = options.occupancy;
  wanted.min_weight = options.min_weight;
  if (options.bounds) wanted.bounds = options.bounds;
  writeMaps({options.file}, map, wanted, call);
}

void exportGrid(Map& map, const ExportOptions& options, Call& call) {
  const std::optional<Bounds> bounds = boundsOf(options.bounds);
  const auto clearance = clearanceFor(options.distance_field, options.clearance, options.min_weight,
                                      options.given, map.header().settings);
  if (!clearance && options.given.has("min-weight")) {
    throw InputError(
        Message("{min-weight} is for points, maps and {distance-field}: a grid has every voxel. "
                "Leave it out."));
  }
  MemoryBudget memory = call.memory;
  if (clearance) memory.setAside(bytesForClearance(map, map.boundsWithin(bounds)));
  DenseGrid grid = denseGridOf(fieldOf(map), bounds, options.max_voxels, memory,
                               concat(options.file, ": not written"));
  if (clearance) fillWithClearance(grid, map, *clearance);
  writeAndReportGrid(options.file, grid, clearance ? "distance" : "tsdf", call);
}

bool isPointsPath(const Path& path) {
  return extensionOf(path) == ".ply" || extensionOf(path) == ".pcd";
}

/// Throws InputError unless the file can be written, and the options all suit its kind.
void checkExport(const VolumeOrFile& volume, ExportOptions& options) {
  const Path& path = options.file;
  if (path.empty()) throw InputError("export needs a file to write. Add -o grid.npz, for example.");
  if (!isPointsPath(path) && !isGridPath(path) && !isMapPath(path)) {
    throw InputError(concat(
        path,
        ": the extension is not one that export writes. Use .npz, .vti or .bin "
        "for a grid, .ply or .pcd for points, and .yaml, .pgm or .png for an occupancy map."));
  }
  const auto for_grid =
      firstGiven(clearanceRows(options.distance_field, options.clearance), options.given);
  if (for_grid && !isGridPath(path))
    throw InputError(Message(path, ": ", *for_grid, " is for a grid. Use .npz, .vti or .bin."));
  for (const char* name : {"heights", "max-step", "up"}) {
    if (options.given.has(name) && !isMapPath(path))
      throw InputError(Message(path, ": ", Setting{name}, " is for an occupancy map. Use .yaml."));
  }

  const std::vector<Path> inputs = inputsOf(options, {volume.file});
  if (isMapPath(path)) return checkOutputs(mapOutputs({path}), inputs);
  checkOutput(isPointsPath(path) ? Output(path) : gridOutput(path), inputs);
}

}  // namespace

Summary exportVolume(const VolumeOrFile& volume, ExportOptions options,
                     const RunObserver& observer) {
  return perform(options, observer, [&](Call& call) {
    checkExport(volume, options);
    call.begin("exporting");
    call.withMap(volume, [&](Map& map) {
      reportSettings(map.header(), call.report);
      const auto write = isPointsPath(options.file) ? exportPoints
                         : isMapPath(options.file)  ? exportOccupancy
                                                    : exportGrid;
      write(map, options, call);
    });
    call.report.endStage("export");
    call.report.addTimes();
    return call.summary();
  });
}

}  // namespace tsdf
