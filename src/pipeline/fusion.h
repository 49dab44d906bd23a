#pragma once

#include <set>

#include "core/sparse_volume.h"
#include "pipeline/scan_loader.h"

namespace tsdf {

struct Fusion {
  std::unique_ptr<SparseVolume> volume;
  size_t frames_fused = 0;
  size_t frames_skipped = 0;
  PointCounts points;
  /// How the clouds were understood.
  std::set<std::string> readings;
  /// Not empty if the run ended early. The volume then holds the plan's first frames.
  std::string stop_reason;
  /// Whether the observer ended it.
  bool interrupted = false;
  /// How many of the plan's jobs have been added, or skipped as bad.
  size_t jobs_done = 0;
};

/// What --backend asks for. For `auto` it is the CPU if that would be done before a GPU had
/// started.
BackendKind chooseBackend(const FusionPlan& plan, const FusionOptions& options);

/// Decodes the plan's frames on all threads, a batch ahead of fusing them.
Fusion fuse(const FusionPlan& plan, const FusionOptions& options, const Observer& observer = {});

}  // namespace tsdf
