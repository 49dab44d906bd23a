#include "pipeline/fusion/frame_counts.h"

namespace tsdf {

void FrameCounts::count(const LoadedFrame& loaded) {
  ++frames_done;
  bad_frames += loaded.failure.empty() ? 0 : 1;
  if (!loaded.scan) return;
  points += loaded.scan->counts;
  if (!loaded.scan->reading.empty()) readings.insert(loaded.scan->reading);
}

void FrameCounts::write(ByteWriter& out) const {
  out.put(frames_done, bad_frames, points, uint64_t{readings.size()});
  for (const std::string& reading : readings) out.putText(reading);
}

void FrameCounts::add(ByteReader& in) {
  frames_done += in.get<uint64_t>();
  bad_frames += in.get<uint64_t>();
  points += in.get<PointCounts>();
  for (auto left = in.get<uint64_t>(); left > 0; --left) readings.insert(in.getText());
}

}  // namespace tsdf
