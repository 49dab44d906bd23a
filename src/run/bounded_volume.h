#pragma once

#include <future>

#include "map/sparse_volume.h"
#include "run/backend_choice.h"
#include "store/block_runs.h"

namespace tsdf {

/// A run's volume, with what keeps it within the budgets: blocks go from the GPU to the host, and
/// from the host to the disk.
class BoundedVolume {
 public:
  /// A GPU takes some tenths of a second to start, which the caller can use.
  BoundedVolume(const VolumeSettings& settings, const FusionOptions& options, BackendKind kind,
                Communicator::Place on_machine);

  /// Before get(). `frame_bytes` is what frames may take meanwhile. `runs` has the blocks of the
  /// frames in `ledger`. Throws ResourceError if the budget leaves too little for blocks.
  void startFrom(std::shared_ptr<BlockRuns> runs, Ledger ledger, size_t frame_bytes);

  /// The first call waits for the back end, and checks the budget again once a GPU's driver has its
  /// share.
  SparseVolume& get();
  [[nodiscard]] const std::shared_ptr<BlockRuns>& runs() const { return runs_; }

  /// All ranks call it. Each is left with the whole sums of its own blocks, and with `ledger`.
  void sumAcross(Communicator& ranks, Ledger ledger);

  /// Leaves room in the budget to read it.
  std::unique_ptr<SparseVolume> release();

 private:
  [[nodiscard]] FreeBytesRule hostRoom() const;
  [[nodiscard]] FreeBytesRule backendRoom() const;
  void requireRoom(const Message& other_cure) const;
  void flushUnlessRoomFor(size_t bytes);

  VolumeSettings settings_;
  MemoryBudget memory_;
  Path scratch_;
  bool carves_;
  std::future<StartedBackend> starting_;
  size_t gpu_memory_bytes_ = 0;
  size_t spared_bytes_ = 0;
  std::shared_ptr<BlockRuns> runs_;
  Ledger ledger_;
  std::unique_ptr<SparseVolume> volume_;
};

}  // namespace tsdf
