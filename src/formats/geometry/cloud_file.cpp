#include "formats/geometry/cloud_file.h"

#include <algorithm>
#include <bit>

#include "base/binary.h"
#include "base/file.h"
#include "formats/geometry/cloud_header.h"
#include "formats/module_loader.h"
#include "frames/scan_frame.h"

namespace tsdf {
namespace {

using Triple = std::array<std::string_view, 3>;

constexpr Triple kPosition = {"x", "y", "z"};
constexpr Triple kNormals[] = {{"normal_x", "normal_y", "normal_z"}, {"nx", "ny", "nz"}};
constexpr Triple kColors[] = {
    {"red", "green", "blue"}, {"r", "g", "b"}, {"diffuse_red", "diffuse_green", "diffuse_blue"}};
constexpr std::string_view kPackedColors[] = {"rgb", "rgba"};
constexpr std::string_view kTimes[] = {"time",        "t",          "timestamp", "time_offset",
                                       "offset_time", "timestamps", "stamps"};

const CloudField* findField(const CloudHeader& header, std::string_view name) {
  const auto found = std::ranges::find(header.fields, name, &CloudField::name);
  return found != header.fields.end() ? &*found : nullptr;
}

bool hasAll(const CloudHeader& header, const Triple& names) {
  return std::ranges::all_of(
      names, [&](std::string_view name) { return findField(header, name) != nullptr; });
}

/// An empty column for each field that means something to us.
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

/// Floats are rounded as in a binary file, so that both give one result, unless that would lose a
/// tenth of a millimetre.
void takeTextValues(CloudHeader& header, CloudColumns& columns) {
  for (CloudField& field : header.fields) {
    const auto column = columns.find(field.name);
    if (column == columns.end()) continue;
    column->second = std::move(field.text_values);
    if (field.kind != 'F' || field.bytes != 4) continue;
    for (double& value : column->second) {
      if (std::fabs(value) < 2048) value = static_cast<float>(value);
    }
  }
}

Cloud interpret(const CloudHeader& header, CloudColumns& columns, bool is_pcd) {
  Cloud cloud{vectorsOf<double>(columns, kPosition), {}, {}, {}, header.viewpoint};
  for (const Triple& names : kNormals) {
    if (hasAll(header, names)) cloud.normals = vectorsOf<float>(columns, names);
  }
  for (const Triple& names : kColors) {
    if (hasAll(header, names)) cloud.colors = colorsByChannel(header, columns, names);
  }
  for (const std::string_view name : kPackedColors) {
    const CloudField* field = findField(header, name);
    if (field == nullptr || field->bytes != 4 || (!is_pcd && field->kind == 'F' && !header.is_text))
      continue;
    cloud.colors = unpackColors(columns.find(name)->second, header.is_text && field->kind == 'F');
  }
  for (const std::string_view name : kTimes) {
    if (cloud.times.empty() && columns.contains(name))
      cloud.times = std::move(columns.find(name)->second);
  }
  return cloud;
}

/// KITTI has x, y, z and reflectance. nuScenes, whose names end in .pcd.bin, adds the ring.
Cloud readBareScan(std::span<const uint8_t> bytes, const Path& path) {
  const size_t record_bytes = extensionOf(path.stem()) == ".pcd" ? 20 : 16;
  const auto refuse = [&](const std::string& cause) {
    throw InputError(concat(path, ": the file is cut off, or is not a scan of ", record_bytes / 4,
                            " floats a point: ", cause, ". Copy it again, or convert it to PCD."));
  };
  if (bytes.size() % record_bytes != 0)
    refuse(concat("its size is no multiple of ", record_bytes, " bytes"));
  Cloud cloud;
  cloud.points.resize(bytes.size() / record_bytes);
  size_t negative = 0;
  for (size_t i = 0; i < cloud.points.size(); ++i) {
    float numbers[4];
    std::memcpy(numbers, &bytes[i * record_bytes], sizeof numbers);
    cloud.points[i] = {numbers[0], numbers[1], numbers[2]};
    negative += numbers[3] < 0 ? 1 : 0;
  }
  if (20 * negative > cloud.points.size()) refuse("the fourth, a reflectance, is often negative");
  return cloud;
}

void requirePoints(const CloudHeader& header, const Path& path) {
  if (!hasAll(header, kPosition)) {
    std::vector<std::string> names;
    for (size_t i = 0; i < std::min<size_t>(header.fields.size(), 12); ++i)
      names.push_back(header.fields[i].name);
    throw InputError(concat(path, ": the cloud has no x, y and z fields, only: ", join(names, ", "),
                            ". Export it with coordinates."));
  }
  if (header.points == 0)
    throw EmptyCloud(concat(path, ": the cloud has no points. Leave the file out."));
}

}  // namespace

bool isCloudFile(const Path& path) {
  const std::string extension = extensionOf(path);
  return extension == ".pcd" || extension == ".ply" || extension == ".bin";
}

void readCloud(const Path& path, Cloud& cloud, Array<Triangle>* triangles) {
  const bool is_pcd = extensionOf(path) == ".pcd";
  CloudHeader header;
  {
    const bool is_kitti = extensionOf(path) == ".bin";
    const Bytes bytes = readFile(path, kMaxScanPoints * (is_kitti ? 16 : 128));
    if (const std::string bad_download = describeBadDownload(bytes); !bad_download.empty()) {
      throw InputError(concat(path, ": ", bad_download));
    }
    if (is_kitti) {
      cloud = readBareScan(bytes, path);
      return;
    }
    header = (is_pcd ? checkPcd : checkPly)(textOf(bytes), toText(path));
  }
  requirePoints(header, path);

  CloudColumns columns = wantedColumns(header);
  std::string fault;
  if (!header.is_text || triangles != nullptr) {
    fault = is_pcd ? cloudFormats().readPcd(path, columns)
                   : cloudFormats().readPly(path, columns, triangles);
  }
  if (header.is_text) takeTextValues(header, columns);
  for (const auto& [name, values] : columns) {
    if (fault.empty() && values.size() != header.points)
      fault =
          concat("it has ", values.size(), " values of ", name, " for ", header.points, " points");
  }
  const auto is_stray = [&](const Triangle& triangle) {
    return std::ranges::max(triangle.vertices) >= header.points;
  };
  if (triangles != nullptr && std::ranges::any_of(*triangles, is_stray))
    fault = "a face names a vertex that is not there";
  if (!fault.empty()) {
    throw InputError(concat(path, ": the data after the header is damaged or cut off (", fault,
                            "). Copy it again, or export the cloud again."));
  }
  cloud = interpret(header, columns, is_pcd);
}

}  // namespace tsdf
