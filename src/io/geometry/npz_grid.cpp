#include "io/geometry/grid_file.h"

#include "base/binary.h"
#include "base/parallel.h"
#include "base/stopping.h"
#include "io/module_loader.h"
#include "io/npy_array.h"
#include "io/text/text_file.h"

namespace tsdf {
namespace {

/// In Fortran's order, the first index runs fastest, as x does in a grid.
template <typename T>
std::string encodeNpy(const T* values, size_t count, const std::string& shape) {
  throwIfStopped();
  std::string header =
      concat("{'descr': '<f", sizeof(T), "', 'fortran_order': True, 'shape': (", shape, "), }");
  constexpr size_t kPreambleBytes = 10;
  header.resize(roundUp(kPreambleBytes + header.size() + 1, 64) - kPreambleBytes - 1, ' ');
  ByteWriter out;
  out.bytes() = kNpySignature;
  out.put(uint8_t{1}, uint8_t{0}, static_cast<uint16_t>(header.size() + 1));
  out.bytes() += header + "\n";
  out.bytes().append(reinterpret_cast<const char*>(values), count * sizeof(T));
  return std::move(out.bytes());
}

/// A float is taken for the decimal number that it stands for: 0.01, not 0.00999999977.
std::vector<double> numbersOf(const NpyArray& array, size_t count, const std::string& where) {
  if (array.data.size() != count * array.item_bytes)
    throw InputError(concat(where, " must be ", countText(count, "number"), ". Correct it."));
  std::vector<double> all(count);
  for (size_t i = 0; i < count; ++i)
    all[i] = array.item_bytes == 4 ? decimalOf(static_cast<float>(array.at(i))) : array.at(i);
  return all;
}

Int3 sizeOf(const NpyArray& array, const std::string& where) {
  const std::vector<int64_t>& shape = array.shape;
  if (shape.size() == 3 && std::ranges::max(shape) <= 1 << 24)
    return Vec3<int64_t>{shape[0], shape[1], shape[2]}.as<int32_t>();
  throw InputError(concat(where, " has ", countText(shape.size(), "dimension"),
                          ". It must have 3, indexed [x, y, z]."));
}

/// Returns the values in the grid's order.
Array<float> valuesOf(const NpyArray& array, const DenseGrid& grid, const std::string& where) {
  if (!(sizeOf(array, where) == grid.size))
    throw InputError(where + " must have the shape of tsdf.");
  Array<float> values(grid.count());
  parallelFor(grid.size.y, [&](size_t y) {
    for (int z = 0; z < grid.size.z; ++z) {
      for (int x = 0; x < grid.size.x; ++x) {
        const size_t to = grid.indexOf({x, static_cast<int>(y), z});
        const size_t from =
            array.fortran_order ? to : (size_t{1} * x * grid.size.y + y) * grid.size.z + z;
        values[to] = static_cast<float>(array.at(from));
      }
    }
  });
  return values;
}

}  // namespace

std::string encodeNpz(const DenseGrid& grid, const std::string& name) {
  const std::string shape = concat(grid.size.x, ", ", grid.size.y, ", ", grid.size.z);
  ZipArchives::Members members;
  members[name + ".npy"] = encodeNpy(grid.distances_m.data(), grid.count(), shape);
  if (!grid.weights.empty()) {
    members["weight.npy"] = encodeNpy(grid.weights.data(), grid.count(), shape);
  }
  const double origin_m[] = {grid.origin_m.x, grid.origin_m.y, grid.origin_m.z};
  members["origin.npy"] = encodeNpy(origin_m, 3, "3,");
  members["voxel_size.npy"] = encodeNpy(&grid.voxel_size_m, 1, "");
  members["truncation.npy"] = encodeNpy(&grid.truncation_m, 1, "");
  const StopScope* scope = StopScope::current();
  std::string bytes =
      zipArchives().pack(members, [=] { return scope != nullptr && scope->isStopped(); });
  if (bytes.empty()) throw Interrupted();
  return bytes;
}

DenseGrid decodeNpz(std::span<const uint8_t> bytes, const std::string& where) {
  constexpr uint64_t kMostGridBytes = uint64_t{16} << 30;
  constexpr uint64_t kMostNumbersBytes = 1 << 20;
  ZipArchives::Members members = zipArchives().unpack(
      bytes, {"origin.npy", "voxel_size.npy", "truncation.npy"}, kMostNumbersBytes, where);
  members.merge(zipArchives().unpack(bytes, {"tsdf.npy", "weight.npy"}, kMostGridBytes, where));
  const auto read = [&](const std::string& name, auto convert, const auto&... more) {
    if (!members.contains(name + ".npy")) {
      throw InputError(concat(where, ": it has no array called ", name,
                              ". Save tsdf, origin and voxel_size, all in metres."));
    }
    const std::string array = concat(where, ": the array ", name);
    const auto check = [&](const NpyArray& header) {
      if (header.big_endian)
        throw InputError(array + " is big-endian. Convert it with astype(numpy.float32).");
    };
    return convert(NpyArray(bytesOf(members.at(name + ".npy")), array, check), more..., array);
  };
  DenseGrid grid;
  grid.size = read("tsdf", sizeOf);
  const std::vector<double> origin_m = read("origin", numbersOf, 3);
  grid.origin_m = {origin_m[0], origin_m[1], origin_m[2]};
  grid.voxel_size_m = read("voxel_size", numbersOf, 1)[0];
  if (members.contains("truncation.npy")) grid.truncation_m = read("truncation", numbersOf, 1)[0];
  grid.distances_m = read("tsdf", valuesOf, grid);
  if (members.contains("weight.npy")) grid.weights = read("weight", valuesOf, grid);
  return grid;
}

}  // namespace tsdf
