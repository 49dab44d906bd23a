#pragma once

#include "io/datasets/read_ahead.h"
#include "volume/map/map.h"

namespace tsdf {

/// Takes a stream's frames into a map. The stream and the map must outlive it.
class FusionLoop {
 public:
  /// Is told of each batch once that is in the map, on the caller's thread. False ends the pass.
  using AfterBatch = std::function<bool(std::span<const LoadedFrame>)>;

  FusionLoop(DatasetStream& stream, Map& map) : stream_(stream), map_(map) {}

  /// Makes one pass over what the stream yields. Returns false if `after_batch` ended it, and
  /// the next call then goes on from there.
  bool run(Pass pass, const AfterBatch& after_batch = [](auto) { return true; });

  void seek(const std::vector<size_t>& numbers, Pass pass) { batches_.seek(numbers, pass); }

  [[nodiscard]] const DatasetStream& stream() const { return stream_; }
  [[nodiscard]] Map& map() const { return map_; }

 private:
  void integrate(std::span<const LoadedFrame> frames, Pass pass);

  DatasetStream& stream_;
  Map& map_;
  ReadAhead batches_{stream_};
};

}  // namespace tsdf
