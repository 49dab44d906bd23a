#pragma once

#include "base/file.h"
#include "base/stopwatch.h"
#include "pipeline/fusion/carving_order.h"
#include "pipeline/fusion/frame_counts.h"
#include "pipeline/options/plan.h"

namespace tsdf {

/// All of a run's progress but its blocks.
struct RunState {
  FrameCounts counts;
  CarvingProgress carving;
};

/// Hashes all that decides the frames, without reading any of them.
Hash hashOfInputs(const FusionPlan& plan, std::span<const FrameJob> jobs,
                  const FusionOptions& options);

/// A checkpoint's small files are on the disk once they are written. A damaged one gives nothing.
void writeWithChecksum(const Path& path, ByteWriter& content);
std::optional<Bytes> readWithChecksum(const Path& path);

/// The folder within a checkpoint's that holds the search for poses.
constexpr const char* kFoundPosesFolder = "poses";

/// A folder from which a killed run goes on. It holds the run's spilled blocks, and a state file
/// that says which of them count. Saving appends to the first and then replaces the second, so at
/// every moment the folder holds one whole checkpoint.
class Checkpoint {
 public:
  /// Makes the folder or reads it. Throws InputError if it is in use, or is of other frames or
  /// settings. `jobs` are those of this process.
  Checkpoint(const Path& folder, const FusionPlan& plan, std::span<const FrameJob> jobs,
             const FusionOptions& options);
  Checkpoint(const Checkpoint&) = delete;
  Checkpoint& operator=(const Checkpoint&) = delete;
  /// Leaves the last checkpoint and nothing else, or no folder if there is none.
  ~Checkpoint();

  [[nodiscard]] const Path& folder() const { return folder_; }
  /// The run spills into these, which start with the blocks of the last checkpoint.
  [[nodiscard]] const std::shared_ptr<BlockRuns>& runs() const { return runs_; }
  /// Moves the last checkpoint's progress and ledger into the arguments. Call it once.
  void restore(RunState& state, Ledger& ledger);

  [[nodiscard]] bool isDue() const { return since_saved_.seconds() >= interval_s_; }
  /// Saves a checkpoint. All the run's blocks must be in runs().
  void save(const RunState& state, const Ledger& ledger);
  /// Deletes the checkpoint. Call it once the outputs are written.
  void discard();

 private:
  void read(std::span<const FrameJob> jobs);
  void makeRuns(std::vector<Run> runs);
  [[nodiscard]] Path blocksPath(uint64_t number) const;
  /// Deletes all files of blocks but the saved one and the one with that number.
  void removeStrays(uint64_t number) const;

  Path folder_;
  double interval_s_;
  /// Hashes of the settings, and of the input files' names, sizes and times.
  Hash settings_;
  Hash inputs_;
  std::unique_ptr<DiskFile> lock_;
  std::shared_ptr<BlockRuns> runs_;
  /// Files of blocks count from 1.
  uint64_t newest_file_ = 0;
  uint64_t saved_file_ = 0;
  uint64_t saved_bytes_ = 0;
  RunState state_;
  Ledger ledger_;
  Stopwatch since_saved_;
};

}  // namespace tsdf
