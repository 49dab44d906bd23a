#include "pipeline/map_output.h"

#include "analysis/occupancy/map_picture.h"
#include "api/volume_state.h"
#include "io/geometry/occupancy_file.h"
#include "io/image/image_file.h"
#include "pipeline/picture_output.h"
#include "volume/frames/settings.h"

namespace tsdf {
namespace {

std::string metresText(double length_m) {
  return fixedText(std::fabs(length_m) < 0.005 ? 0 : length_m, 2);
}

/// Such as "-y", or the numbers of a direction that is no axis.
std::string directionText(Double3 up) {
  return maxMagnitude(up) == 1 ? textOf(valuesOf(UpAxis{up.x, up.y, up.z})[0]) : pointText(up);
}

void reportFrame(const FloorPlan& plan, const OccupancyOptions& options, Call& call) {
  const Transform& map_from_world = plan.layout().map_from_world;
  const Mat3<double> axes = poseOf(map_from_world).rotation;
  const std::optional<Double3>& floors_up = plan.findings().floors_up;
  call.report.line("up", concat(directionText(axes.z), options.up  ? ", as given"
                                                       : floors_up ? ", found from the floors"
                                                                   : ", as the sensors were held"));
  call.report.line("frame", axes.z.z == 1
                                ? "the map's axes are the world's"
                                : concat("the map's x is the world's ", directionText(axes.x),
                                         ", and its y is ", directionText(axes.y)));
  call.report.set("up", axes.z);
  call.report.set("map_from_world", map_from_world.rows);
  constexpr double kCos20Degrees = 0.94;
  if (floors_up && dot(*floors_up, axes.z) < kCos20Degrees) {
    call.warn(Message("the floors seem to face ", pointText(*floors_up),
                      ", so the map may be of a wall. Check {up}, or leave it out"));
  }
}

void reportGround(const FloorPlan::Findings& found, const OccupancyOptions& options,
                  Report& report) {
  const bool is_reached = found.lowest_m <= found.highest_m;
  std::string text = is_reached ? concat("from ", metresText(found.lowest_m), " to ",
                                         metresText(found.highest_m), " m in the map's z")
                                : "none of it is clear";
  if (found.sensor_height_m)
    text += concat(", ", metresText(*found.sensor_height_m), " m below the sensor");
  report.line("ground", text);
  report.set("ground", is_reached ? Json{found.lowest_m, found.highest_m} : Json());
  report.set("sensor_height", found.sensor_height_m ? Json(*found.sensor_height_m) : Json());
  report.set("checked_height", found.checked_height_m);
  if (metresText(found.checked_height_m) != metresText(options.max_height_m)) {
    report.line("", concat("free cells were seen to be empty up to ",
                           metresText(found.checked_height_m), " m, and may hide higher things"));
  }
}

void reportPath(const FloorPlan::Findings& found, Report& report) {
  if (found.path.empty()) return;
  const auto share = [&](Occupancy state) {
    return static_cast<double>(std::ranges::count(found.path, state, &FloorPlan::Stop::state)) /
           static_cast<double>(found.path.size());
  };
  report.line("path",
              concat(fixedText(100 * share(Occupancy::kFree), 0), "% in free cells, and ",
                     fixedText(100 * share(Occupancy::kOccupied), 0), "% in occupied ones"));
  if (found.track_cells > 0)
    report.line("", concat("the vehicle stood on ", countText(found.track_cells, "cell"),
                           " whose ground was not seen"));
  report.set("path_free", share(Occupancy::kFree));
  report.set("path_occupied", share(Occupancy::kOccupied));
}

void warnOfLittleFree(const FloorPlan::Findings& found, const VolumeSettings& settings,
                      Call& call) {
  if (!settings.free_space) {
    call.warn(Message(
        "the volume holds no free space, so open floor is unknown. Fuse with {free-space}."));
  } else if (found.unseen_cells > 4 * found.free_cells) {
    call.warn(
        Message("most of the ground is not free, since too little was seen above it. Tilt the "
                "sensor up, or lower {heights} to the robot's own"));
  } else if (found.free_cells == 0) {
    call.warn(Message("no cell is free. Check the poses by the mesh, and then {up} and {heights}"));
  }
}

}  // namespace

bool isMapPath(const Path& path) { return isOccupancyPath(path) || extensionOf(path) == ".png"; }

std::vector<Output> mapOutputs(const std::vector<Path>& paths) {
  std::vector<Output> outputs;
  for (const Path& path : paths) {
    if (!isOccupancyPath(path)) {
      outputs.push_back(pictureOutput(path));
      continue;
    }
    for (const Output& output : occupancyOutputs(path)) outputs.push_back(output);
  }
  return outputs;
}

void suitToMaps(FusionOptions& options) {
  // ROS's planners have cells of this size.
  constexpr double kCellM = 0.05;
  options.least_default_voxel_m = kCellM;
  if (options.given.has("free-space")) return;
  if (options.carve) {
    throw InputError(Message(
        "a map needs free space, which clears what frames saw through. Leave out {carve}."));
  }
  options.free_space = true;
}

OccupancyOptions mapOptionsOf(const FuseToFilesOptions& asked) {
  OccupancyOptions options = asked.occupancy;
  if (asked.model.min_weight > 0) options.min_weight = asked.model.min_weight;
  if (asked.model.bounds) options.bounds = asked.model.bounds;
  // With a mesh, up says how to turn that, and so nothing of the world.
  if (std::ranges::all_of(asked.meshes, isMapPath) && asked.given.hasOwn("up"))
    options.up = asked.model.up;
  return options;
}

void writeMaps(const std::vector<Path>& paths, Map& map, const OccupancyOptions& options,
               Call& call) {
  const FloorPlan plan(fieldOf(map), options, map.memory());
  const FloorPlan::Findings& found = plan.findings();
  const OccupancyMap& layout = plan.layout();
  Report& report = call.report;
  reportFrame(plan, options, call);
  reportGround(found, options, report);
  reportPath(found, report);
  warnOfLittleFree(found, map.header().settings, call);

  std::vector<std::string> names;
  for (const Path& path : paths) {
    if (isOccupancyPath(path)) {
      writeOccupancy(
          path, layout, map.memory().freeBytes() / 2,
          [&](size_t first_row, std::span<Occupancy> cells) { plan.read(first_row, cells); });
      const std::array<Output, 2> files = occupancyOutputs(path);
      names.push_back(concat(files[0].path, " and ", files[1].path));
      report.setPath("image", files[0].path);
      report.setPath("map", files[1].path);
    } else {
      requireMemoryForPicture(
          map.memory(), mapPictureBytes(plan) / sizeof(Rgba) * kWritingBytesPerPixel,
          concat(path, ": not written: the picture"), Message("crop it with {bounds}"));
      writeImage(path, mapPicture(plan));
      names.push_back(toText(path));
      report.setPath("picture", path);
    }
  }
  report.line("map", concat(join(names, ", "), ": ", layout.width, " x ", layout.height, " cells, ",
                            groupedText(found.free_cells), " free and ",
                            groupedText(found.occupied_cells), " occupied"));
  report.set("shape", {layout.width, layout.height});
  report.set("origin", layout.origin_m);
  report.set("free_cells", found.free_cells);
  report.set("occupied_cells", found.occupied_cells);
}

}  // namespace tsdf
