#pragma once

#include <deque>
#include <set>

#include "sensor/raw_arrays.h"
#include "volume/frames/array_checks.h"
#include "volume/frames/content_hash.h"

namespace tsdf {

/// Turns a caller's images and clouds into the frames that the program would make of the same
/// values in files. Those that need resampling or de-skewing go through prepare(), on the host. Of
/// the others, an array is copied only if it must be, and never to the other memory.
class FramePacker {
 public:
  /// Only frames that go into a ledger need their hashes.
  enum class Hashes : uint8_t { kAll, kNone };

  /// `gpu` is null for a volume on the CPU.
  explicit FramePacker(DeviceAccess* gpu, Hashes hashes = Hashes::kAll)
      : gpu_(gpu), wanted_hashes_(hashes) {}

  /// A volume with free space needs a cloud's points past the range too.
  void keepFarPoints() { keeps_far_points_ = true; }

  /// The frames point into the caller's memory and into this object's. Throws InputError.
  std::vector<DepthFrame> pack(std::span<const DepthImage> images);
  std::vector<ScanFrame> pack(std::span<const PointCloud> clouds);

 private:
  template <typename Frame, typename Input>
  std::vector<Frame> packEach(std::span<const Input> inputs, const char* noun);
  void packOne(const DepthImage& image, DepthFrame& frame);
  void packOne(const PointCloud& cloud, ScanFrame& scan);
  /// The array itself once it is checked, or a copy if it has gaps.
  const void* withoutGaps(const void* rows, const ArrayShape& shape, const Memory& memory,
                          const char* name);
  [[nodiscard]] PointSource checkedSource(const PointCloud& cloud) const;

  /// For device memory, it first waits for the caller's stream.
  Packer& packerFor(const Memory& memory);
  template <typename T>
  T* allocate(Packer& packer, size_t count) {
    return static_cast<T*>(copies_.emplace_back(packer.allocate(count * sizeof(T))).get());
  }

  DeviceAccess* gpu_;
  Hashes wanted_hashes_;
  bool keeps_far_points_ = false;
  std::deque<std::string> names_;
  std::set<CUstream_st*> finished_streams_;
  std::vector<std::shared_ptr<void>> copies_;
  std::deque<LoadedFrame> prepared_;
  HashQueue hashes_;
};

}  // namespace tsdf
