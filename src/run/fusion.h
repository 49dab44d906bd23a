#pragma once

#include "map/sparse_volume.h"
#include "run/checkpoint.h"
#include "run/communicator.h"

namespace tsdf {

struct Fusion {
  /// Null if there is none. It stays until the caller has saved the result and discards it.
  std::unique_ptr<Checkpoint> checkpoint;
  /// In a team: the blocks that this rank owns, and on rank 0 the ledger of all.
  std::unique_ptr<SparseVolume> volume;
  FusionTally tally;
  /// Of its jobs, those that the checkpoint already had.
  uint64_t jobs_restored = 0;
  /// What this process has on the disk of its blocks.
  uint64_t spilled_bytes = 0;
  /// Not empty if the run ended early. The volume then holds the first of its jobs.
  std::string stop_reason;
  /// Whether the observer ended it.
  bool interrupted = false;
};

/// Fuses the plan's frames, or its shard of them. With a team, all ranks call it, and share the
/// frames. Afterwards the budget has room to read the volume.
Fusion fuse(const FusionPlan& plan, const FusionOptions& options, const Observer& observer = {},
            Communicator* ranks = nullptr);

}  // namespace tsdf
