#pragma once

#include "base/file.h"
#include "base/outputs.h"
#include "surface/texture/texture.h"

namespace tsdf {

/// The files beside a textured OBJ file: a material library, and a JPEG file for each page.
class ObjMaterials {
 public:
  /// Names them after the OBJ file. A number is added if those names are taken, as they are by an
  /// earlier model that has been renamed or copied since.
  explicit ObjMaterials(const Path& obj_file);

  [[nodiscard]] Path libraryPath() const;
  /// Pages count from 1.
  [[nodiscard]] Path pagePath(size_t page) const;
  [[nodiscard]] std::vector<Output> outputs() const;

  /// The pages that the earlier library names.
  [[nodiscard]] size_t earlierPages() const;
  /// Adds the files, written but not committed.
  void write(const Texture& texture, std::list<OutputFile>& files) const;

 private:
  [[nodiscard]] bool areFreeFor(const Path& obj_file) const;

  Path folder_;
  std::string stem_;
};

}  // namespace tsdf
