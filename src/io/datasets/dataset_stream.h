#pragma once

#include "base/memory_budget.h"
#include "base/parallel.h"
#include "io/datasets/frame_loader.h"

namespace tsdf {

constexpr size_t kBatchFrames = 32;

/// Some frames that follow one another. A reader passes the same batch again, so that the stream
/// can reuse its memory.
struct FrameBatch {
  std::vector<LoadedFrame> frames;
  /// The images mostly lie in this one piece of memory, which the reader pins for uploads.
  std::shared_ptr<std::byte> pages;
  size_t page_bytes = 0;
  std::shared_ptr<void> pin;
};

/// The frames of datasets, decoded on all threads.
///
/// It judges the memory that frames take from the first one of each kind, in proportion to the size
/// of a cloud's file, or to the image size that a camera gives.
class DatasetStream {
 public:
  /// `jobs` must outlive it. A batch is limited by both numbers and by a share of the budget, but
  /// has at least one frame. Throws ResourceError before it reads a cloud that clearly does not
  /// fit.
  DatasetStream(std::span<const FrameJob> jobs, const MemoryBudget& memory,
                size_t batch_frames = kBatchFrames, size_t batch_bytes = 64 * kMegabyte);

  /// Replaces the frames of `batch` by the next ones. There are none only at the end.
  void read(FrameBatch& batch);
  /// The same, but the frames are there only once `decoding` has finished.
  void startReading(FrameBatch& batch, BackgroundLoop& decoding);
  [[nodiscard]] size_t length() const { return jobs_.size(); }
  /// From now on, read() yields just these frames. For Pass::kCarve, their colours may be left
  /// out, and scans keep their points past the range.
  void seek(const std::vector<size_t>& numbers, Pass pass);

  /// What the largest frame takes while it is read.
  [[nodiscard]] size_t frameBytes() const { return most_held_bytes_ + most_working_bytes_; }
  /// What each further thread adds to workingBytes().
  [[nodiscard]] size_t threadBytes() const { return most_working_bytes_; }
  /// What decoding and fusing two batches may take besides the blocks.
  [[nodiscard]] size_t workingBytes() const;

 private:
  void measureFrames(const MemoryBudget& memory);
  /// Gives the batch that many frames, whose images lie in its pages unless they outgrow them.
  void layOut(FrameBatch& batch, size_t count) const;

  std::span<const FrameJob> jobs_;
  size_t batch_frames_;
  size_t batch_bytes_;
  /// The numbers of the frames to read, of which `done_` have been.
  std::vector<size_t> queue_;
  size_t done_ = 0;
  Pass pass_ = Pass::kAdd;
  /// The sizes of the first frame's images, for which the pages are laid out.
  size_t depth_bytes_ = 0;
  size_t color_bytes_ = 0;
  /// What each frame takes while it waits in a batch and is fused.
  std::vector<size_t> held_bytes_;
  size_t most_held_bytes_ = 0;
  /// The most that a thread needs besides, to decode or fuse a frame.
  size_t most_working_bytes_ = 0;
};

}  // namespace tsdf
