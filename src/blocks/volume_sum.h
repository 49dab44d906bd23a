#pragma once

// A volume is a sum over frames, so merging is addition and undoing is subtraction. Both are exact.

#include <functional>

#include "backend/block_stream.h"
#include "base/message.h"
#include "frames/ledger.h"

namespace tsdf {

/// A voxel cannot hold more weight.
class WeightOverflow : public ResourceError {
 public:
  using ResourceError::ResourceError;
};

/// `name` is what messages call `other`, and `total_name` the volume that it joins.
/// Throws InputError, with both values, unless voxel size, truncation and weighting agree.
void requireSameSettings(const VolumeSettings& total, const std::string& total_name,
                         const VolumeSettings& other, const std::string& name);

/// Throws as requireSameSettings() does, or if both have scans and their cloud methods differ.
/// Warns of carving, and of frames that are in both.
void addHeader(VolumeHeader& total, const std::string& total_name, const VolumeHeader& other,
               const std::string& name, const std::function<void(const Message&)>& warn);

/// Also throws InputError if either is carved, or `total` does not hold every frame of `other`.
void subtractHeader(VolumeHeader& total, const std::string& total_name, const VolumeHeader& other,
                    const std::string& name);

/// Adds a block to these sums, which need colours if it has some. Throws WeightOverflow.
void addBlock(const BlockView& block, Voxel* voxels, ColorVoxel* colors);

/// Needs at least one stream. Reading throws WeightOverflow where a voxel has no room.
std::unique_ptr<BlockStream> sumOfBlocks(std::vector<std::unique_ptr<BlockStream>> streams);
std::unique_ptr<BlockStream> sumOfBlocks(std::unique_ptr<BlockStream> a,
                                         std::unique_ptr<BlockStream> b);

/// Reading throws InputError where `part` has samples that `total` does not.
std::unique_ptr<BlockStream> differenceOfBlocks(std::unique_ptr<BlockStream> total,
                                                std::unique_ptr<BlockStream> part);

}  // namespace tsdf
