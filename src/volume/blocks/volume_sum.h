#pragma once

// A volume is a sum over frames, so merging is addition and undoing is subtraction. Both are exact.

#include <functional>

#include "base/message.h"
#include "rules/backend/block_stream.h"
#include "volume/frames/ledger.h"

namespace tsdf {

/// A voxel cannot hold more weight.
class WeightOverflow : public ResourceError {
 public:
  using ResourceError::ResourceError;
};

// In these, messages call `other` by `name`, and the volume that it joins by `total_name`.

/// Throws InputError, with both values, for a setting that both use and that differs.
void requireCompatible(const VolumeHeader& total, const std::string& total_name,
                       const std::vector<Setting>& other, const std::string& name);
/// Throws as requireCompatible() does. Warns of carving, and of frames that are in both.
void addHeader(VolumeHeader& total, const std::string& total_name, const VolumeHeader& other,
               const std::string& name, const std::function<void(const Message&)>& warn);

/// Also throws InputError if either is carved, or `total` does not hold every frame of `other`.
void subtractHeader(VolumeHeader& total, const std::string& total_name, const VolumeHeader& other,
                    const std::string& name);

/// Passes a stream to `add` chunk by chunk, and keeps `bound` at or above the heaviest voxel of the
/// sum. If a chunk's weight could take it past `limit`, `lower_bound` is called with that first.
void addWithinWeightLimit(BlockStream& blocks, uint64_t& bound, uint64_t limit,
                          const std::function<void(uint64_t weight)>& lower_bound,
                          const std::function<void(std::span<const BlockView>)>& add);

/// Adds a block to these sums, which need colours if it has some. Throws WeightOverflow.
void addBlock(const BlockView& block, Voxel* voxels, ColorVoxel* colors);

/// Needs at least one stream. Reading throws WeightOverflow where a voxel's weight overflows.
std::unique_ptr<BlockStream> sumOfBlocks(std::vector<std::unique_ptr<BlockStream>> streams);
std::unique_ptr<BlockStream> sumOfBlocks(std::unique_ptr<BlockStream> a,
                                         std::unique_ptr<BlockStream> b);

/// Reading throws InputError where `part` has samples that `total` does not.
std::unique_ptr<BlockStream> differenceOfBlocks(std::unique_ptr<BlockStream> total,
                                                std::unique_ptr<BlockStream> part);

}  // namespace tsdf
