#pragma once

#include <future>

#include "pipeline/fusion/checkpoint.h"
#include "pipeline/options/plan.h"
#include "tsdf/communicator.h"

namespace tsdf {

/// What a run leaves.
struct Fusion {
  /// Null if there is none. It stays until the caller has saved the result and discards it.
  std::unique_ptr<Checkpoint> checkpoint;
  /// Rank 0 has the whole map, and reading it needs the other ranks to serve their blocks.
  std::unique_ptr<Map> map;
  FrameCounts counts;
  /// The frames that this run put in the map, those of its checkpoint included.
  uint64_t frames_fused = 0;
  /// The frames that the checkpoint already had.
  uint64_t frames_restored = 0;
  /// Not empty if the run ended early. The map then holds the first of its frames.
  std::string stop_reason;
  /// Whether the observer ended it.
  bool interrupted = false;
};

/// Fuses the plan's frames, or its shard of them, and leaves enough of the budget to read the map.
/// If there are `ranks`, all of them call it and share the frames.
Fusion fuse(const FusionPlan& plan, const FusionOptions& options, const Observer& observer = {},
            Communicator* ranks = nullptr);

/// The budget for a step before fuse(). What it advises is enough for fusing too.
MemoryBudget budgetBeforeFusing(const FusionPlan& plan, const FusionOptions& options);

/// A run can stop only between batches, so one has fewer frames if the CPU would take long over it.
size_t framesPerBatch(const FusionPlan& plan, const FusionOptions& options);

/// The back end that the options ask for. For kAuto it is the CPU if that would be done before a
/// GPU had started, or if a GPU's driver would take much of the budget.
BackendKind chooseBackend(std::span<const FrameJob> jobs, double voxel_size_m,
                          const FusionOptions& options);

/// Starts a GPU's driver, which takes a fifth of a second, while the frames are surveyed and posed.
class GpuHeadStart {
 public:
  /// Does so once it is clear from the jobs so far that chooseBackend() will ask for a GPU.
  void beginIfWanted(std::span<const FrameJob> jobs, const FusionOptions& options);

 private:
  std::future<std::string> start_;
  size_t weighed_jobs_ = 0;
};

}  // namespace tsdf
