#pragma once

#include <functional>
#include <optional>

#include "volume/blocks/spill.h"
#include "volume/store/run_file.h"

namespace tsdf {

/// The keys of a volume in order. It gives nothing at the end.
using KeyReader = std::function<std::optional<BlockKey>()>;

/// Partial sums on disk: sorted runs, one after another in one file, which are added as they are
/// read. A file only grows, so a list of its runs stays true, and is all that a checkpoint needs.
class BlockRuns final : public Spill {
 public:
  using FileMaker = std::function<std::shared_ptr<DiskFile>()>;

  /// `make_file` gives an empty file: for the first run, and when runs that repeat the same blocks
  /// are replaced by their sum. `file` and `runs` are what an earlier process left.
  explicit BlockRuns(FileMaker make_file, std::shared_ptr<DiskFile> file = nullptr,
                     std::vector<Run> runs = {});
  static std::shared_ptr<BlockRuns> scratchIn(const Path& folder);

  void add(BlockStream& blocks) override;
  void flush(BlockStream& more) override { add(more); }
  std::function<void()> clear() override;

  [[nodiscard]] bool empty() const override { return runs_.empty(); }
  /// These two read the runs so far, and stay valid whatever happens to the runs later.
  [[nodiscard]] std::unique_ptr<BlockStream> blocks(const BlockKeys* only = nullptr) const override;
  [[nodiscard]] KeyReader keys() const;
  [[nodiscard]] uint64_t countBlocks() const;
  [[nodiscard]] uint64_t weightBound() const override;

  /// Null before the first run.
  [[nodiscard]] const DiskFile* file() const { return file_.get(); }
  [[nodiscard]] const std::vector<Run>& runs() const { return runs_; }
  [[nodiscard]] uint64_t bytes() const {
    return empty() ? 0 : runs_.back().offset + runs_.back().bytes;
  }

 private:
  [[nodiscard]] bool isWorthSumming();

  FileMaker make_file_;
  std::shared_ptr<DiskFile> file_;
  std::vector<Run> runs_;
  /// The blocks in the sum, when they were last counted.
  uint64_t distinct_blocks_ = 0;
};

}  // namespace tsdf
