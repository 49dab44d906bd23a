#include "io/mesh/mesh_reader.h"

#include <algorithm>

#include "io/geometry/cloud_file.h"
#include "io/mesh/mesh_decoding.h"
#include "io/module_loader.h"

namespace tsdf {
namespace {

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
      if (words[0] == "vertex") mesh.vertices.push_back(vertexAt(pointOn(words, 1, lines)));
    }
  }
  if (mesh.vertices.size() % 3 != 0) throw InputError(message);
  for (uint32_t i = 0; i < mesh.vertices.size(); i += 3)
    mesh.triangles.push_back({{i, i + 1, i + 2}});
  return mesh;
}

Mesh readUntextured(const Path& path) {
  const std::string extension = extensionOf(path);

  if (extension == ".stl") return readStl(path);
  if (extension == ".vtp") {
    return vtkFormats().decodeVtp(std::string(textOf(readFile(path, kMaxMeshBytes))), toText(path));
  }
  if (!isCloudFile(path)) {
    throw InputError(
        concat(path,
               ": the extension is not one that can be read. Use .ply, .obj, .stl, .glb or "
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

StyledMesh readAny(const Path& path, MeshContent content) {
  if (extensionOf(path) == ".obj") return readObj(path, content);
  if (extensionOf(path) == ".glb")
    return decodeGlb(readFile(path, kMaxMeshBytes), toText(path), content);
  return {readUntextured(path), {}};
}

}  // namespace

bool isMeshOrCloudPath(const Path& path) {
  const std::string extension = extensionOf(path);
  return extension == ".obj" || extension == ".stl" || extension == ".glb" || extension == ".vtp" ||
         isCloudFile(path);
}

StyledMesh readModel(const Path& path, MeshContent content) {
  StyledMesh model = readAny(path, content);
  Mesh& mesh = model.mesh;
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
  model.style.colored =
      model.style.texture || std::ranges::any_of(mesh.vertices, [](const Vertex& vertex) {
        return vertex.color != kUncoloredSurface;
      });
  return model;
}

}  // namespace tsdf
