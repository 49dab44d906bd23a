#include "formats/geometry/mesh_writer.h"

#include <charconv>
#include <cstring>
#include <optional>

#include "base/binary.h"
#include "base/file.h"
#include "base/parallel.h"
#include "formats/module_loader.h"
#include "formats/text/json.h"
#include "mesh/mesh_edits.h"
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

std::string plyHeader(uint64_t vertices, uint64_t triangles, Encoding encoding) {
  std::string header = concat("ply\nformat binary_little_endian 1.0", kOwnPlyComment,
                              "element vertex ", vertices, "\n");
  const auto declare = [&](const char* type, std::initializer_list<const char*> names) {
    for (const char* name : names) header += concat("property ", type, " ", name, "\n");
  };
  declare(encoding.in_doubles ? "double" : "float", {"x", "y", "z"});
  declare("float", {"nx", "ny", "nz"});
  if (encoding.colored) declare("uchar", {"red", "green", "blue"});
  // Indices are `int` where they fit, since more programs read that than `uint`.
  const char* index_type = vertices >> 31 == 0 ? "int" : "uint";
  if (triangles > 0) {
    header += concat("element face ", triangles, "\nproperty list uchar ", index_type,
                     " vertex_indices\n");
  }
  return header + "end_header\n";
}

/// All vertices come before all faces, so each part goes to two places in the file.
class PlyWriter {
 public:
  PlyWriter(OutputFile& file, uint64_t vertices, uint64_t triangles, Encoding encoding)
      : file_(file), encoding_(encoding) {
    file.write(plyHeader(vertices, triangles, encoding));
    const size_t vertex_bytes = (encoding.in_doubles ? sizeof(Double3) : sizeof(Float3)) +
                                sizeof(Float3) + (encoding.colored ? 3 : 0);
    vertex_offset_ = file.position();
    face_offset_ = vertex_offset_ + vertices * vertex_bytes;
  }

  void add(const Mesh& part) {
    file_.seek(vertex_offset_);
    writeItems(file_, part.vertices, sizeof(Vertex),
               [encoding = encoding_](char* out, const Vertex& vertex) {
                 out = encoding.in_doubles ? put(out, vertex.position_m, vertex.normal)
                                           : put(out, vertex.position_m.as<float>(), vertex.normal);
                 return encoding.colored ? put(out, vertex.color) - 1 : out;
               });
    vertex_offset_ = file_.position();
    file_.seek(face_offset_);
    writeItems(file_, part.triangles, 1 + sizeof(Triangle),
               [](char* out, const Triangle& triangle) { return put(out, uint8_t{3}, triangle); });
    face_offset_ = file_.position();
  }

 private:
  OutputFile& file_;
  Encoding encoding_;
  uint64_t vertex_offset_ = 0;
  uint64_t face_offset_ = 0;
};

void writePly(OutputFile& file, const Mesh& mesh, Encoding encoding) {
  PlyWriter(file, mesh.vertices.size(), mesh.triangles.size(), encoding).add(mesh);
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

/// The JSON chunk of a GLB file whose buffer holds the vertices, interleaved, then the triangles.
std::string describeGlb(const Mesh& mesh, const Bounds& bounds, Double3 origin_m, size_t stride) {
  // glTF takes OpenGL's numbers.
  constexpr int kUnsignedInt = 5125;
  constexpr int kFloat = 5126;
  constexpr int kVertexBuffer = 34962;
  constexpr int kIndexBuffer = 34963;
  const auto list_of = [](const Json& item) { return Json::array({item}); };
  const size_t vertex_bytes = mesh.vertices.size() * stride;
  const size_t index_bytes = mesh.triangles.size() * sizeof(Triangle);

  Json accessors = list_of({{"bufferView", 1},
                            {"componentType", kUnsignedInt},
                            {"count", 3 * mesh.triangles.size()},
                            {"type", "SCALAR"}});
  Json attributes;
  for (const char* name : {"POSITION", "NORMAL", "COLOR_0"}) {
    const size_t offset = attributes.size() * sizeof(Float3);
    if (offset == stride) break;
    Json accessor{{"bufferView", 0},
                  {"byteOffset", offset},
                  {"componentType", kFloat},
                  {"count", mesh.vertices.size()},
                  {"type", "VEC3"}};
    if (offset == 0) {
      accessor["min"] = (bounds.min_m - origin_m).as<float>().as<double>();
      accessor["max"] = (bounds.max_m - origin_m).as<float>().as<double>();
    }
    attributes[name] = accessors.size();
    accessors.push_back(accessor);
  }
  const Json views = {{{"buffer", 0},
                       {"byteLength", vertex_bytes},
                       {"byteStride", stride},
                       {"target", kVertexBuffer}},
                      {{"buffer", 0},
                       {"byteOffset", vertex_bytes},
                       {"byteLength", index_bytes},
                       {"target", kIndexBuffer}}};
  const Json primitive = {{"attributes", attributes}, {"indices", 0}, {"material", 0}};
  return jsonText({{"asset", {{"version", "2.0"}, {"generator", "tsdf_fuse"}}},
                   {"scene", 0},
                   {"scenes", list_of({{"nodes", list_of(0)}})},
                   {"nodes", list_of({{"mesh", 0}, {"translation", origin_m}})},
                   {"meshes", list_of({{"primitives", list_of(primitive)}})},
                   // The default material is a metal, which looks black in most viewers.
                   {"materials", list_of({{"pbrMetallicRoughness", {{"metallicFactor", 0}}}})},
                   {"accessors", accessors},
                   {"bufferViews", views},
                   {"buffers", list_of({{"byteLength", vertex_bytes + index_bytes}})}});
}

void writeGlb(OutputFile& file, const Mesh& mesh, Encoding encoding) {
  const Bounds bounds = boundsOf(mesh);
  // Positions must be floats, but the node's translation is text.
  const Double3 origin_m = encoding.in_doubles ? bounds.centre() : Double3{};
  const size_t stride = (encoding.colored ? 3 : 2) * sizeof(Float3);
  std::string json = describeGlb(mesh, bounds, origin_m, stride);
  json.resize(roundUp(json.size(), 4), ' ');
  const size_t data_bytes =
      mesh.vertices.size() * stride + mesh.triangles.size() * sizeof(Triangle);
  const size_t file_bytes = 28 + json.size() + data_bytes;
  if (file_bytes >> 32 != 0) {
    throw InputError("the mesh is over the 4 GB that GLB holds. Decimate it, or write .ply.");
  }
  ByteWriter head;
  head.put('g', 'l', 'T', 'F', uint32_t{2}, static_cast<uint32_t>(file_bytes));
  head.put(static_cast<uint32_t>(json.size()), 'J', 'S', 'O', 'N');
  head.bytes() += json;
  head.put(static_cast<uint32_t>(data_bytes), 'B', 'I', 'N', '\0');
  file.write(head.bytes());

  // glTF's vertex colours are linear, and a camera's are sRGB.
  std::array<float, 256> linear{};
  for (size_t level = 0; level < linear.size(); ++level) {
    const double value = static_cast<double>(level) / 255;
    linear[level] = static_cast<float>(value <= 0.04045 ? value / 12.92
                                                        : std::pow((value + 0.055) / 1.055, 2.4));
  }
  writeItems(file, mesh.vertices, stride, [&](char* out, const Vertex& vertex) {
    out = put(out, (vertex.position_m - origin_m).as<float>(), vertex.normal);
    for (int i = 0; i < 3 && encoding.colored; ++i)
      out = put(out, linear[channelOf(vertex.color, i)]);
    return out;
  });
  file.write(mesh.triangles.data(), mesh.triangles.size() * sizeof(Triangle));
}

void writePcd(OutputFile& file, const Mesh& mesh, Encoding encoding) {
  const auto if_colored = [&](const char* text) { return encoding.colored ? text : ""; };
  file.write(concat(
      "# .PCD v0.7, made by tsdf_fuse\nVERSION 0.7\n", "FIELDS x y z normal_x normal_y normal_z",
      if_colored(" rgb"), "\nSIZE 4 4 4 4 4 4", if_colored(" 4"), "\nTYPE F F F F F F",
      if_colored(" F"), "\nCOUNT 1 1 1 1 1 1", if_colored(" 1"), "\nWIDTH ", mesh.vertices.size(),
      "\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS ", mesh.vertices.size(), "\nDATA binary\n"));
  writeItems(file, mesh.vertices, sizeof(Vertex), [encoding](char* out, const Vertex& vertex) {
    out = put(out, vertex.position_m.as<float>(), vertex.normal);
    const Rgba color = vertex.color;
    const uint32_t packed =
        channelOf(color, 0) << 16 | channelOf(color, 1) << 8 | channelOf(color, 2);
    return encoding.colored ? put(out, packed) : out;
  });
}

struct Format {
  std::string_view extension;
  bool holds_doubles;
  void (*write)(OutputFile&, const Mesh&, Encoding);
};

constexpr Format kFormats[] = {{".ply", true, writePly},
                               {".obj", true, writeObj},
                               {".stl", false, writeStl},
                               {".glb", true, writeGlb},
                               {".vtp", true, writeVtp}};
constexpr Format kPcd{".pcd", false, writePcd};

const Format& formatOf(const Path& path) {
  std::vector<std::string> known;
  for (const Format& format : kFormats) {
    if (format.extension == extensionOf(path)) return format;
    known.emplace_back(format.extension);
  }
  throw InputError(concat(
      path, ": the extension is not that of a mesh format. Use one of: ", join(known, ", "), "."));
}

std::string writeAs(const Format& format, const Path& path, double farthest_m,
                    const MeshStyle& style,
                    const std::function<void(OutputFile&, Encoding)>& write) {
  const Encoding encoding{style.colored, farthest_m > kFloatReachVoxels * style.voxel_size_m};
  OutputFile file(path);
  write(file, encoding);
  file.commit();
  if (!encoding.in_doubles || format.holds_doubles) return {};
  return concat(path, ": the mesh lies ", farthest_m,
                " m from the origin, where this format rounds "
                "coordinates by up to ",
                farthest_m * std::numeric_limits<float>::epsilon(),
                " m. Write .ply to keep them exact.");
}

std::string writeAs(const Format& format, const Path& path, const Mesh& mesh,
                    const MeshStyle& style) {
  return writeAs(format, path, farthestCoordinateM(mesh), style,
                 [&](OutputFile& file, Encoding encoding) { format.write(file, mesh, encoding); });
}

}  // namespace

void requireMeshPath(const Path& path) {
  if (formatOf(path).write == writeVtp) vtkFormats();
  requireWritable(path);
}

std::string writeMesh(const Path& path, const Mesh& mesh, const MeshStyle& style) {
  return writeAs(formatOf(path), path, mesh, style);
}

bool takesParts(const Path& path) { return formatOf(path).write == writePly; }

std::string writeMesh(const Path& path, const StreamedMesh& mesh, const MeshStyle& style,
                      const std::function<void(const Mesh&)>& meanwhile) {
  const Format& format = formatOf(path);
  return writeAs(format, path, mesh.farthestM(), style, [&](OutputFile& file, Encoding encoding) {
    std::optional<PlyWriter> ply;
    if (takesParts(path)) ply.emplace(file, mesh.vertices(), mesh.triangles(), encoding);
    mesh.forEachPart([&](const Mesh& part) {
      runTogether([&] { ply ? ply->add(part) : format.write(file, part, encoding); },
                  [&] { meanwhile(part); });
    });
  });
}

std::string writePoints(const Path& path, const Mesh& mesh, const MeshStyle& style) {
  return writeAs(extensionOf(path) == kPcd.extension ? kPcd : formatOf(path), path,
                 {mesh.vertices, {}}, style);
}

}  // namespace tsdf
