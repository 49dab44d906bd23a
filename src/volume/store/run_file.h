#pragma once

// A run is blocks in key order, in groups:
//
//     | RunGroup | packed block | packed block | ... | RunGroup | packed block | ...

#include <array>

#include "rules/backend/block_stream.h"
#include "volume/store/disk_file.h"

namespace tsdf {

struct Run {
  uint64_t offset = 0;
  uint64_t bytes = 0;
  uint64_t blocks = 0;
  /// No voxel's weight is above this bound, by distance or by colour.
  uint64_t weight_bound = 0;
};

struct RunEntry {
  BlockKey key;
  uint16_t voxel_bytes;
  uint16_t color_bytes;  ///< 0 without colour.
  uint64_t checksum;

  [[nodiscard]] size_t bytes() const { return size_t{voxel_bytes} + color_bytes; }
};

struct RunGroup {
  static constexpr size_t kMaxBlocks = 128;

  uint64_t count;
  std::array<RunEntry, kMaxBlocks> entries;
  uint64_t checksum;

  [[nodiscard]] bool hasValidChecksum() const;
};
static_assert(sizeof(RunGroup) == 16 + 24 * RunGroup::kMaxBlocks);

/// A RunGroup and its blocks.
struct PackedGroup {
  Bytes bytes;
  uint64_t weight_bound = 0;
};

/// Fills as many of `groups` as the blocks need, on all threads.
void packGroups(std::span<const BlockView> blocks, std::span<PackedGroup> groups);

Run writeRun(const DiskFile& file, uint64_t offset, BlockStream& blocks);

/// Steps through the entries of a run, and reads none of its blocks.
class RunCursor {
 public:
  RunCursor(const DiskFile& file, const Run& run);

  [[nodiscard]] bool ended() const { return left_ == 0; }
  [[nodiscard]] const RunEntry& entry() const { return group_.entries[index_]; }
  /// The file offset of the entry's packed block.
  [[nodiscard]] uint64_t offset() const { return offset_; }
  void advance();

 private:
  void readGroup();

  const DiskFile* file_;
  uint64_t offset_;
  uint64_t left_;
  size_t index_ = 0;
  RunGroup group_{};
};

/// False if the block is damaged. `colors` is written only if the entry has some.
[[nodiscard]] bool unpackBlock(const RunEntry& entry, const uint8_t* packed, Voxel* voxels,
                               ColorVoxel* colors);

}  // namespace tsdf
