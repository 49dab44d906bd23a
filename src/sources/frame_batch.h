#pragma once

#include "map/sparse_volume.h"
#include "sources/frame_loader.h"

namespace tsdf {

/// Room for some decoded frames, in one piece of memory that can be pinned for uploads.
class FrameBatch {
 public:
  /// Sized for `capacity` frames like `sample`. A larger frame takes memory of its own.
  FrameBatch(size_t capacity, const LoadedFrame& sample);

  static size_t bytesPerFrame(const LoadedFrame& sample);

  /// Decodes up to `capacity` jobs on all threads. `inspect` sees each frame, on its thread.
  void load(std::span<const FrameJob> jobs,
            const std::function<void(const LoadedFrame&, const FrameJob&)>& inspect);

  void pinFor(Backend& backend);
  void integrateInto(SparseVolume& volume, Pass pass);

  [[nodiscard]] std::span<const FrameJob> jobs() const { return jobs_; }
  [[nodiscard]] std::span<const LoadedFrame> frames() const {
    return {slots_.data(), jobs_.size()};
  }

 private:
  /// Frees what larger frames took.
  void resetSlots();

  size_t depth_bytes_;
  size_t color_bytes_;
  size_t bytes_;
  std::shared_ptr<std::byte> memory_;
  std::vector<LoadedFrame> slots_;
  std::span<const FrameJob> jobs_;
  std::shared_ptr<void> pin_;
};

}  // namespace tsdf
