#include "io/geometry/occupancy_file.h"

#include <algorithm>

#include "analysis/occupancy/floor_plan.h"
#include "base/text.h"
#include "io/text/json.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

/// ROS passes over keys that it does not know.
std::string frameText(const OccupancyMap& map) {
  const Quaternion turn = quaternionOf(poseOf(map.map_from_world).rotation);
  std::vector<std::string> numbers;
  // Adding zero turns -0 into 0.
  for (const double number : {turn.xyz.x, turn.xyz.y, turn.xyz.z, turn.w})
    numbers.push_back(fixedText((turn.w < 0 ? -number : number) + 0.0, 9));
  return concat("# The rotation from the poses' world to the map's frame, as x, y, z, w.\n",
                "map_from_world: [", join(numbers, ", "), "]\n");
}

}  // namespace

bool isOccupancyPath(const Path& path) {
  return extensionOf(path) == ".pgm" || extensionOf(path) == ".yaml";
}

std::array<Output, 2> occupancyOutputs(const Path& path) {
  if (!isOccupancyPath(path))
    throw InputError(
        concat(path, ": the extension is not that of an occupancy map. Use .pgm or .yaml."));
  const auto with = [&](const char* extension) {
    return extensionOf(path) == extension ? path : Path(path).replace_extension(extension);
  };
  const auto describes_map = [](std::string_view start, uint64_t /*size*/) {
    return start.find("image:") != std::string_view::npos &&
           start.find("resolution:") != std::string_view::npos;
  };
  return {Output(with(".pgm")), Output(with(".yaml"), {"a map's description", "", describes_map})};
}

void writeOccupancy(const Path& path, const OccupancyMap& map) {
  requireWhole(map, concat(path, ": not written, since "));
  writeOccupancy(path, map, 0, [&](size_t first_row, std::span<Occupancy> cells) {
    std::copy_n(&map.cells[first_row * map.width], cells.size(), cells.begin());
  });
}

void writeOccupancy(const Path& path, const OccupancyMap& map, size_t band_bytes,
                    const OccupancyReader& read) {
  const std::array<Output, 2> outputs = occupancyOutputs(path);
  checkOutputs(outputs);

  // With the thresholds below, these grey levels are read as unknown, free and occupied.
  constexpr std::array<uint8_t, 3> kGreys = {205, 254, 0};
  std::list<OutputFile> files;
  OutputFile& image = files.emplace_back(outputs[0].path);
  image.write(concat("P5\n", map.width, " ", map.height, "\n255\n"));
  const size_t width = map.width;
  const size_t band_rows =
      std::clamp<size_t>(band_bytes / sizeof(Occupancy) / width, 1, map.height);
  std::vector<Occupancy> band(band_rows * width);
  std::vector<uint8_t> greys(width);
  // The image starts with the map's last row.
  for (size_t end = map.height; end > 0;) {
    const size_t first = end - std::min(end, band_rows);
    read(first, std::span(band).first((end - first) * width));
    for (; end > first; --end) {
      std::ranges::transform(std::span(band).subspan((end - 1 - first) * width, width),
                             greys.begin(),
                             [&](Occupancy cell) { return kGreys.at(static_cast<size_t>(cell)); });
      image.write(greys.data(), greys.size());
    }
  }
  // A JSON string is also a YAML string.
  const std::string name = jsonText(Json(toText(outputs[0].path.filename())));
  files.emplace_back(outputs[1].path)
      .write(
          concat("image: ", name, "\nmode: trinary\nresolution: ", fixedText(map.resolution_m, 9),
                 "\norigin: [", fixedText(map.origin_m[0], 9), ", ", fixedText(map.origin_m[1], 9),
                 ", 0.0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n", frameText(map)));
  OutputFile::commitTogether(files);
}

}  // namespace tsdf
