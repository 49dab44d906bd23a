#pragma once

#include <set>

#include "base/binary.h"
#include "sensor/loaded_frame.h"

namespace tsdf {

/// What the first pass over the frames has done. Like the blocks, it adds up over processes.
struct FrameCounts {
  /// The frames that have been added, or skipped as bad.
  uint64_t frames_done = 0;
  uint64_t bad_frames = 0;
  PointCounts points;
  /// How the clouds were understood.
  std::set<std::string> readings;

  void count(const LoadedFrame& loaded);
  void write(ByteWriter& out) const;
  /// Adds what write() wrote.
  void add(ByteReader& in);
};

}  // namespace tsdf
