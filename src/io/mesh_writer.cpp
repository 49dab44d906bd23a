#include "io/mesh_writer.h"

#include <charconv>
#include <cstring>

#include "base/parallel.h"
#include "io/file.h"
#include "io/modules.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

struct Encoding {
  bool colored;
  bool in_doubles;
};

template <typename... Plain>
char* put(char* out, const Plain&... values) {
  ((std::memcpy(out, &values, sizeof values), out += sizeof values), ...);
  return out;
}

/// Encodes on all threads while it writes, in pieces that stay in the cache. `encode(out, item)`
/// returns the end of what it wrote, at most `most_bytes` on.
template <typename Item, typename Encode>
void writeItems(OutputFile& file, const Array<Item>& items, size_t most_bytes, Encode encode) {
  constexpr size_t kPieces = 4;
  const size_t piece_items = (size_t{256} << 10) / most_bytes;
  struct Piece {
    Array<char> bytes;
    size_t used = 0;
  };
  std::vector<Piece> filling(kPieces);
  std::vector<Piece> filled(kPieces);
  const size_t round_items = kPieces * piece_items;
  for (size_t first = 0; first < items.size() + round_items; first += round_items) {
    const auto write = [&] {
      for (const Piece& piece : filled) file.write(piece.bytes.data(), piece.used);
    };
    runTogether(write, [&] {
      parallelFor(kPieces, [&](size_t number) {
        Piece& piece = filling[number];
        piece.bytes.resize(piece_items * most_bytes);
        char* out = piece.bytes.data();
        const size_t end = std::min(items.size(), first + (number + 1) * piece_items);
        for (size_t i = first + number * piece_items; i < end; ++i) out = encode(out, items[i]);
        piece.used = out - piece.bytes.data();
      });
    });
    filled.swap(filling);
  }
}

void writePly(OutputFile& file, const Mesh& mesh, Encoding encoding) {
  std::string header = concat("ply\nformat binary_little_endian 1.0\ncomment made by tsdf_fuse\n",
                              "element vertex ", mesh.vertices.size(), "\n");
  const auto declare = [&](const char* type, std::initializer_list<const char*> names) {
    for (const char* name : names) header += concat("property ", type, " ", name, "\n");
  };
  declare(encoding.in_doubles ? "double" : "float", {"x", "y", "z"});
  declare("float", {"nx", "ny", "nz"});
  if (encoding.colored) declare("uchar", {"red", "green", "blue"});
  // More programs read `int`.
  header +=
      concat("element face ", mesh.triangles.size(), "\nproperty list uchar ",
             mesh.vertices.size() >> 31 == 0 ? "int" : "uint", " vertex_indices\nend_header\n");
  file.write(header);

  writeItems(file, mesh.vertices, sizeof(Vertex), [encoding](char* out, const Vertex& vertex) {
    out = encoding.in_doubles ? put(out, vertex.position_m, vertex.normal)
                              : put(out, vertex.position_m.as<float>(), vertex.normal);
    return encoding.colored ? put(out, vertex.color) - 1 : out;
  });
  writeItems(file, mesh.triangles, 1 + sizeof(Triangle),
             [](char* out, const Triangle& triangle) { return put(out, uint8_t{3}, triangle); });
}

template <typename Number>
char* putDigits(char* out, Number number) {
  return std::to_chars(out, out + 32, number).ptr;
}

template <typename T>
char* putDigits(char* out, Vec3<T> vector) {
  for (int axis = 0; axis < 3; ++axis) out = putDigits(put(out, ' '), vector[axis]);
  return out;
}

void writeObj(OutputFile& file, const Mesh& mesh, Encoding encoding) {
  file.write("# made by tsdf_fuse\n");
  writeItems(file, mesh.vertices, 320, [encoding](char* out, const Vertex& vertex) {
    out = encoding.in_doubles ? putDigits(put(out, 'v'), vertex.position_m)
                              : putDigits(put(out, 'v'), vertex.position_m.as<float>());
    if (encoding.colored) {
      const Vec3<uint32_t> levels{channelOf(vertex.color, 0), channelOf(vertex.color, 1),
                                  channelOf(vertex.color, 2)};
      out = putDigits(out, levels.as<float>() / 255.0F);
    }
    return put(putDigits(put(out, '\n', 'v', 'n'), vertex.normal), '\n');
  });
  writeItems(file, mesh.triangles, 128, [](char* out, const Triangle& triangle) {
    out = put(out, 'f');
    for (const uint64_t vertex : triangle.vertices) {
      out = putDigits(put(putDigits(put(out, ' '), vertex + 1), '/', '/'), vertex + 1);
    }
    return put(out, '\n');
  });
}

void writeStl(OutputFile& file, const Mesh& mesh, Encoding /*encoding*/) {
  std::string header = "made by tsdf_fuse; lengths in metres";
  header.resize(80, ' ');
  file.write(header);
  const auto count = static_cast<uint32_t>(mesh.triangles.size());
  file.write(&count, sizeof count);
  writeItems(file, mesh.triangles, 50, [&](char* out, const Triangle& triangle) {
    const auto corner = [&](int i) { return mesh.vertices[triangle.vertices[i]].position_m; };
    const Double3 normal = normalized(cross(corner(1) - corner(0), corner(2) - corner(0)));
    return put(out, normal.as<float>(), corner(0).as<float>(), corner(1).as<float>(),
               corner(2).as<float>(), uint16_t{0});
  });
}

void writeVtp(OutputFile& file, const Mesh& mesh, Encoding encoding) {
  file.write(vtkFormats().encodeVtp(mesh, encoding.colored, encoding.in_doubles));
}

struct Format {
  std::string_view extension;
  bool holds_doubles;
  void (*write)(OutputFile&, const Mesh&, Encoding);
};

constexpr Format kFormats[] = {{".ply", true, writePly},
                               {".obj", true, writeObj},
                               {".stl", false, writeStl},
                               {".vtp", true, writeVtp}};

const Format& formatOf(const Path& path) {
  std::vector<std::string> known;
  for (const Format& format : kFormats) {
    if (format.extension == extensionOf(path)) return format;
    known.emplace_back(format.extension);
  }
  throw InputError(concat(
      path, ": the extension is not that of a mesh format. Use one of: ", join(known, ", "), "."));
}

double farthestCoordinateM(const Mesh& mesh) {
  Double3 farthest_m{};
  for (const Vertex& vertex : mesh.vertices) {
    farthest_m = greaterEach(farthest_m, greaterEach(vertex.position_m, -vertex.position_m));
  }
  return std::max({farthest_m.x, farthest_m.y, farthest_m.z});
}

}  // namespace

void requireMeshPath(const Path& path) {
  if (formatOf(path).write == writeVtp) vtkFormats();
  requireWritable(path);
}

std::string writeMesh(const Path& path, const Mesh& mesh, const MeshStyle& style) {
  const Format& format = formatOf(path);
  const double farthest_m = farthestCoordinateM(mesh);
  const double float_step_m = farthest_m * std::numeric_limits<float>::epsilon();
  const bool needs_doubles = float_step_m > style.voxel_size_m / 256;
  OutputFile file(path);
  format.write(file, mesh, {style.colored, needs_doubles});
  file.commit();
  if (!needs_doubles || format.holds_doubles) return {};
  return concat(path, ": the mesh lies ", farthest_m,
                " m from the origin, where this format rounds "
                "coordinates by up to ",
                float_step_m, " m. Write .ply to keep them exact.");
}

}  // namespace tsdf
