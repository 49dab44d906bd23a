#include <charconv>

#include "io/mesh/mesh_encoding.h"
#include "io/mesh/mesh_writer.h"

namespace tsdf {
namespace {

template <typename Number>
char* putDigits(char* out, Number number) {
  return std::to_chars(out, out + 32, number).ptr;
}

template <typename T>
char* putDigits(char* out, Vec3<T> vector) {
  for (int axis = 0; axis < 3; ++axis) out = putDigits(put(out, ' '), vector[axis]);
  return out;
}

/// `first_uv` is the number of the first corner's place on the texture, or 0 if there is none.
char* putFace(char* out, const Triangle& triangle, uint64_t first_uv) {
  out = put(out, 'f');
  for (const uint64_t vertex : triangle.vertices) {
    out = put(putDigits(put(out, ' '), vertex + 1), '/');
    if (first_uv > 0) out = putDigits(out, first_uv++);
    out = putDigits(put(out, '/'), vertex + 1);
  }
  return put(out, '\n');
}

void writeTexturedFaces(OutputFile& file, const Mesh& mesh, const Texture& texture) {
  for (uint64_t page = 0, first_uv = 1; page < texture.pages.size(); ++page) {
    Array<uint32_t> triangles;
    for (uint32_t i = 0; i < texture.patches.size(); ++i) {
      if (texture.patches[i].page == page) triangles.push_back(i);
    }
    // In this format v counts from the bottom.
    writeItems(file, triangles, 256, [&](char* out, uint32_t triangle) {
      for (const auto [u, v] : texture.patches[triangle].corners)
        out = put(putDigits(put(putDigits(put(out, 'v', 't', ' '), u), ' '), 1 - v), '\n');
      return out;
    });
    file.write(concat("usemtl page", page + 1, "\n"));
    writeItems(file, triangles, 256, [&](char* out, const uint32_t& triangle) {
      return putFace(out, mesh.triangles[triangle], first_uv + 3 * (&triangle - triangles.data()));
    });
    first_uv += 3 * triangles.size();
  }
}

}  // namespace

void writeObj(OutputFile& file, const Mesh& mesh, const MeshEncoding& encoding) {
  file.write("# made by tsdf_fuse\n");
  if (encoding.texture) file.write(concat("mtllib ", encoding.material_library, "\n"));
  // Viewers would multiply the texture by the vertices' colours.
  const bool colored = encoding.colored && !encoding.texture;
  writeItems(file, mesh.vertices, 320, [&](char* out, const Vertex& vertex) {
    out = encoding.in_doubles ? putDigits(put(out, 'v'), vertex.position_m)
                              : putDigits(put(out, 'v'), vertex.position_m.as<float>());
    if (colored) out = putDigits(out, levelsOf(vertex.color) / 255.0F);
    return put(putDigits(put(out, '\n', 'v', 'n'), vertex.normal), '\n');
  });
  if (encoding.texture) return writeTexturedFaces(file, mesh, *encoding.texture);
  writeItems(file, mesh.triangles, 128,
             [](char* out, const Triangle& triangle) { return putFace(out, triangle, 0); });
}

}  // namespace tsdf
