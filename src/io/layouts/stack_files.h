#pragma once

#include <map>

#include "io/array_file.h"
#include "io/datasets/folder.h"
#include "io/datasets/frame_files.h"

namespace tsdf {

/// The arrays of a .npz file, or the .npy files of a folder. A frame's image in one of them has a
/// path such as scene.npz/depth.npy/000012.
class StackFiles final : public FrameFiles {
 public:
  StackFiles(Path path, Path scratch);

  [[nodiscard]] bool isArchive() const { return zip_ != nullptr; }
  [[nodiscard]] bool has(std::string_view names) const;
  /// The arrays that were not opened, as "a, b and 3 more". Empty if there are none.
  [[nodiscard]] std::string unusedNames() const;

  /// The array with a name in the first of the lists that any array matches, or null. A list has
  /// names that mean the same, so two arrays that match it throw InputError. No data is read.
  ArrayFile* find(Names lists);
  /// Checks that the array has an image for each frame, and returns the images' paths.
  std::vector<Path> openImages(ArrayFile& array, size_t frames, ImageRole role);
  /// The numbers of a pose or a camera for each frame, with a line for each index of the first
  /// axis. `wanted` is the shape to advise.
  std::string readLines(ArrayFile& array, size_t frames, std::string_view wanted);

  using FrameFiles::read;
  void read(const Path& file, ImageRole role, Image& image) const override;
  [[nodiscard]] std::vector<Path> containers() const override;

 private:
  Path path_;
  Path scratch_;
  std::shared_ptr<const ZipFile> zip_;
  std::vector<std::string> names_;
  std::vector<std::string> unused_;
  std::map<Path, ArrayFile> found_;
};

[[noreturn]] void refuseShape(const ArrayFile& array, std::string_view wanted);

}  // namespace tsdf
