#pragma once

#include <vector>

#include "cuda/runtime.cuh"

namespace tsdf::cuda {

/// Device memory for one batch's input. The back end has several, so that some fill while kernels
/// read another.
class Staging {
 public:
  /// What the kernels are told of a batch's frames fits in this many bytes.
  static constexpr size_t kViewBytes = size_t{16} << 10;

  static size_t padded(size_t bytes) { return roundUp(bytes, 256); }

  /// Starts a batch whose pieces, each padded(), add up to `bytes`.
  void begin(size_t bytes, const Stream& work);

  template <typename T>
  T* room(size_t count) {
    return static_cast<T*>(take(count * sizeof(T)));
  }

  /// Where `bytes` from `host` will be on the device. Null stays null.
  const void* stage(const void* host, size_t bytes);

  /// Pinned memory for the batch's views, which send() uploads with the rest.
  template <typename View>
  [[nodiscard]] View* hostViews() const {
    return static_cast<View*>(host_views_.get());
  }
  template <typename View>
  [[nodiscard]] const View* deviceViews() const {
    return reinterpret_cast<const View*>(memory_.data());
  }

  void send(size_t view_bytes, const Stream& stream);
  [[nodiscard]] const Event& sent() const { return sent_; }

 private:
  void* take(size_t bytes);

  std::shared_ptr<void> host_views_ = allocatePinned(kViewBytes);
  DeviceArray<std::byte> memory_;
  size_t used_ = 0;
  std::vector<const void*> sources_;
  std::vector<void*> targets_;
  std::vector<size_t> sizes_;
  Event sent_;
};

}  // namespace tsdf::cuda
