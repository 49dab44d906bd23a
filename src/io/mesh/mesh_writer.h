#pragma once

#include "base/file.h"
#include "io/mesh/obj_materials.h"
#include "surface/styled_mesh.h"
#include "volume/mesh/streamed_mesh.h"

namespace tsdf {

/// The header of each PLY file that we write holds this line.
constexpr std::string_view kOwnPlyComment = "\ncomment made by tsdf_fuse\n";

struct MeshEncoding;

struct MeshFormat {
  std::string_view extension;
  void (*write)(OutputFile&, const Mesh&, const MeshEncoding&);
  bool holds_doubles = true;
  bool holds_texture = false;
  /// Writing takes so many times the mesh's memory besides it.
  size_t copies = 0;
};

/// The .html page. It is in web_page.cpp, which the C++ library leaves out.
extern const MeshFormat kWebPage;

/// A mesh file that is to be written.
class MeshFile {
 public:
  /// Throws InputError unless the extension is that of a mesh format, or of `other_format`.
  explicit MeshFile(Path path, const MeshFormat* other_format = nullptr);

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] const MeshFormat& format() const { return *format_; }
  /// Whether the format can be written a part at a time.
  [[nodiscard]] bool takesParts() const { return format_->extension == ".ply"; }

  /// The file, and those that a texture puts beside it.
  [[nodiscard]] std::vector<Output> outputs(bool is_textured) const;
  /// The size of all those files, once they are written with a texture of so many pages, or none.
  [[nodiscard]] uint64_t bytesWritten(size_t pages) const;

  /// These replace all the files or none, and return a warning about rounding, or nothing.
  [[nodiscard]] std::string write(const Mesh& mesh, const MeshStyle& style) const;
  /// This is for a format that takesParts(). `meanwhile` sees each part as it is written.
  [[nodiscard]] std::string write(const StreamedMesh& mesh, const MeshStyle& style,
                                  const std::function<void(const Mesh&)>& meanwhile) const;

 private:
  std::string writeWith(double farthest_m, const MeshStyle& style,
                        const std::function<void(OutputFile&, const MeshEncoding&)>& encode) const;

  Path path_;
  const MeshFormat* format_;
  /// Only an OBJ file has them.
  std::optional<ObjMaterials> materials_;
};

inline std::string writeMesh(const Path& path, const Mesh& mesh, const MeshStyle& style) {
  return MeshFile(path).write(mesh, style);
}

/// Writes the vertices alone, as PLY or PCD by the extension. Returns a warning, or nothing.
[[nodiscard]] std::string writePoints(const Path& path, const Mesh& mesh, const MeshStyle& style);

}  // namespace tsdf
