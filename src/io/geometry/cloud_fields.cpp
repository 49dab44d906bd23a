#include "io/geometry/cloud_header.h"

#include <algorithm>
#include <bit>

#include "base/byte_order.h"

namespace tsdf {
namespace {

using Triple = std::array<std::string_view, 3>;

constexpr Triple kPosition = {"x", "y", "z"};
constexpr Triple kNormals[] = {{"normal_x", "normal_y", "normal_z"}, {"nx", "ny", "nz"}};
constexpr Triple kColors[] = {
    {"red", "green", "blue"}, {"r", "g", "b"}, {"diffuse_red", "diffuse_green", "diffuse_blue"}};
constexpr std::string_view kPackedColors[] = {"rgb", "rgba"};
constexpr std::string_view kTimes[] = {"time",        "t",          "timestamp", "time_offset",
                                       "offset_time", "timestamps", "stamps",    "time_stamp"};

const CloudField* findField(const CloudHeader& header, std::string_view name) {
  const auto found = std::ranges::find(header.fields, name, &CloudField::name);
  return found != header.fields.end() ? &*found : nullptr;
}

bool hasAll(const CloudHeader& header, const Triple& names) {
  return std::ranges::all_of(
      names, [&](std::string_view name) { return findField(header, name) != nullptr; });
}

template <typename T>
std::vector<Vec3<T>> vectorsOf(const CloudColumns& columns, const Triple& names) {
  const auto& x = columns.find(names[0])->second;
  const auto& y = columns.find(names[1])->second;
  const auto& z = columns.find(names[2])->second;
  std::vector<Vec3<T>> vectors(x.size());
  for (size_t i = 0; i < vectors.size(); ++i) vectors[i] = Double3{x[i], y[i], z[i]}.as<T>();
  return vectors;
}

/// What turns a channel's values into levels up to 255. Floats run to 1 and 16-bit integers to
/// 65535, unless a writer kept 8-bit values in them. Channels of one type share one scale.
double levelsPerUnit(const CloudHeader& header, const CloudColumns& columns, const Triple& names,
                     const CloudField& channel) {
  double greatest = 0;
  for (const std::string_view name : names) {
    const CloudField& other = *findField(header, name);
    if ((other.kind == 'F') != (channel.kind == 'F') || other.bytes == 1) continue;
    for (const double value : columns.find(name)->second) {
      if (std::isfinite(value)) greatest = std::max(greatest, value);
    }
  }
  // Rounding and filtering leave floats a little above the end of their range.
  if (channel.kind == 'F' && greatest < 2) return 255;
  return greatest >= 256 && channel.bytes > 1 ? 1.0 / 257 : 1.0;
}

std::vector<Rgba> colorsByChannel(const CloudHeader& header, const CloudColumns& columns,
                                  const Triple& names) {
  std::vector<Rgba> colors(header.points, makeRgba(0, 0, 0));
  for (int channel = 0; channel < 3; ++channel) {
    const CloudField& field = *findField(header, names[channel]);
    const std::vector<double>& values = columns.find(names[channel])->second;
    const double scale = levelsPerUnit(header, columns, names, field);
    for (size_t i = 0; i < colors.size(); ++i) {
      // A signed byte holds the same bits as an unsigned one.
      const double level = field.bytes == 1 && values[i] < 0 ? values[i] + 256 : values[i] * scale;
      colors[i] |= static_cast<Rgba>(level > 0 ? std::min(level, 255.0) + 0.5 : 0) << 8 * channel;
    }
  }
  return colors;
}

std::vector<Rgba> unpackColors(const std::vector<double>& words, bool floats_as_text) {
  std::vector<Rgba> colors;
  colors.reserve(words.size());
  for (const double word : words) {
    // Text holds either the packed integer, or the float that has its bits, which is tiny or huge.
    const bool is_integer =
        !floats_as_text || (word == std::floor(word) && std::fabs(word) < 0x1p32);
    const uint32_t bits = is_integer ? static_cast<uint32_t>(static_cast<int64_t>(word))
                                     : std::bit_cast<uint32_t>(static_cast<float>(word));
    colors.push_back(std::isnan(word) ? 0
                                      : makeRgba(bits >> 16 & 255, bits >> 8 & 255, bits & 255));
  }
  return colors;
}

template <typename Number>
void readColumn(const PointRows& rows, uint64_t offset, std::vector<double>& column) {
  column.resize(rows.height * rows.width);
  double* value = column.data();
  for (uint64_t y = 0; y < rows.height; ++y) {
    const uint8_t* first = rows.bytes.data() + y * rows.row_bytes + offset;
    for (uint64_t x = 0; x < rows.width; ++x)
      *value++ =
          static_cast<double>(numberAt<Number>(first + x * rows.point_bytes, rows.big_endian));
  }
}

auto columnReaderOf(const CloudField& field) {
  constexpr std::array kSigned{readColumn<int8_t>, readColumn<int16_t>, readColumn<int32_t>,
                               readColumn<int64_t>};
  constexpr std::array kUnsigned{readColumn<uint8_t>, readColumn<uint16_t>, readColumn<uint32_t>,
                                 readColumn<uint64_t>};
  if (field.bytes == 4 && std::ranges::count(kPackedColors, field.name) > 0)
    return &readColumn<uint32_t>;
  if (field.kind == 'F') return field.bytes == 4 ? &readColumn<float> : &readColumn<double>;
  return (field.kind == 'I' ? kSigned : kUnsigned).at(std::countr_zero(field.bytes));
}

}  // namespace

void requirePoints(const CloudHeader& header, const std::string& where) {
  if (!hasAll(header, kPosition)) {
    std::vector<std::string> names;
    for (size_t i = 0; i < std::min<size_t>(header.fields.size(), 12); ++i)
      names.push_back(header.fields[i].name);
    throw InputError(concat(where, ": the cloud has no x, y and z fields, only: ",
                            join(names, ", "), ". Export it with coordinates."));
  }
  if (header.points == 0)
    throw EmptyCloud(concat(where, ": the cloud has no points. Leave the file out."));
}

CloudColumns wantedColumns(const CloudHeader& header) {
  CloudColumns columns;
  const auto want = [&](const auto& names) {
    for (const std::string_view name : names) {
      if (findField(header, name) != nullptr) columns[std::string(name)].reserve(header.points);
    }
  };
  want(kPosition);
  std::ranges::for_each(kNormals, want);
  std::ranges::for_each(kColors, want);
  want(kPackedColors);
  want(kTimes);
  return columns;
}

bool readColumns(const CloudHeader& header, const PointRows& rows, CloudColumns& columns) {
  for (auto& [name, column] : columns) {
    const CloudField& field = *findField(header, name);
    if (field.offset + field.bytes > rows.point_bytes) return false;
    columnReaderOf(field)(rows, field.offset, column);
  }
  return true;
}

Cloud cloudOfColumns(const CloudHeader& header, CloudColumns& columns, bool floats_hold_colors) {
  Cloud cloud{vectorsOf<double>(columns, kPosition), {}, {}, {}, header.viewpoint};
  for (const Triple& names : kNormals) {
    if (hasAll(header, names)) cloud.normals = vectorsOf<float>(columns, names);
  }
  for (const Triple& names : kColors) {
    if (hasAll(header, names)) cloud.colors = colorsByChannel(header, columns, names);
  }
  for (const std::string_view name : kPackedColors) {
    const CloudField* field = findField(header, name);
    if (field == nullptr || field->bytes != 4 ||
        (!floats_hold_colors && field->kind == 'F' && !header.is_text))
      continue;
    cloud.colors = unpackColors(columns.find(name)->second, header.is_text && field->kind == 'F');
  }
  for (const std::string_view name : kTimes) {
    if (cloud.times.empty() && columns.contains(name))
      cloud.times = std::move(columns.find(name)->second);
  }
  return cloud;
}

}  // namespace tsdf
