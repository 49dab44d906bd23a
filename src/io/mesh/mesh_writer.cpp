#include "io/mesh/mesh_writer.h"

#include "base/file.h"
#include "base/parallel.h"
#include "io/mesh/mesh_encoding.h"
#include "io/module_loader.h"
#include "tsdf/errors.h"
#include "volume/mesh/mesh_measures.h"

namespace tsdf {
namespace {

std::string plyHeader(uint64_t vertices, uint64_t triangles, const MeshEncoding& encoding) {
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
  PlyWriter(OutputFile& file, uint64_t vertices, uint64_t triangles, const MeshEncoding& encoding)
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
               [in_doubles = encoding_.in_doubles, colored = encoding_.colored](
                   char* out, const Vertex& vertex) {
                 out = in_doubles ? put(out, vertex.position_m, vertex.normal)
                                  : put(out, vertex.position_m.as<float>(), vertex.normal);
                 return colored ? put(out, vertex.color) - 1 : out;
               });
    vertex_offset_ = file_.position();
    file_.seek(face_offset_);
    writeItems(file_, part.triangles, 1 + sizeof(Triangle),
               [](char* out, const Triangle& triangle) { return put(out, uint8_t{3}, triangle); });
    face_offset_ = file_.position();
  }

 private:
  OutputFile& file_;
  const MeshEncoding& encoding_;
  uint64_t vertex_offset_ = 0;
  uint64_t face_offset_ = 0;
};

void writePly(OutputFile& file, const Mesh& mesh, const MeshEncoding& encoding) {
  PlyWriter(file, mesh.vertices.size(), mesh.triangles.size(), encoding).add(mesh);
}

void writeStl(OutputFile& file, const Mesh& mesh, const MeshEncoding& /*encoding*/) {
  std::string header = "made by tsdf_fuse";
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

void writeVtp(OutputFile& file, const Mesh& mesh, const MeshEncoding& encoding) {
  file.write(vtkFormats().encodeVtp(mesh, encoding.colored, encoding.in_doubles));
}

void writePcd(OutputFile& file, const Mesh& mesh, const MeshEncoding& encoding) {
  const auto if_colored = [&](const char* text) { return encoding.colored ? text : ""; };
  file.write(concat(
      "# .PCD v0.7, made by tsdf_fuse\nVERSION 0.7\n", "FIELDS x y z normal_x normal_y normal_z",
      if_colored(" rgb"), "\nSIZE 4 4 4 4 4 4", if_colored(" 4"), "\nTYPE F F F F F F",
      if_colored(" F"), "\nCOUNT 1 1 1 1 1 1", if_colored(" 1"), "\nWIDTH ", mesh.vertices.size(),
      "\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS ", mesh.vertices.size(), "\nDATA binary\n"));
  writeItems(file, mesh.vertices, sizeof(Vertex), [&](char* out, const Vertex& vertex) {
    out = put(out, vertex.position_m.as<float>(), vertex.normal);
    const Rgba color = vertex.color;
    const uint32_t packed =
        channelOf(color, 0) << 16 | channelOf(color, 1) << 8 | channelOf(color, 2);
    return encoding.colored ? put(out, packed) : out;
  });
}

constexpr MeshFormat kFormats[] = {
    {".ply", writePly},
    {.extension = ".obj", .write = writeObj, .holds_texture = true},
    {.extension = ".stl", .write = writeStl, .holds_doubles = false},
    {.extension = ".glb", .write = writeGlb, .holds_texture = true, .copies = 2},
    {.extension = ".vtp", .write = writeVtp, .copies = 4}};
constexpr MeshFormat kPcd{.extension = ".pcd", .write = writePcd, .holds_doubles = false};

const MeshFormat& formatOf(const Path& path, const MeshFormat* other) {
  if (other != nullptr && other->extension == extensionOf(path)) return *other;
  std::vector<std::string> known;
  for (const MeshFormat& format : kFormats) {
    if (format.extension == extensionOf(path)) return format;
    known.emplace_back(format.extension);
  }
  if (other != nullptr) known.emplace_back(other->extension);
  throw InputError(concat(
      path, ": the extension is not that of a mesh format. Use one of: ", join(known, ", "), "."));
}

}  // namespace

MeshFile::MeshFile(Path path, const MeshFormat* other_format)
    : path_(std::move(path)), format_(&formatOf(path_, other_format)) {
  if (format_->write == writeVtp) vtkFormats();
  if (format_->write == writeObj) materials_.emplace(path_);
}

std::vector<Output> MeshFile::outputs(bool is_textured) const {
  std::vector<Output> all{Output(path_)};
  if (is_textured && materials_) std::ranges::copy(materials_->outputs(), std::back_inserter(all));
  return all;
}

uint64_t MeshFile::bytesWritten(size_t pages) const {
  uint64_t bytes = std::filesystem::file_size(path_);
  if (pages == 0 || !materials_) return bytes;
  for (size_t page = 1; page <= pages; ++page)
    bytes += std::filesystem::file_size(materials_->pagePath(page));
  return bytes + std::filesystem::file_size(materials_->libraryPath());
}

std::string MeshFile::writeWith(
    double farthest_m, const MeshStyle& style,
    const std::function<void(OutputFile&, const MeshEncoding&)>& encode) const {
  MeshEncoding encoding{style, path_, farthest_m > kFloatReachVoxels * style.voxel_size_m};
  std::list<OutputFile> files;
  std::vector<Path> pages_left_over;
  if (style.texture && materials_) {
    for (size_t page = materials_->earlierPages(); page > style.texture->pages.size(); --page)
      pages_left_over.push_back(materials_->pagePath(page));
    materials_->write(*style.texture, files);
    encoding.material_library = materials_->libraryPath().filename();
  }
  encode(files.emplace_back(path_), encoding);
  OutputFile::commitTogether(files);
  std::error_code ignored;
  for (const Path& page : pages_left_over) std::filesystem::remove(page, ignored);

  if (!encoding.in_doubles || format_->holds_doubles) return {};
  return concat(path_, ": the mesh lies ", farthest_m,
                " m from the origin, where this format rounds coordinates by up to ",
                farthest_m * std::numeric_limits<float>::epsilon(),
                " m. Write .ply to keep them exact.");
}

std::string MeshFile::write(const Mesh& mesh, const MeshStyle& style) const {
  return writeWith(farthestCoordinateM(mesh), style,
                   [&](OutputFile& file, const MeshEncoding& encoding) {
                     format_->write(file, mesh, encoding);
                   });
}

std::string MeshFile::write(const StreamedMesh& mesh, const MeshStyle& style,
                            const std::function<void(const Mesh&)>& meanwhile) const {
  return writeWith(mesh.farthestM(), style, [&](OutputFile& file, const MeshEncoding& encoding) {
    PlyWriter ply(file, mesh.vertices(), mesh.triangles(), encoding);
    mesh.forEachPart(
        [&](const Mesh& part) { runTogether([&] { ply.add(part); }, [&] { meanwhile(part); }); });
  });
}

std::string writePoints(const Path& path, const Mesh& mesh, const MeshStyle& style) {
  return MeshFile(path, &kPcd).write({mesh.vertices, {}}, style);
}

}  // namespace tsdf
