#include "formats/geometry/npz_grid.h"

#include "base/binary.h"
#include "base/parallel.h"
#include "formats/module_loader.h"
#include "formats/text/decimal.h"
#include "formats/text/text_file.h"

namespace tsdf {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// In Fortran's order, the first index runs fastest, as x does in a grid.
template <typename T>
std::string encodeNpy(const T* values, size_t count, const std::string& shape) {
  std::string header =
      concat("{'descr': '<f", sizeof(T), "', 'fortran_order': True, 'shape': (", shape, "), }");
  constexpr size_t kPreambleBytes = 10;
  header.resize(roundUp(kPreambleBytes + header.size() + 1, 64) - kPreambleBytes - 1, ' ');
  ByteWriter out;
  out.bytes() = kNpyMagic;
  out.put(uint8_t{1}, uint8_t{0}, static_cast<uint16_t>(header.size() + 1));
  out.bytes() += header + "\n";
  out.bytes().append(reinterpret_cast<const char*>(values), count * sizeof(T));
  return std::move(out.bytes());
}

template <typename T>
double loadNumber(const uint8_t* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return static_cast<double>(value);
}

/// One .npy file. It points into the bytes.
class NpyArray {
 public:
  NpyArray(std::string_view bytes, std::string where) : where_(std::move(where)) {
    const std::string damaged = where_ + " is damaged. Write the file again with numpy.savez.";
    ByteReader in(bytesOf(bytes), damaged);
    if (textOf(in.take(kNpyMagic.size())) != kNpyMagic) throw InputError(damaged);
    const bool short_header = in.take(2)[0] == 1;
    const auto header = textOf(in.take(short_header ? in.get<uint16_t>() : in.get<uint32_t>()));
    const auto between = [&](std::string_view key, char open, char close) {
      const size_t start = header.find(open, header.find(':', header.find(key)));
      const size_t end = start != std::string_view::npos ? header.find(close, start + 1) : start;
      if (end == std::string_view::npos) throw InputError(damaged);
      return header.substr(start + 1, end - start - 1);
    };
    chooseType(between("'descr'", '\'', '\''));
    first_runs_fastest_ = trimmed(between("'fortran_order'", ':', ',')) == "True";
    double count = 1;
    for (std::string_view left = trimmed(between("'shape'", '(', ')')); !left.empty();) {
      const std::string_view field = left.substr(0, left.find(','));
      const double side = parseNumber(trimmed(field)).value_or(-1);
      if (!(side >= 0 && side <= 1 << 24)) throw InputError(damaged);
      count *= shape_.emplace_back(static_cast<int32_t>(side));
      left = trimmed(left.substr(std::min(left.size(), field.size() + 1)));
    }
    if (count * static_cast<double>(item_bytes_) != static_cast<double>(in.left())) {
      throw InputError(damaged);
    }
    data_ = in.take(in.left());
  }

  /// A float is taken for the decimal number that it stands for: 0.01, not 0.00999999977.
  [[nodiscard]] std::vector<double> numbers(size_t count) const {
    if (data_.size() != count * item_bytes_) {
      throw InputError(concat(where_, " must be ", countText(count, "number"), ". Correct it."));
    }
    std::vector<double> all;
    for (size_t i = 0; i < count; ++i) {
      const double value = load_(&data_[i * item_bytes_]);
      all.push_back(load_ == loadNumber<float> ? decimalOf(static_cast<float>(value)) : value);
    }
    return all;
  }

  [[nodiscard]] Int3 size() const {
    if (shape_.size() == 3) return {shape_[0], shape_[1], shape_[2]};
    throw InputError(concat(where_, " has ", countText(shape_.size(), "dimension"),
                            ". It must have 3, indexed [x, y, z]."));
  }

  /// The array's values in the grid's order, with x running fastest.
  [[nodiscard]] Array<float> valuesFor(const DenseGrid& grid) const {
    if (!(size() == grid.size)) throw InputError(where_ + " must have the shape of tsdf.");
    Array<float> values(grid.count());
    parallelFor(grid.size.y, [&](size_t y) {
      for (int z = 0; z < grid.size.z; ++z) {
        for (int x = 0; x < grid.size.x; ++x) {
          const size_t to = grid.indexOf({x, static_cast<int>(y), z});
          const size_t from =
              first_runs_fastest_ ? to : (size_t{1} * x * grid.size.y + y) * grid.size.z + z;
          values[to] = static_cast<float>(load_(&data_[from * item_bytes_]));
        }
      }
    });
    return values;
  }

 private:
  void chooseType(std::string_view type) {
    if (type == "<f4") load_ = loadNumber<float>;
    if (type == "<f8") load_ = loadNumber<double>;
    if (type == "<i4") load_ = loadNumber<int32_t>;
    if (type == "<i8") load_ = loadNumber<int64_t>;
    if (type == "<u2") load_ = loadNumber<uint16_t>;
    if (type == "|u1" || type == "|b1") load_ = loadNumber<uint8_t>;
    if (load_ == nullptr) {
      throw InputError(concat(where_, " has the type ", quotedText(type),
                              ". Convert it with astype(numpy.float32)."));
    }
    item_bytes_ = type.back() - '0';
  }

  std::string where_;
  double (*load_)(const uint8_t*) = nullptr;
  size_t item_bytes_ = 0;
  bool first_runs_fastest_ = false;
  std::vector<int32_t> shape_;
  std::span<const uint8_t> data_;
};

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
  return zipArchives().pack(members);
}

DenseGrid decodeNpz(std::span<const uint8_t> bytes, const std::string& where) {
  const ZipArchives::Members members = zipArchives().unpack(
      bytes, {"tsdf.npy", "weight.npy", "origin.npy", "voxel_size.npy", "truncation.npy"}, where);
  const auto array = [&](const std::string& name) {
    if (!members.contains(name + ".npy")) {
      throw InputError(concat(where, ": it has no array called ", name,
                              ". Save tsdf, origin and voxel_size, all in metres."));
    }
    return NpyArray(members.at(name + ".npy"), concat(where, ": the array ", name));
  };
  DenseGrid grid;
  grid.size = array("tsdf").size();
  const std::vector<double> origin_m = array("origin").numbers(3);
  grid.origin_m = {origin_m[0], origin_m[1], origin_m[2]};
  grid.voxel_size_m = array("voxel_size").numbers(1)[0];
  if (members.contains("truncation.npy")) grid.truncation_m = array("truncation").numbers(1)[0];
  grid.distances_m = array("tsdf").valuesFor(grid);
  if (members.contains("weight.npy")) grid.weights = array("weight").valuesFor(grid);
  return grid;
}

}  // namespace tsdf
