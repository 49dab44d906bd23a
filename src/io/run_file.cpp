#include "io/run_file.h"

#include <cstring>

#include "base/parallel.h"
#include "core/hash.h"

namespace tsdf {
namespace {

using ChangeBits = std::array<uint64_t, kBlockSide>;

constexpr size_t kMaxPackedBytes =
    2 * sizeof(ChangeBits) + kBlockVoxels * (sizeof(Voxel) + sizeof(ColorVoxel));

uint64_t weightIn(Voxel voxel) { return weightOf(voxel); }
uint64_t weightIn(const ColorVoxel& color) {
  return uint64_t{color.weight} * kWeightPerColorWeight;
}

/// Returns the bytes written. Both loops move by arithmetic, since no branch would be predicted.
template <typename Cell>
uint16_t packLayer(const Cell* cells, uint8_t* out, uint64_t& max_weight) {
  ChangeBits changes{};
  size_t bytes = sizeof changes;
  uint64_t heaviest = max_weight;
  // No voxel is all ones, so the first counts as changed.
  Cell before;
  std::memset(&before, 0xFF, sizeof before);
  for (uint64_t& slice : changes) {
    uint64_t bits = 0;

    for (int i = 0; i < kSliceVoxels; ++i) {
      const Cell cell = *cells++;
      const uint64_t changed = std::memcmp(&cell, &before, sizeof cell) != 0 ? 1 : 0;
      std::memcpy(out + bytes, &cell, sizeof cell);
      bytes += changed * sizeof cell;
      bits = 2 * bits + changed;
      heaviest = std::max(heaviest, weightIn(cell));
      before = cell;
    }
    slice = bits;
  }
  std::memcpy(out, &changes, sizeof changes);
  max_weight = heaviest;
  return static_cast<uint16_t>(bytes);
}

template <typename Cell>
void unpackLayer(const uint8_t* packed, Cell* cells) {
  ChangeBits changes{};
  std::memcpy(&changes, packed, sizeof changes);
  const uint8_t* last = packed + sizeof changes - sizeof(Cell);
  for (uint64_t bits : changes) {
    for (int i = 0; i < kSliceVoxels; ++i, bits *= 2) {
      last += (bits >> 63) * sizeof(Cell);
      std::memcpy(cells++, last, sizeof(Cell));
    }
  }
}

uint64_t checksumOf(const RunGroup& group) {
  return hashBytes(&group, offsetof(RunGroup, checksum)).low;
}

void packGroup(std::span<const BlockView> blocks, PackedGroup& packed) {
  RunGroup group{blocks.size(), {}, 0};
  Bytes& bytes = packed.bytes;
  bytes.clear();
  bytes.resize(sizeof group + blocks.size() * kMaxPackedBytes);
  packed.max_weight = 0;
  uint8_t* out = bytes.data() + sizeof group;
  for (size_t i = 0; i < blocks.size(); ++i) {
    RunEntry& entry = group.entries[i];
    entry.key = blocks[i].key;
    entry.voxel_bytes = packLayer(blocks[i].voxels, out, packed.max_weight);
    if (hasWeight(blocks[i].colors))
      entry.color_bytes = packLayer(blocks[i].colors, out + entry.voxel_bytes, packed.max_weight);
    entry.checksum = hashBytes(out, entry.bytes()).low;
    out += entry.bytes();
  }
  group.checksum = checksumOf(group);
  std::memcpy(bytes.data(), &group, sizeof group);
  bytes.resize(out - bytes.data());
}

}  // namespace

bool RunGroup::isWhole() const {
  return checksum == checksumOf(*this) && count >= 1 && count <= kMaxBlocks;
}

void packGroups(std::span<const BlockView> blocks, std::span<PackedGroup> groups) {
  parallelFor(divideRoundingUp(blocks.size(), RunGroup::kMaxBlocks), [&](size_t i) {
    const auto rest = blocks.subspan(i * RunGroup::kMaxBlocks);
    packGroup(rest.first(std::min(rest.size(), RunGroup::kMaxBlocks)), groups[i]);
  });
}

Run writeRun(const DiskFile& file, uint64_t offset, BlockStream& blocks) {
  Run run{offset};
  std::vector<PackedGroup> packing(std::min(threadCount(), 8));
  std::vector<PackedGroup> packed(packing.size());
  const auto write = [&] {
    for (PackedGroup& group : packed) {
      file.write(offset + run.bytes, group.bytes.data(), group.bytes.size());
      run.bytes += group.bytes.size();
      run.max_weight = std::max(run.max_weight, group.max_weight);
      group.bytes.clear();
    }
  };
  for (BlockChunk chunk; !(chunk = blocks.next()).blocks.empty(); chunk = {}) {
    run.blocks += chunk.blocks.size();
    for (std::span<const BlockView> left = chunk.blocks; !left.empty();) {
      const auto round = left.first(std::min(left.size(), packing.size() * RunGroup::kMaxBlocks));
      left = left.subspan(round.size());
      runTogether(write, [&] { packGroups(round, packing); });
      packed.swap(packing);
    }
  }
  write();
  return run;
}

RunCursor::RunCursor(const DiskFile& file, const Run& run)
    : file_(&file), offset_(run.offset), left_(run.blocks) {
  if (!ended()) readGroup();
}

void RunCursor::advance() {
  offset_ += entry().bytes();
  if (--left_ > 0 && ++index_ == group_.count) readGroup();
}

void RunCursor::readGroup() {
  file_->read(offset_, &group_, sizeof group_);
  if (!group_.isWhole()) file_->failAsDamaged();
  offset_ += sizeof group_;
  index_ = 0;
}

bool unpackBlock(const RunEntry& entry, const uint8_t* packed, Voxel* voxels, ColorVoxel* colors) {
  if (hashBytes(packed, entry.bytes()).low != entry.checksum) return false;
  unpackLayer(packed, voxels);
  if (entry.color_bytes > 0) unpackLayer(packed + entry.voxel_bytes, colors);
  return true;
}

}  // namespace tsdf
