#include "run/fusion_tally.h"

namespace tsdf {

void FusionTally::write(ByteWriter& out) const {
  out.put(jobs_done, bad_frames, points, uint64_t{readings.size()});
  for (const std::string& reading : readings) out.putText(reading);
}

void FusionTally::add(ByteReader& in) {
  jobs_done += in.get<uint64_t>();
  bad_frames += in.get<uint64_t>();
  points += in.get<PointCounts>();
  for (auto left = in.get<uint64_t>(); left > 0; --left) readings.insert(in.getText());
}

void writeLedger(const Ledger& ledger, ByteWriter& out) {
  out.put(uint64_t{ledger.size()});
  for (const auto& [record, times] : ledger) out.put(record, times);
}

void addLedger(ByteReader& in, Ledger& ledger) {
  for (auto left = in.get<uint64_t>(); left > 0; --left) {
    const auto record = in.get<FrameRecord>();
    ledger[record] += in.get<uint64_t>();
  }
}

}  // namespace tsdf
