#include "io/geometry/grid_file.h"

#include <sstream>

#include "base/binary.h"
#include "base/file.h"
#include "io/module_loader.h"
#include "io/text/text_file.h"

namespace tsdf {
namespace {

constexpr float kUnobserved = std::numeric_limits<float>::quiet_NaN();

/// A .bin file starts with this. Distances over the truncation follow, with 1 where unobserved.
struct BinHeader {
  Float3 size;
  Float3 origin_m;
  float voxel_size_m;
  float truncation_m;
};
static_assert(sizeof(BinHeader) == 32);

Double3 decimalsOf(Float3 a) { return {decimalOf(a.x), decimalOf(a.y), decimalOf(a.z)}; }

std::string writeBin(const Path& path, const DenseGrid& grid) {
  const BinHeader header{grid.size.as<float>(), grid.origin_m.as<float>(),
                         static_cast<float>(grid.voxel_size_m),
                         static_cast<float>(grid.truncation_m)};
  Array<float> shares(grid.count());
  std::ranges::transform(grid.distances_m, shares.begin(), [&](float distance_m) {
    return std::isnan(distance_m) ? 1 : distance_m / header.truncation_m;
  });
  OutputFile file(path);
  file.write(&header, sizeof header);
  file.write(shares.data(), shares.size() * sizeof(float));
  file.commit();
  const double moved_m = length(header.origin_m.as<double>() - grid.origin_m);
  if (moved_m < grid.voxel_size_m / 256) return {};
  return concat(path, ": this format rounds the origin by ", moved_m,
                " m. Write .npz or .vti to keep it exact.");
}

DenseGrid decodeBin(std::span<const uint8_t> bytes, const std::string& where) {
  const std::string message =
      where +
      ": its size is not that of 8 floats and then the grid that they describe, as in "
      "tsdf-fusion's tsdf.bin. Check that it is the right file, and whole.";
  ByteReader in(bytes, message);
  const auto header = in.get<BinHeader>();
  const Double3 size = header.size.as<double>();
  for (const double side : {size.x, size.y, size.z}) {
    if (!(side >= 1 && side <= 1 << 24) || side != std::floor(side)) throw InputError(message);
  }
  if (size.x * size.y * size.z * sizeof(float) != static_cast<double>(in.left()) ||
      !(header.truncation_m > 0)) {
    throw InputError(message);
  }
  DenseGrid grid{size.as<int32_t>(),
                 decimalsOf(header.origin_m),
                 decimalOf(header.voxel_size_m),
                 decimalOf(header.truncation_m),
                 {},
                 {}};
  grid.distances_m.resize(grid.count());
  for (float& distance_m : grid.distances_m) {
    const auto share = in.get<float>();
    distance_m = share == 1 ? kUnobserved : share * header.truncation_m;
  }
  return grid;
}

bool startsAsBinGrid(std::string_view start, uint64_t file_bytes) {
  if (start.size() < sizeof(BinHeader)) return false;
  const Double3 size = ByteReader(bytesOf(start), {}).get<BinHeader>().size.as<double>();
  return size.x * size.y * size.z * sizeof(float) ==
         static_cast<double>(file_bytes - sizeof(BinHeader));
}

/// A zip file starts with its first member's name, at byte 30.
bool startsAsNpzGrid(std::string_view start, uint64_t /*file_bytes*/) {
  const std::string_view name = start.substr(std::min<size_t>(30, start.size()));
  return std::ranges::any_of(
      std::array{"tsdf", "distance", "difference", "weight", "origin", "voxel_size", "truncation"},
      [&](const char* array) { return name.starts_with(concat(array, ".npy")); });
}

/// Checks what every format must give, and fills in what some leave out.
void complete(DenseGrid& grid, const std::string& where) {
  if (grid.count() == 0 || grid.distances_m.size() != grid.count() ||
      (!grid.weights.empty() && grid.weights.size() != grid.count())) {
    throw InputError(where + ": its arrays are empty, or do not fill the grid. Write it again.");
  }
  if (!(grid.voxel_size_m > 0 && grid.truncation_m >= 0) ||
      !std::isfinite(grid.voxel_size_m + grid.truncation_m + sumOfMagnitudes(grid.origin_m))) {
    throw InputError(concat(where, ": its voxel size is ", grid.voxel_size_m,
                            " and its truncation ", grid.truncation_m,
                            ". Both must be above 0, and the origin finite."));
  }
  double farthest_m = 0;
  for (size_t i = 0; i < grid.count(); ++i) {
    float& distance_m = grid.distances_m[i];
    if (!std::isfinite(distance_m) || (!grid.weights.empty() && !(grid.weights[i] > 0))) {
      distance_m = kUnobserved;
    } else {
      farthest_m = std::max<double>(farthest_m, std::fabs(distance_m));
    }
  }
  grid.weights = Array<float>();
  if (grid.truncation_m == 0) grid.truncation_m = std::max(farthest_m, grid.voxel_size_m);
  if (farthest_m > grid.truncation_m * 1.001) {
    throw InputError(concat(where, ": it has a distance of ", farthest_m,
                            ", beyond its truncation of ", grid.truncation_m,
                            " m. Store distances in metres, clipped to the truncation."));
  }
}

/// Returns 0 if the header does not say. The reader then names the fault.
double voxelsInVti(InputFile& file) {
  const std::string header(textOf(file.read(0, std::min<uint64_t>(file.size(), 4096))));
  const size_t key = header.find("WholeExtent");
  if (key == std::string::npos) return 0;
  std::istringstream extent(header.substr(header.find_first_of("\"'", key) + 1));
  double voxels = 1;
  for (int axis = 0; axis < 3; ++axis) {
    int first = 0;
    int last = 0;
    if (!(extent >> first >> last) || last < first) return 0;
    voxels *= 1.0 + last - first;
  }
  return voxels;
}

}  // namespace

bool isGridPath(const Path& path) {
  const std::string extension = extensionOf(path);
  return extension == ".npz" || extension == ".vti" || extension == ".bin";
}

uint64_t unpackedBytesOfGrid(const Path& path) {
  InputFile file(path);
  double bytes = 0;
  if (extensionOf(path) == ".vti") {
    (void)vtkFormats();
    bytes = voxelsInVti(file) * 2 * sizeof(float);
  } else if (extensionOf(path) == ".npz") {
    const std::unique_ptr<ZipFile> zip = zipArchives().open(path);
    for (const std::string& name : zip->names()) {
      if (name == "tsdf.npy" || name == "weight.npy")
        bytes += static_cast<double>(zip->factsOf(name).bytes);
    }
  }
  return std::max(file.size(), static_cast<uint64_t>(std::min(bytes, 0x1p50)));
}

Output gridOutput(const Path& path) {
  if (!isGridPath(path))
    throw InputError(
        concat(path, ": the extension is not that of a grid. Use .npz, .vti or .bin."));
  // Recordings have these extensions too: stacks of depth images, and KITTI's scans.
  if (extensionOf(path) == ".npz") return {path, {"a grid", "", startsAsNpzGrid}};
  if (extensionOf(path) == ".bin") return {path, {"a grid", "", startsAsBinGrid}};
  return Output(path);
}

DenseGrid readGrid(const Path& path) {
  const Bytes bytes = readFile(path, uint64_t{64} << 30);
  const std::string where = toText(path);
  DenseGrid grid;
  if (extensionOf(path) == ".npz") {
    grid = decodeNpz(bytes, where);
  } else if (extensionOf(path) == ".vti") {
    grid = vtkFormats().decodeVti(std::string(textOf(bytes)), where);
  } else {
    grid = decodeBin(bytes, where);
  }
  complete(grid, where);
  return grid;
}

std::string writeGrid(const Path& path, const DenseGrid& grid, const std::string& name) {
  if (extensionOf(path) == ".bin") return writeBin(path, grid);
  writeFile(path, extensionOf(path) == ".npz" ? encodeNpz(grid, name)
                                              : vtkFormats().encodeVti(grid, name));
  return {};
}

}  // namespace tsdf
