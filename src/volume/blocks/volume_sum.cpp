#include "volume/blocks/volume_sum.h"

#include "base/parallel.h"
#include "volume/blocks/block_buffer.h"
#include "volume/blocks/block_pairs.h"
#include "volume/blocks/stream_adapters.h"
#include "volume/frames/settings.h"

namespace tsdf {
namespace {

// Two valid voxels add without carrying out of a field, and a weight that goes below zero comes
// out huge. So a result is right if it is one that samples could have made.
bool isPossible(Voxel voxel) {
  return weightOf(voxel) <= kMaxWeight &&
         std::abs(sumOf(voxel)) <= int64_t{kMaxSample} * weightOf(voxel);
}

bool isPossible(const ColorVoxel& color) {
  return color.weight <= kMaxColorWeight &&
         std::max({color.red, color.green, color.blue}) <= 255 * color.weight;
}

/// Writes `a` plus or minus `b`, where null stands for zeros. False if some result is not possible.
template <typename Cell>
bool combine(const Cell* a, const Cell* b, bool subtract, Cell* out) {
  // A block that only one side has was valid there.
  if (a == nullptr && !subtract) std::swap(a, b);
  if (a == nullptr) {
    std::fill_n(out, kBlockVoxels, Cell{});
  } else if (a != out) {
    std::copy_n(a, kBlockVoxels, out);
  }
  bool possible = true;
  for (int i = 0; i < kBlockVoxels && b != nullptr; ++i) {
    out[i] = out[i] + (subtract ? -b[i] : b[i]);
    possible &= isPossible(out[i]);
  }
  return possible;
}

[[noreturn]] void throwOverflow() {
  throw WeightOverflow(concat("a voxel of the sum would hold more than ",
                              groupedText(kMaxWeight / kFullWeight),
                              " observations, so nothing was changed. Add fewer frames."));
}

class CombinedStream final : public BlockStream {
 public:
  CombinedStream(std::unique_ptr<BlockStream> a, std::unique_ptr<BlockStream> b, bool subtract)
      : pairs_(std::move(a), std::move(b)), subtract_(subtract) {}

  BlockChunk next() override {
    // Chunks are filled up, since a reader that holds one holds its whole buffer.
    const size_t most = chunkBlocks(true);
    const auto buffer = buffers_.take(most, true);
    BlockChunk chunk{{}, buffer};
    for (size_t used = 0; used < most;) {
      const std::vector<BlockPair> pairs = pairs_.next(most - used);
      if (pairs.empty()) break;
      std::vector<BlockView> sums(pairs.size());
      parallelFor(pairs.size(), 16,
                  [&](size_t i) { sums[i] = combineBlock(pairs[i], *buffer, used + i); });
      std::ranges::copy_if(sums, std::back_inserter(chunk.blocks),
                           [](const BlockView& block) { return hasWeight(block.voxels); });
      used = chunk.blocks.empty() ? 0 : used + pairs.size();
    }
    // Pages of colours that are never written take no memory.
    chunk.owner_bytes = std::ranges::any_of(chunk.blocks, &BlockView::colors)
                            ? buffer->bytes()
                            : arrayBytes(buffer->voxels);
    return chunk;
  }

 private:
  static bool isColored(const BlockPair& pair) {
    return pair.a.colors != nullptr || pair.b.colors != nullptr;
  }

  BlockView combineBlock(const BlockPair& pair, BlockBuffer& buffer, size_t place) const {
    Voxel* voxels = buffer.voxelsAt(place);
    ColorVoxel* colors = isColored(pair) ? buffer.colorsAt(place) : nullptr;
    if (combine(pair.a.voxels, pair.b.voxels, subtract_, voxels) &&
        (colors == nullptr || combine(pair.a.colors, pair.b.colors, subtract_, colors))) {
      return {pair.a.key, voxels, colors};
    }
    if (subtract_) {
      throw InputError(
          "the volume to subtract has samples that the others do not, though its frames are in "
          "their ledgers. Fuse the frames that you want again.");
    }
    throwOverflow();
  }

  BlockPairs pairs_;
  bool subtract_;
  BlockBuffers buffers_;
};

}  // namespace

void requireCompatible(const VolumeHeader& total, const std::string& total_name,
                       const std::vector<Setting>& other, const std::string& name) {
  for (const Setting& ours : total.settingsInUse()) {
    const auto theirs = std::ranges::find(other, ours.name, &Setting::name);
    if (theirs == other.end() || theirs->value == ours.value) continue;
    std::string what = ours.name == "voxel" ? "voxel size" : ours.name;
    std::ranges::replace(what, '-', ' ');
    const Message choice =
        what.ends_with(" rule") ? Message("release of tsdf_fuse") : Message(Setting{ours.name});
    throw InputError(Message(name, ": its ", what, " is ", theirs->value, ", but that of ",
                             total_name, " is ", ours.value, ". Fuse both with the same ", choice,
                             "."));
  }
}

void addHeader(VolumeHeader& total, const std::string& total_name, const VolumeHeader& other,
               const std::string& name, const std::function<void(const Message&)>& warn) {
  requireCompatible(total, total_name, other.settingsInUse(), name);
  if (other.hasImages()) {
    total.rules.depth_rule = other.rules.depth_rule;
    total.rules.reference_depth_m = other.rules.reference_depth_m;
  }
  if (other.hasScans()) {
    total.settings.cloud_method = other.settings.cloud_method;
    total.rules.cloud_rule = other.rules.cloud_rule;
  }
  if ((total.carved && !total.only_counts) || (other.carved && !other.only_counts)) {
    warn(Message(other.carved ? name : total_name,
                 ": it is carved, so the sum differs from one run with {carve}: neither part has "
                 "cleared what the other stored. Fuse all the frames together to get that."));
  }
  total.carved |= other.carved;
  if (other.hasImages() && total.filters != other.filters)
    total.filters = total.hasImages() ? ReadingFilters{} : other.filters;
  uint64_t repeated = 0;
  if (total.ledger.empty()) total.versions = other.versions;
  if (!other.ledger.empty()) total.versions.insert(other.versions.begin(), other.versions.end());
  for (const auto& [frame, entry] : other.ledger) {
    repeated += total.ledger.contains(frame) ? 1 : 0;
    total.ledger[frame].add(entry.times, entry.label);
  }
  if (total.only_counts || other.only_counts) total.keepOnlyCounts();
  if (repeated == 0 || total.only_counts) return;
  warn(Message(name, ": ", total_name, " already holds ", countText(repeated, "frame"),
               " of it, which will count again. Choose other {frames} if that is not meant."));
}

void subtractHeader(VolumeHeader& total, const std::string& total_name, const VolumeHeader& other,
                    const std::string& name) {
  requireCompatible(total, total_name, other.settingsInUse(), name);
  if (total.carved || other.carved) {
    throw InputError(concat(other.carved ? name : total_name,
                            ": a volume that was carved or has forgotten is no longer a sum of "
                            "frames, so it takes no part "
                            "in a subtraction. Fuse the frames that you want again."));
  }
  const auto missing = std::ranges::count_if(other.ledger, [&](const auto& entry) {
    const auto held = total.ledger.find(entry.first);
    return held == total.ledger.end() || held->second.times < entry.second.times;
  });
  if (missing > 0) {
    throw InputError(concat(name, ": ", total_name, " does not hold ", countText(missing, "frame"),
                            " of it, or not as many times. Fuse what is to go with the same "
                            "files, poses, range, noise, filters and colour as the first time."));
  }
  for (const auto& [frame, entry] : other.ledger) {
    total.ledger[frame].times -= entry.times;
    if (total.ledger[frame].times == 0) total.ledger.erase(frame);
  }
}

void addWithinWeightLimit(BlockStream& blocks, uint64_t& bound, uint64_t limit,
                          const std::function<void(uint64_t weight)>& lower_bound,
                          const std::function<void(std::span<const BlockView>)>& add) {
  // No block comes twice in a stream, so the weights of its chunks do not add up.
  uint64_t bound_before = bound;
  for (BlockChunk chunk; !(chunk = blocks.next()).blocks.empty(); chunk = {}) {
    const uint64_t weight = heaviestWeight(chunk.blocks);
    if (bound_before > 0 && bound_before + weight > limit) {
      lower_bound(weight);
      bound_before = bound;
    }
    bound = std::max(bound, bound_before + weight);
    add(chunk.blocks);
  }
}

void addBlock(const BlockView& block, Voxel* voxels, ColorVoxel* colors) {
  if (!combine(voxels, block.voxels, false, voxels) ||
      (block.colors != nullptr && !combine(colors, block.colors, false, colors)))
    throwOverflow();
}

std::unique_ptr<BlockStream> sumOfBlocks(std::unique_ptr<BlockStream> a,
                                         std::unique_ptr<BlockStream> b) {
  return std::make_unique<CombinedStream>(std::move(a), std::move(b), false);
}

std::unique_ptr<BlockStream> sumOfBlocks(std::vector<std::unique_ptr<BlockStream>> streams) {
  // The streams are added as a balanced tree, so that no block is copied once for every stream.
  for (size_t step = 1; step < streams.size(); step *= 2) {
    for (size_t i = 0; i + step < streams.size(); i += 2 * step) {
      streams[i] = sumOfBlocks(std::move(streams[i]), std::move(streams[i + step]));
    }
  }
  return std::move(streams.at(0));
}

std::unique_ptr<BlockStream> differenceOfBlocks(std::unique_ptr<BlockStream> total,
                                                std::unique_ptr<BlockStream> part) {
  return std::make_unique<CombinedStream>(std::move(total), std::move(part), true);
}

}  // namespace tsdf
