#pragma once

#include "base/file.h"
#include "io/npy_array.h"

namespace tsdf {

class ZipFile;

/// A NumPy array that stays on the disk and is read in slices, so that its size costs no memory.
/// Failures throw InputError.
class ArrayFile {
 public:
  /// Reads the header of a .npy file.
  explicit ArrayFile(const Path& path);
  /// Reads the header of a member of a .npz file. `path` is what messages call the member.
  ArrayFile(std::shared_ptr<const ZipFile> zip, const std::string& name, Path path);

  [[nodiscard]] const Path& path() const { return path_; }
  /// Its shape has no axes of length 1.
  [[nodiscard]] const NpyHeader& header() const { return header_; }

  /// Prepares to read the array as `slices` slices: one, or one for each index of its first axis.
  /// It checks a member's checksum. A large array that is compressed, or in Fortran's order, is
  /// copied to a nameless file in `scratch`, or if that is empty in the system's temporary folder.
  void open(size_t slices, const Path& scratch);
  /// Returns a slice, which points into `bytes`. Any thread may call it after open().
  NpyArray read(size_t slice, Bytes& bytes) const;

 private:
  /// These take offsets from the first item.
  using Reader = std::function<Bytes(uint64_t offset, size_t count)>;
  using Writer = std::function<void(uint64_t offset, std::span<const uint8_t>)>;

  void takeHeader(std::span<const uint8_t> start, uint64_t file_bytes);
  /// From now on, reads come from a copy, which the result fills.
  Writer startCopy(const Path& scratch);
  void gatherSlices(const Path& scratch);

  Path path_;
  std::shared_ptr<const ZipFile> zip_;
  std::string name_;
  NpyHeader header_;
  uint64_t data_bytes_ = 0;
  size_t slices_ = 1;
  Reader read_;
};

}  // namespace tsdf
