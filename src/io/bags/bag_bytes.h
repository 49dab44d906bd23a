#pragma once

#include "base/file.h"

namespace tsdf {

/// The content of a recording's file. If ROS 2 compressed that as a whole, the content is in a
/// scratch file, which not even a kill leaves behind. Any thread may read it.
class BagBytes {
 public:
  /// Throws InputError, or ResourceError if the system's temporary folder is full.
  explicit BagBytes(const Path& path);

  /// Errors start with this name.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] uint64_t size() const { return size_; }
  /// Whether the compression of the whole file ended early.
  [[nodiscard]] bool wasCutOff() const { return was_cut_off_; }
  [[nodiscard]] std::FILE* file() const { return file_.get(); }
  /// The piece must lie within size().
  [[nodiscard]] Bytes read(uint64_t offset, uint64_t count) const;

 private:
  std::string name_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, &std::fclose};
  uint64_t size_ = 0;
  bool was_cut_off_ = false;
};

}  // namespace tsdf
