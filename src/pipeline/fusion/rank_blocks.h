#pragma once

// The blocks of a run with several ranks. Each rank owns a range of keys, and the ranges follow the
// order of the ranks.

#include "tsdf/communicator.h"
#include "volume/blocks/spill.h"

namespace tsdf {

/// All ranks call it. It chooses ranges of about equal size, sends each of this rank's partial sums
/// to its owner, and gives those that come here to `owned`.
void sumAtOwners(Communicator& ranks, const BlockSource& partial, Spill& owned);

/// On rank 0: fetches the blocks of the other ranks, a chunk at a time.
std::unique_ptr<BlockStream> blocksOfOtherRanks(Communicator& ranks);
/// On the other ranks: answers those streams, until rank 0 calls stopServing().
void serveBlocks(Communicator& ranks, const BlockSource& own);
void stopServing(Communicator& ranks);

}  // namespace tsdf
