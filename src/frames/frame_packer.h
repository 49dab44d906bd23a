#pragma once

#include <set>

#include "frames/content_hash.h"
#include "map/sparse_volume.h"

namespace tsdf {

/// Turns a caller's images and clouds into the frames that the program would make of the same
/// values in files. An array is copied only if it must be, and never to the other memory.
class FramePacker {
 public:
  FramePacker(const SparseVolume& volume, Pass pass)
      : settings_(volume.header().settings), gpu_(volume.backend().deviceAccess()), pass_(pass) {}

  /// The frames point into the caller's memory and into this object's. Throws InputError.
  std::vector<DepthFrame> pack(std::span<const DepthImage> images);
  std::vector<ScanFrame> pack(std::span<const PointCloud> clouds);

 private:
  template <typename Frame, typename Input>
  std::vector<Frame> packEach(std::span<const Input> inputs, const char* noun);
  void packOne(const DepthImage& image, DepthFrame& frame);
  void packOne(const PointCloud& cloud, ScanFrame& scan);
  [[nodiscard]] PointSource checkedSource(const PointCloud& cloud) const;

  /// For device memory, it first waits for the caller's stream.
  Packer& packerFor(const Memory& memory);
  template <typename T>
  T* allocate(Packer& packer, size_t count) {
    return static_cast<T*>(copies_.emplace_back(packer.allocate(count * sizeof(T))).get());
  }

  VolumeSettings settings_;
  DeviceAccess* gpu_;
  Pass pass_;
  std::set<CUstream_st*> finished_streams_;
  std::vector<std::shared_ptr<void>> copies_;
  HashQueue hashes_;
};

}  // namespace tsdf
