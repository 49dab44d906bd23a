#include "volume/store/run_file.h"

#include <cstring>

#include "base/hash.h"
#include "base/parallel.h"
#include "volume/store/block_packing.h"

namespace tsdf {
namespace {

uint64_t checksumOf(const RunGroup& group) {
  return hashBytes(&group, offsetof(RunGroup, checksum)).low;
}

void packGroup(std::span<const BlockView> blocks, PackedGroup& packed) {
  RunGroup group{blocks.size(), {}, 0};
  Bytes& bytes = packed.bytes;
  bytes.clear();
  bytes.resize(sizeof group + blocks.size() * kMaxPackedBlockBytes);
  packed.weight_bound = 0;
  uint8_t* out = bytes.data() + sizeof group;
  for (size_t i = 0; i < blocks.size(); ++i) {
    RunEntry& entry = group.entries[i];
    entry.key = blocks[i].key;
    const PackedLayer voxels = packLayer(blocks[i].voxels, out);
    const PackedLayer colors = hasWeight(blocks[i].colors)
                                   ? packLayer(blocks[i].colors, out + voxels.bytes)
                                   : PackedLayer{};
    entry.voxel_bytes = voxels.bytes;
    entry.color_bytes = colors.bytes;
    packed.weight_bound = std::max({packed.weight_bound, voxels.weight_bound, colors.weight_bound});
    entry.checksum = hashBytes(out, entry.bytes()).low;
    out += entry.bytes();
  }
  group.checksum = checksumOf(group);
  std::memcpy(bytes.data(), &group, sizeof group);
  bytes.resize(out - bytes.data());
}

}  // namespace

bool RunGroup::hasValidChecksum() const {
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
      run.weight_bound = std::max(run.weight_bound, group.weight_bound);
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
  if (!group_.hasValidChecksum()) file_->failAsDamaged();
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
