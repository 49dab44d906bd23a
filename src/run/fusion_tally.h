#pragma once

#include <set>

#include "base/binary.h"
#include "frames/ledger.h"
#include "sources/scan_loader.h"

namespace tsdf {

/// What the first pass over the frames has done. Like the blocks, it adds up over processes.
struct FusionTally {
  /// Jobs that have been added, or skipped as bad.
  uint64_t jobs_done = 0;
  uint64_t bad_frames = 0;
  PointCounts points;
  /// How the clouds were understood.
  std::set<std::string> readings;

  void write(ByteWriter& out) const;
  /// Adds what write() wrote.
  void add(ByteReader& in);
};

void writeLedger(const Ledger& ledger, ByteWriter& out);
/// Adds what writeLedger() wrote.
void addLedger(ByteReader& in, Ledger& ledger);

}  // namespace tsdf
