#include "volume/store/block_runs.h"

#include <utility>

#include "base/parallel.h"
#include "tsdf/errors.h"
#include "volume/blocks/block_buffer.h"
#include "volume/blocks/stream_adapters.h"
#include "volume/blocks/volume_sum.h"

namespace tsdf {
namespace {

/// More runs than this are summed into one, since each costs a reader 3 kB.
constexpr size_t kMaxRuns = 1024;
/// The runs are summed before a block is on the disk more often than this, on average.
constexpr uint64_t kMaxRepeats = 4;

/// The entries of all runs, by key.
class MergedCursor {
 public:
  MergedCursor(std::shared_ptr<DiskFile> file, const std::vector<Run>& runs)
      : file_(std::move(file)) {
    cursors_.reserve(runs.size());
    for (const Run& run : runs) heap_.push_back(&cursors_.emplace_back(*file_, run));
    std::ranges::make_heap(heap_, isLater);
  }

  [[nodiscard]] const DiskFile& file() const { return *file_; }
  [[nodiscard]] bool ended() const { return heap_.empty(); }
  [[nodiscard]] BlockKey key() const { return heap_.front()->entry().key; }

  /// Calls `visit(cursor)` for each run that has the next key, and returns that key.
  template <typename Visit>
  BlockKey takeKey(const Visit& visit) {
    const BlockKey taken = key();
    while (!ended() && key() == taken) {
      std::ranges::pop_heap(heap_, isLater);
      visit(*heap_.back());
      heap_.back()->advance();
      if (heap_.back()->ended()) {
        heap_.pop_back();
      } else {
        std::ranges::push_heap(heap_, isLater);
      }
    }
    return taken;
  }

 private:
  static bool isLater(const RunCursor* a, const RunCursor* b) {
    return b->entry().key < a->entry().key;
  }

  std::shared_ptr<DiskFile> file_;
  std::vector<RunCursor> cursors_;
  std::vector<RunCursor*> heap_;
};

class SumOfRuns final : public BlockStream {
 public:
  SumOfRuns(std::shared_ptr<DiskFile> file, const std::vector<Run>& runs, const BlockKeys* only)
      : cursor_(std::move(file), runs),
        only_(only != nullptr ? std::optional(*only) : std::nullopt) {}

  BlockChunk next() override {
    const std::array<size_t, 2> wanted = {chunkBlocks(false), chunkBlocks(true)};
    bool colored = false;
    std::vector<size_t> firsts;  // The index of each key's first part.
    parts_.clear();
    while (!cursor_.ended() && parts_.size() < wanted[colored ? 1 : 0]) {
      if (only_ && (only_->empty() || only_->back() < cursor_.key())) break;
      if (only_ && !std::binary_search(only_->begin(), only_->end(), cursor_.key())) {
        cursor_.takeKey([](const RunCursor& /*run*/) {});
        continue;
      }
      firsts.push_back(parts_.size());
      cursor_.takeKey([&](const RunCursor& run) {
        parts_.push_back({run.entry(), run.offset()});
        colored |= isColored(parts_.back());
      });
    }
    readParts();

    const auto buffer = buffers_.take(firsts.size(), colored);
    BlockChunk chunk{std::vector<BlockView>(firsts.size()), buffer, buffer->bytes()};
    firsts.push_back(parts_.size());
    parallelFor(chunk.blocks.size(), 16, [&](size_t i) {
      chunk.blocks[i] = sum({&parts_[firsts[i]], firsts[i + 1] - firsts[i]}, *buffer, i);
    });
    return chunk;
  }

 private:
  struct Part {
    RunEntry entry;
    uint64_t offset;
    uint8_t* packed = nullptr;
  };

  static bool isColored(const Part& part) { return part.entry.color_bytes > 0; }

  /// Reads the parts, with one read for those that are neighbours in the file.
  void readParts() {
    std::vector<Part*> in_file;
    size_t bytes = 0;
    for (Part& part : parts_) {
      in_file.push_back(&part);
      bytes += part.entry.bytes();
    }
    std::ranges::sort(in_file, {}, &Part::offset);
    packed_.clear();
    packed_.resize(bytes);

    std::vector<std::pair<const Part*, size_t>> reads;  // First part and size.
    uint8_t* next = packed_.data();
    for (Part* part : in_file) {
      part->packed = std::exchange(next, next + part->entry.bytes());
      if (reads.empty() || reads.back().first->offset + reads.back().second != part->offset)
        reads.emplace_back(part, 0);
      reads.back().second += part->entry.bytes();
    }
    parallelFor(reads.size(), [&](size_t i) {
      const auto& [first, count] = reads[i];
      // Prefetch here, since the system's read-ahead loses track of many runs in one file.
      constexpr uint64_t kStep = 512 << 10;
      const uint64_t end = first->offset + count;
      if (end / kStep != (first->offset - sizeof(RunGroup)) / kStep)
        cursor_.file().prefetch(end, 3 * kStep);
      cursor_.file().read(first->offset, first->packed, count);
    });
  }

  BlockView sum(std::span<const Part> parts, BlockBuffer& buffer, size_t place) const {
    Voxel* voxels = buffer.voxelsAt(place);
    ColorVoxel* colors = std::ranges::any_of(parts, isColored) ? buffer.colorsAt(place) : nullptr;
    if (colors != nullptr && !isColored(parts[0])) std::fill_n(colors, kBlockVoxels, ColorVoxel{});
    unpack(parts[0], voxels, colors);
    for (const Part& part : parts.subspan(1)) {
      std::array<Voxel, kBlockVoxels> more_voxels;
      std::array<ColorVoxel, kBlockVoxels> more_colors;
      unpack(part, more_voxels.data(), more_colors.data());
      addBlock({{}, more_voxels.data(), isColored(part) ? more_colors.data() : nullptr}, voxels,
               colors);
    }
    return {parts[0].entry.key, voxels, colors};
  }

  void unpack(const Part& part, Voxel* voxels, ColorVoxel* colors) const {
    if (!unpackBlock(part.entry, part.packed, voxels, colors)) cursor_.file().failAsDamaged();
  }

  MergedCursor cursor_;
  std::optional<BlockKeys> only_;
  std::vector<Part> parts_;
  Bytes packed_;
  BlockBuffers buffers_;
};

}  // namespace

BlockRuns::BlockRuns(FileMaker make_file, std::shared_ptr<DiskFile> file, std::vector<Run> runs)
    : make_file_(std::move(make_file)), file_(std::move(file)), runs_(std::move(runs)) {}

std::shared_ptr<BlockRuns> BlockRuns::scratchIn(const Path& folder) {
  return std::make_shared<BlockRuns>([folder] {
    try {
      return DiskFile::scratchIn(folder);
    } catch (const InputError& error) {
      // This may come in the middle of a change, and InputError promises that nothing has changed.
      throw ResourceError(error.message());
    }
  });
}

void BlockRuns::add(BlockStream& blocks) {
  if (!file_) file_ = make_file_();
  const Run run = writeRun(*file_, bytes(), blocks);
  if (run.blocks == 0) return;
  runs_.push_back(run);
  try {
    if (!isWorthSumming()) return;
    std::shared_ptr<DiskFile> file = make_file_();
    runs_ = {writeRun(*file, 0, *this->blocks())};
    file_ = std::move(file);
  } catch (...) {
    // The caller keeps blocks that could not be added, so they must not count here too.
    runs_.pop_back();
    throw;
  }
}

std::function<void()> BlockRuns::clear() {
  distinct_blocks_ = 0;
  return [this, file = std::exchange(file_, nullptr), runs = std::exchange(runs_, {})] {
    file_ = file;
    runs_ = runs;
  };
}

bool BlockRuns::isWorthSumming() {
  if (runs_.size() > kMaxRuns) return true;
  uint64_t parts = 0;
  for (const Run& run : runs_) parts += run.blocks;
  // Counting reads only keys, and the count never falls.
  if (parts <= kMaxRepeats * distinct_blocks_) return false;
  distinct_blocks_ = countBlocks();
  return parts > (kMaxRepeats - 1) * distinct_blocks_;
}

std::unique_ptr<BlockStream> BlockRuns::blocks(const BlockKeys* only) const {
  return std::make_unique<SumOfRuns>(file_, runs_, only);
}

KeyReader BlockRuns::keys() const {
  return [cursor = std::make_shared<MergedCursor>(file_, runs_)]() -> std::optional<BlockKey> {
    if (cursor->ended()) return std::nullopt;
    return cursor->takeKey([](const RunCursor& /*run*/) {});
  };
}

uint64_t BlockRuns::countBlocks() const {
  uint64_t count = 0;
  for (const KeyReader next = keys(); next();) ++count;
  return count;
}

uint64_t BlockRuns::weightBound() const {
  uint64_t bound = 0;
  for (const Run& run : runs_) bound += run.weight_bound;
  return bound;
}

}  // namespace tsdf
