#include "io/geometry/occupancy_file.h"

#include <algorithm>

#include "base/text.h"
#include "io/text/json.h"
#include "tsdf/errors.h"

namespace tsdf {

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
  if (map.width < 1 || map.height < 1 || map.cells.size() != size_t{1} * map.width * map.height)
    throw InputError(
        concat(path, ": not written, since the map's cells do not fill its width and height."));
  if (std::ranges::any_of(map.cells, [](Occupancy cell) {
        return cell < Occupancy::kUnknown || cell > Occupancy::kOccupied;
      }))
    throw InputError(
        concat(path, ": not written, since a cell is neither unknown, free nor occupied."));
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
      .write(concat("image: ", name,
                    "\nmode: trinary\nresolution: ", fixedText(map.resolution_m, 9), "\norigin: [",
                    fixedText(map.origin_m[0], 9), ", ", fixedText(map.origin_m[1], 9),
                    ", 0.0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"));
  OutputFile::commitTogether(files);
}

}  // namespace tsdf
