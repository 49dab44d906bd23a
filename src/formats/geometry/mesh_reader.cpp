#include "formats/geometry/mesh_reader.h"

#include <algorithm>

#include "base/binary.h"
#include "base/file.h"
#include "formats/geometry/cloud_file.h"
#include "formats/module_loader.h"
#include "formats/text/word_reader.h"

namespace tsdf {
namespace {

constexpr uint64_t kMaxMeshBytes = uint64_t{64} << 30;

Vertex vertexAt(Double3 position_m) { return {position_m, {}, kUncoloredSurface}; }

/// No editor saves a file that is too large to decode, so such a file is a program's plain text.
std::string textOfMesh(const Bytes& bytes, const Path& path) {
  return bytes.size() > kMaxTextBytes ? std::string(textOf(bytes))
                                      : normalizeText(textOf(bytes), toText(path));
}

/// Reads the three numbers after a line's keyword.
Vertex vertexOn(const Words& words, const WordReader& lines) {
  const auto coordinate = [&](size_t i) {
    const std::string_view word = i < words.size() ? words[i] : "";
    if (const std::optional<double> value = parseNumber(word)) return *value;
    lines.fail(quotedText(word) + " is not a coordinate");
  };
  return vertexAt({coordinate(1), coordinate(2), coordinate(3)});
}

Mesh readObj(const Path& path) {
  const std::string text = textOfMesh(readFile(path, kMaxMeshBytes), path);
  WordReader lines(text, toText(path));
  Mesh mesh;
  for (Words words; lines.next(words, '#');) {
    if (words[0] == "v") mesh.vertices.push_back(vertexOn(words, lines));
    if (words[0] != "f") continue;
    if (words.size() < 4) lines.fail("'f' is not followed by three vertices");
    const auto corner = [&](std::string_view word) {
      // Vertices count from 1, or back from the latest.
      const double number = parseNumber(word.substr(0, word.find('/'))).value_or(0);
      const double index = number + (number < 0 ? static_cast<double>(mesh.vertices.size()) : -1);
      if (!(index >= 0 && index < UINT32_MAX) || index != std::floor(index))
        lines.fail(quotedText(word) + " is not the number of a vertex");
      return static_cast<uint32_t>(index);
    };
    for (size_t i = 3; i < words.size(); ++i)
      mesh.triangles.push_back({{corner(words[1]), corner(words[i - 1]), corner(words[i])}});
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
    const std::string text = textOfMesh(bytes, path);
    WordReader lines(text, toText(path));
    for (Words words; lines.next(words);) {
      if (words[0] == "vertex") mesh.vertices.push_back(vertexOn(words, lines));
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
  Mesh mesh;
  Cloud cloud;
  readCloud(path, cloud, &mesh.triangles);
  for (size_t i = 0; i < cloud.points.size(); ++i) {
    mesh.vertices.push_back({cloud.points[i], cloud.normals.empty() ? Float3{} : cloud.normals[i],
                             cloud.colors.empty() ? kUncoloredSurface : cloud.colors[i]});
  }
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
