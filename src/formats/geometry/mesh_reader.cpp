#include "formats/geometry/mesh_reader.h"

#include <algorithm>

#include "base/binary.h"
#include "base/file.h"
#include "formats/geometry/cloud_file.h"
#include "formats/geometry/ply_reader.h"
#include "formats/module_loader.h"
#include "formats/text/text_file.h"

namespace tsdf {
namespace {

constexpr uint64_t kMaxMeshBytes = uint64_t{64} << 30;

Vertex vertexAt(Double3 position_m) { return {position_m, {}, kUncoloredSurface}; }

/// Goes through a text line by line and word by word.
class Words {
 public:
  Words(std::string_view text, Path path) : rest_(text), path_(std::move(path)) {}

  bool nextLine() {
    if (rest_.empty()) return false;
    line_ = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(std::min(rest_.size(), line_.size() + 1));
    line_ = line_.substr(0, line_.find('#'));
    ++line_number_;
    return true;
  }

  /// Empty at the end of the line.
  std::string_view word() {
    line_ = trimmed(line_);
    const std::string_view found = line_.substr(0, line_.find_first_of(" \t"));
    line_.remove_prefix(found.size());
    return found;
  }

  Double3 point() {
    const auto number = [&] {
      const std::string_view text = word();
      if (const std::optional<double> value = parseNumber(text)) return *value;
      refuse(text, "a coordinate");
    };
    return {number(), number(), number()};
  }

  [[noreturn]] void refuse(std::string_view text, std::string_view expected) const {
    throw InputError(concat(path_, ", line ", line_number_, ": ", quotedText(text), " is not ",
                            expected, ". Export the mesh again."));
  }

 private:
  std::string_view rest_;
  Path path_;
  std::string_view line_;
  size_t line_number_ = 0;
};

Mesh readObj(const Path& path) {
  const std::string text = normalizeText(textOf(readFile(path, kMaxMeshBytes)), toText(path));
  Mesh mesh;
  std::vector<uint32_t> corners;
  for (Words words(text, path); words.nextLine();) {
    const std::string_view kind = words.word();
    if (kind == "v") mesh.vertices.push_back(vertexAt(words.point()));
    if (kind != "f") continue;
    corners.clear();
    for (std::string_view word; !(word = words.word()).empty();) {
      // From 1, or back from the latest vertex.
      const double number = parseNumber(word.substr(0, word.find('/'))).value_or(0);
      const double index = number + (number < 0 ? static_cast<double>(mesh.vertices.size()) : -1);
      if (!(index >= 0 && index < UINT32_MAX) || index != std::floor(index)) {
        words.refuse(word, "the number of a vertex");
      }
      corners.push_back(static_cast<uint32_t>(index));
    }
    if (corners.size() < 3) words.refuse(kind, "followed by three vertices");
    for (size_t i = 2; i < corners.size(); ++i) {
      mesh.triangles.push_back({{corners[0], corners[i - 1], corners[i]}});
    }
  }
  return mesh;
}

Mesh readStl(const Path& path) {
  constexpr size_t kHeaderBytes = 80;
  constexpr size_t kTriangleBytes = 50;
  const Bytes bytes = readFile(path, kMaxMeshBytes);
  const std::string message = concat(path, ": it is cut off, or no STL file. Export it again.");
  ByteReader in(bytes, message);
  in.take(kHeaderBytes);
  const size_t count = in.get<uint32_t>();
  Mesh mesh;
  // Binary files may start with "solid" too, so the size decides.
  if (in.left() == count * kTriangleBytes) {
    for (size_t i = 0; i < count; ++i) {
      in.take(sizeof(Float3));
      for (int k = 0; k < 3; ++k) mesh.vertices.push_back(vertexAt(in.get<Float3>().as<double>()));
      in.take(sizeof(uint16_t));
    }
  } else {
    if (textOf(bytes).find("endsolid") == std::string_view::npos) throw InputError(message);
    const std::string text = normalizeText(textOf(bytes), toText(path));
    for (Words words(text, path); words.nextLine();) {
      if (words.word() == "vertex") mesh.vertices.push_back(vertexAt(words.point()));
    }
  }
  if (mesh.vertices.size() % 3 != 0) throw InputError(message);
  for (uint32_t i = 0; i < mesh.vertices.size(); i += 3)
    mesh.triangles.push_back({{i, i + 1, i + 2}});
  return mesh;
}

Mesh readAny(const Path& path) {
  const std::string extension = extensionOf(path);
  if (extension == ".obj") return readObj(path);
  if (extension == ".stl") return readStl(path);
  if (extension == ".vtp") {
    return vtkFormats().decodeVtp(std::string(textOf(readFile(path, kMaxMeshBytes))), toText(path));
  }
  if (!isCloudFile(path)) {
    throw InputError(concat(path,
                            ": the extension is not one that can be read. Use .ply, .obj, .stl or "
                            ".vtp for a mesh, and .pcd, .ply or .bin for a cloud."));
  }
  if (extension == ".ply") return readPlyMesh(path);
  Cloud cloud;
  readCloud(path, cloud);
  Mesh mesh;
  for (const Double3& point_m : cloud.points) mesh.vertices.push_back(vertexAt(point_m));
  return mesh;
}

}  // namespace

Mesh readMeshOrCloud(const Path& path) {
  Mesh mesh = readAny(path);
  const auto is_lost = [](const Vertex& v) { return !(sumOfMagnitudes(v.position_m) < 1e30); };
  for (const Triangle& triangle : mesh.triangles) {
    for (const uint32_t vertex : triangle.vertices) {
      if (vertex < mesh.vertices.size() && !is_lost(mesh.vertices[vertex])) continue;
      throw InputError(concat(path,
                              ": a face has a vertex that is missing or not finite. Export "
                              "the mesh again."));
    }
  }
  // Organised clouds mark their gaps with NaN.
  if (mesh.triangles.empty()) std::erase_if(mesh.vertices, is_lost);
  if (mesh.vertices.empty()) {
    throw InputError(concat(path, ": it has no points. Check that it is the right file."));
  }
  return mesh;
}

}  // namespace tsdf
