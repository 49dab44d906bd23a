#include "volume/store/block_packing.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>

namespace tsdf {
namespace {

constexpr size_t kWord = sizeof(uint64_t);

/// A word that changed is stored as | high, signed | low |, both without their last `zero_bits`.
struct PlaneHeader {
  std::array<uint64_t, kBlockSide> changes;
  uint16_t count;
  uint16_t zero_bits;
  uint16_t low_bits;
  uint16_t word_bytes;

  /// The size includes a spare word, so that the last value can be copied as 8 bytes.
  [[nodiscard]] size_t planeBytes() const {
    return sizeof *this + size_t{count} * word_bytes + kWord;
  }
};

struct PackedPlane {
  size_t bytes;
  /// Bounds on the two sums, where they are not negative.
  uint64_t low_bound;
  uint64_t high_bound;
};

/// The word at `offset` in each cell has its high sum from bit `kSplit` on. The loops over cells
/// move by arithmetic, since no branch would be predicted.
template <typename Cell, int kSplit>
PackedPlane packPlane(const Cell* cells, size_t offset, uint8_t* out) {
  constexpr uint64_t kLow = (uint64_t{1} << kSplit) - 1;
  const auto* next = reinterpret_cast<const uint8_t*>(cells) + offset;
  PlaneHeader header{};
  std::array<uint64_t, kBlockVoxels> words;
  size_t count = 0;
  uint64_t before = 0;
  for (uint64_t& slice : header.changes) {
    uint64_t bits = 0;
    for (int i = 0; i < kSliceVoxels; ++i, next += sizeof(Cell)) {
      uint64_t word = 0;
      std::memcpy(&word, next, kWord);
      const uint64_t changed = word != before ? 1 : 0;
      words[count] = before = word;
      count += changed;
      bits = 2 * bits + changed;
    }
    slice = bits;
  }

  uint64_t any = 0;
  uint64_t turns = 0;  // Its highest bit is the highest that is no copy of the sign.
  for (const uint64_t word : std::span(words).first(count)) {
    any |= word;
    turns |= word ^ word << 1;
  }
  const int zero_bits = std::min(std::countr_zero((any & kLow) | any >> kSplit), kSplit - 1);
  const int low_bits = std::max<int>(std::bit_width(any & kLow) - zero_bits, 0);
  const int high_bits = std::max<int>(std::bit_width(turns >> kSplit) - zero_bits, 1);
  header.count = static_cast<uint16_t>(count);
  header.zero_bits = static_cast<uint16_t>(zero_bits);
  header.low_bits = static_cast<uint16_t>(low_bits);
  header.word_bytes = static_cast<uint16_t>((low_bits + high_bits + 7) / 8);
  std::memcpy(out, &header, sizeof header);
  out += sizeof header;
  const size_t word_bytes = header.word_bytes;
  for (const uint64_t word : std::span(words).first(count)) {
    const int64_t high = static_cast<int64_t>(word) >> (kSplit + zero_bits);
    const uint64_t stored = static_cast<uint64_t>(high) << low_bits | (word & kLow) >> zero_bits;
    std::memcpy(out, &stored, kWord);
    out += word_bytes;
  }
  std::memset(out, 0, kWord);
  return {header.planeBytes(), any & kLow, any >> kSplit};
}

/// Returns the end of the plane.
template <typename Cell, int kSplit>
const uint8_t* unpackPlane(const uint8_t* packed, Cell* cells, size_t offset) {
  PlaneHeader header{};
  std::memcpy(&header, packed, sizeof header);
  const int spare_bits = 64 - 8 * header.word_bytes;
  const uint64_t low_mask = (uint64_t{1} << header.low_bits) - 1;
  std::array<uint64_t, kBlockVoxels + 1> words;
  words[0] = 0;
  for (size_t i = 0; i < header.count; ++i) {
    uint64_t stored = 0;
    std::memcpy(&stored, packed + sizeof header + i * header.word_bytes, kWord);
    const int64_t high =
        static_cast<int64_t>(stored << spare_bits) >> (spare_bits + header.low_bits);
    words[i + 1] = (static_cast<uint64_t>(high) << kSplit | (stored & low_mask))
                   << header.zero_bits;
  }

  auto* next = reinterpret_cast<uint8_t*>(cells) + offset;
  size_t place = 0;
  for (uint64_t bits : header.changes) {
    for (int i = 0; i < kSliceVoxels; ++i, bits *= 2, next += sizeof(Cell)) {
      place += bits >> 63;
      std::memcpy(next, &words[place], kWord);
    }
  }
  return packed + header.planeBytes();
}

static_assert(3 * (sizeof(PlaneHeader) + kWord * (kBlockVoxels + 1)) == kMaxPackedBlockBytes);

}  // namespace

PackedLayer packLayer(const Voxel* voxels, uint8_t* out) {
  const PackedPlane plane = packPlane<Voxel, kSumShift>(voxels, 0, out);
  return {static_cast<uint16_t>(plane.bytes), plane.low_bound};
}

PackedLayer packLayer(const ColorVoxel* colors, uint8_t* out) {
  const PackedPlane red_green = packPlane<ColorVoxel, 32>(colors, 0, out);
  const PackedPlane blue_weight = packPlane<ColorVoxel, 32>(colors, kWord, out + red_green.bytes);
  return {static_cast<uint16_t>(red_green.bytes + blue_weight.bytes),
          blue_weight.high_bound * kWeightPerColorWeight};
}

void unpackLayer(const uint8_t* packed, Voxel* voxels) {
  unpackPlane<Voxel, kSumShift>(packed, voxels, 0);
}

void unpackLayer(const uint8_t* packed, ColorVoxel* colors) {
  unpackPlane<ColorVoxel, 32>(unpackPlane<ColorVoxel, 32>(packed, colors, 0), colors, kWord);
}

}  // namespace tsdf
