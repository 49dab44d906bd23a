#pragma once

#include <array>

#include "io/datasets/dataset_stream.h"

namespace tsdf {

/// Hands out a stream's batches, and decodes the next one while the caller works on the last. It
/// holds two batches. The stream must outlive it, and be read only through it.
class ReadAhead {
 public:
  explicit ReadAhead(DatasetStream& stream) : stream_(stream) {}

  /// The result is valid until the next call. It has no frames at the end.
  FrameBatch& next();
  /// Waits until no frame is being decoded. What was read is kept for next().
  void pause();
  /// As DatasetStream::seek(). It also drops the frames that were read ahead.
  void seek(const std::vector<size_t>& numbers, Pass pass);

 private:
  struct Slot {
    FrameBatch batch;
    /// This comes last, so that it ends before the batch goes.
    BackgroundLoop decoding;
  };

  DatasetStream& stream_;
  std::array<Slot, 2> slots_;
  /// The slot that the next call returns.
  size_t coming_ = 0;
  bool has_started_ = false;
};

}  // namespace tsdf
