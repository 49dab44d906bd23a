#pragma once

#include <vector>

#include "cuda/runtime.cuh"

namespace tsdf::cuda {

/// Device memory for one batch's input. The back end has several, so that some fill while kernels
/// read another.
class Staging {
 public:
  /// The views of a batch's frames fit in this many bytes.
  static constexpr size_t kViewBytes = size_t{16} << 10;

  static size_t padded(size_t bytes) { return roundUp(bytes, 256); }

  /// Starts a batch whose pieces, each padded(), add up to `bytes` at most.
  void begin(size_t bytes, bool colored, const Stream& work);

  template <typename T>
  T* room(size_t count) {
    return reinterpret_cast<T*>(take(count * sizeof(T)));
  }

  /// Frames mostly lie one after another in host memory, geometry apart from colour. Keeping that
  /// order here lets one copy take many: each costs the bus some microseconds.
  enum class Part : uint8_t { kGeometry, kColor };

  /// Where `bytes` from `host` will be on the device. Null stays null.
  const void* stage(const void* host, size_t bytes, Part part = Part::kGeometry);

  /// The host buffer for the batch's views, which send() uploads with the rest.
  template <typename View>
  [[nodiscard]] View* hostViews() {
    return reinterpret_cast<View*>(host_views_.data());
  }
  template <typename View>
  [[nodiscard]] View* deviceViews() const {
    return reinterpret_cast<View*>(memory_.data());
  }

  void send(size_t view_bytes, const Stream& stream);
  void waitUntilSent() const {
    if (has_copies_) sent_.wait();
  }
  void makeWaitUntilSent(const Stream& stream) const {
    if (has_copies_) sent_.makeWait(stream);
  }

 private:
  struct Copy {
    const std::byte* from;
    std::byte* to;
    size_t bytes;
  };

  std::byte* take(size_t bytes, Part part = Part::kGeometry);

  /// This buffer is not pinned: the driver puts so small a copy into the queue, which is quicker.
  std::vector<std::byte> host_views_ = std::vector<std::byte>(kViewBytes);
  DeviceArray<std::byte> memory_;
  size_t next_[2] = {};
  std::vector<Copy> copies_[2];
  bool has_copies_ = false;
  Event sent_;
};

}  // namespace tsdf::cuda
