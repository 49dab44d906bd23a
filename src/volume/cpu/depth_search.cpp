#include "volume/cpu/depth_search.h"

#include <bit>
#include <limits>
#include <utility>

#include "rules/block_search.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "volume/cpu/depth_search.cpp"
#include <hwy/foreach_target.h>
// These must come after foreach_target.h.
#include <hwy/highway.h>

#include "base/mask_bits.h"

HWY_BEFORE_NAMESPACE();
namespace tsdf::HWY_NAMESPACE {

/// Splits an image into square tiles of 8 to 32 pixels, each about a block across and on one
/// surface, and collects the blocks near each.
///
/// A `Pixel` is a stored depth, or as a uint32_t a SensorPixel. Its `Code` is an unsigned integer
/// that sorts as the depths do. Negative floats and NaN come after them all.
template <typename Pixel>
class TileSearch {
  static constexpr bool kBySensor = std::is_same_v<Pixel, SensorPixel>;
  using Code = hwy::MakeUnsigned<Pixel>;

 public:
  TileSearch(const DepthView& view, ByShard<PackedKey>& found)
      : view_(view),
        found_(found),
        image_(static_cast<const Code*>(kBySensor ? view.sensor.pixels : view.depth)),
        samples_per_raw_(kBySensor ? 1 : view.samples_per_raw),
        readings_(kBySensor ? Range{1, kLastCode}
                            : Range{codeOf(view.min_raw), codeOf(view.max_raw)}),
        longest_span_raw_(longestSpan(view) / samples_per_raw_),
        widest_tile_raw_(kWidestTileVoxels / samples_per_raw_ /
                         std::max(length(view.ray_du), length(view.ray_dv))) {}

  void searchBand(int top) {
    if (seesFreeSpace(view_)) return searchFreeSpace(top);
    for (int left = 0; left < view_.width; left += kSearchBandRows) {
      prefetchNextBand(left, top);
      for (int leaf = 0; leaf < kLeaves * kLeaves; ++leaf) {
        const int leaf_left = left + leaf % kLeaves * kLeafSide;
        const int leaf_top = top + leaf / kLeaves * kLeafSide;
        leaves_[leaf] = rangeWithin(readings_, leaf_left, leaf_top);
        if constexpr (kBySensor) least_slants_[leaf] = leastSlantWithin(leaf_left, leaf_top);
      }
      searchSquare<kLeaves>(left, top, 0);
    }
  }

 private:
  static constexpr int kLeafSide = 8;
  static constexpr int kLeaves = kSearchBandRows / kLeafSide;
  static constexpr int kWindowSide = 4;
  static constexpr int kWindowBlocks = kWindowSide * kWindowSide * kWindowSide;
  static constexpr float kWidestTileVoxels = 12.0F;
  static constexpr Code kLastCode = std::numeric_limits<Code>::max();

  /// A range of stored depths, which is empty if low > high.
  struct Range {
    Code low = kLastCode;
    Code high = 0;
  };

  static Code codeOf(float raw) {
    if constexpr (kBySensor) {
      return bitsOf(raw) << 4 | 15;
    } else if constexpr (std::is_same_v<Pixel, float>) {
      return bitsOf(raw);
    } else {
      return static_cast<Code>(std::min(raw, static_cast<float>(kLastCode)));
    }
  }
  static float rawOf(Code code) {
    return kBySensor ? depthOf(code) : static_cast<float>(std::bit_cast<Pixel>(code));
  }

  /// The processor does not foresee reads from so many rows. Each square asks for its share of the
  /// next band, in the order of the addresses.
  void prefetchNextBand(int left, int top) const {
    constexpr ptrdiff_t kLinePixels = 64 / sizeof(Code);
    const ptrdiff_t first =
        ptrdiff_t{top + kSearchBandRows} * view_.width + ptrdiff_t{left} * kSearchBandRows;
    const ptrdiff_t end = std::min<ptrdiff_t>(first + ptrdiff_t{kSearchBandRows} * kSearchBandRows,
                                              pixelCount(view_));
    for (ptrdiff_t at = first; at < end; at += kLinePixels) prefetchLine(image_ + at);
  }

  /// The least and greatest of a leaf's pixels that lie within `limits`.
  [[nodiscard]] Range rangeWithin(Range limits, int left, int top) const {
    // Differences wrap around, which makes those of pixels outside the limits the largest.
    Code above_low = kLastCode;
    Code below_high = kLastCode;
    const auto row_at = [&](int row) { return image_ + static_cast<size_t>(row) * view_.width; };
    if (isWholeLeaf(left, top)) {
      const hn::CappedTag<Code, kLeafSide> d;
      auto above = hn::Set(d, kLastCode);
      auto below = above;
      for (int row = 0; row < kLeafSide; ++row) {
        for (size_t column = 0; column < kLeafSide; column += hn::Lanes(d)) {
          const auto codes = hn::LoadU(d, row_at(top + row) + left + column);
          above = hn::Min(above, hn::Sub(codes, hn::Set(d, limits.low)));
          below = hn::Min(below, hn::Sub(hn::Set(d, limits.high), codes));
        }
      }
      above_low = hn::GetLane(hn::MinOfLanes(d, above));
      below_high = hn::GetLane(hn::MinOfLanes(d, below));
    } else {
      for (int row = top; row < std::min(top + kLeafSide, view_.height); ++row) {
        for (int column = left; column < std::min(left + kLeafSide, view_.width); ++column) {
          above_low = std::min(above_low, static_cast<Code>(row_at(row)[column] - limits.low));
          below_high = std::min(below_high, static_cast<Code>(limits.high - row_at(row)[column]));
        }
      }
    }
    if (limits.low > limits.high || above_low > limits.high - limits.low) return {};
    return {static_cast<Code>(limits.low + above_low), static_cast<Code>(limits.high - below_high)};
  }

  /// The least slant of a leaf's SensorPixels, or 32 if it has no reading.
  [[nodiscard]] uint32_t leastSlantWithin(int left, int top) const {
    // One is taken off first, so that a pixel with no reading has the greatest.
    uint32_t least = 31;
    const auto row_at = [&](int row) { return image_ + static_cast<size_t>(row) * view_.width; };
    if (isWholeLeaf(left, top)) {
      const hn::CappedTag<Code, kLeafSide> d;
      auto slants = hn::Set(d, 31);
      for (int row = 0; row < kLeafSide; ++row) {
        for (size_t column = 0; column < kLeafSide; column += hn::Lanes(d)) {
          const auto codes = hn::LoadU(d, row_at(top + row) + left + column);
          slants = hn::Min(slants, hn::And(hn::Sub(codes, hn::Set(d, 1)), hn::Set(d, 31)));
        }
      }
      least = hn::GetLane(hn::MinOfLanes(d, slants));
    } else {
      for (int row = top; row < std::min(top + kLeafSide, view_.height); ++row) {
        for (int column = left; column < std::min(left + kLeafSide, view_.width); ++column)
          least = std::min<uint32_t>(least, (row_at(row)[column] - 1) & 31);
      }
    }
    return least + 1;
  }

  [[nodiscard]] bool isWholeLeaf(int left, int top) const {
    return left + kLeafSide <= view_.width && top + kLeafSide <= view_.height;
  }

  /// The slabs of each of a band's tiles that has a reading.
  [[nodiscard]] std::vector<FreeSlabs> freeSlabsOf(int top) const {
    static_assert(FreeSlabs::kTileSide == kSearchBandRows);
    // The difference wraps around for a pixel beyond the range, as in rangeWithin().
    const Range limits = readings_;
    std::vector<Code> below_high(view_.width, kLastCode);
    for (int row = top; row < std::min(top + kSearchBandRows, view_.height); ++row) {
      std::transform(
          below_high.begin(), below_high.end(), image_ + static_cast<size_t>(row) * view_.width,
          below_high.begin(),
          [limits](Code least, Code code) { return lesser<Code>(least, limits.high - code); });
    }
    std::vector<FreeSlabs> tiles;
    for (int left = 0; left < view_.width && limits.low <= limits.high; left += kSearchBandRows) {
      const Code least = std::ranges::min(
          std::span(below_high).subspan(left, std::min(kSearchBandRows, view_.width - left)));
      if (least <= limits.high - limits.low)
        tiles.emplace_back(view_, left, top, rawOf(limits.high - least) * samples_per_raw_);
    }
    return tiles;
  }

  /// Near the camera a block is many tiles wide, so slabs side by side are searched as one.
  void searchFreeSpace(int top) {
    std::vector<FreeSlabs> tiles = freeSlabsOf(top);
    for (int slab = 0; !tiles.empty(); ++slab) {
      DepthTile joined = tiles.front()[slab];
      for (const FreeSlabs& tile : std::span(tiles).subspan(1)) {
        const DepthTile next = tile[slab];
        const float farthest = std::max(joined.farthest, next.farthest);
        const auto width = static_cast<float>(next.right - joined.left);
        if (next.left == joined.right && width * farthest <= widest_tile_raw_ * samples_per_raw_) {
          joined.right = next.right;
          joined.farthest = farthest;
        } else {
          collect(std::exchange(joined, next));
        }
      }
      collect(joined);
      std::erase_if(tiles, [&](const FreeSlabs& tile) { return tile.count() <= slab + 1; });
    }
  }

  template <int kSideLeaves>
  void searchSquare(int left, int top, int first_leaf) {
    Range range;
    uint32_t slant = UINT32_MAX;
    for (int i = 0; i < kSideLeaves * kSideLeaves; ++i) {
      const int leaf = first_leaf + i / kSideLeaves * kLeaves + i % kSideLeaves;
      range = {std::min(range.low, leaves_[leaf].low), std::max(range.high, leaves_[leaf].high)};
      slant = std::min(slant, least_slants_[leaf]);
    }
    if (range.low > range.high) return;
    constexpr int kSide = kSideLeaves * kLeafSide;
    if constexpr (kSideLeaves == 1) {
      searchLeaf(left, top, range, slant);
    } else if (isOneSurface(range) && rawOf(range.low) * kSide <= widest_tile_raw_) {
      collect(left, top, kSide, range, slant);
    } else {
      constexpr int kHalf = kSideLeaves / 2;
      for (int quarter = 0; quarter < 4; ++quarter) {
        const int x = quarter % 2 * kHalf;
        const int y = quarter / 2 * kHalf;
        searchSquare<kHalf>(left + x * kLeafSide, top + y * kLeafSide,
                            first_leaf + y * kLeaves + x);
      }
    }
  }

  /// Peels off one surface at a time, the nearest first.
  void searchLeaf(int left, int top, Range range, uint32_t slant) {
    while (!isOneSurface(range)) {
      const Code split =
          std::min<Code>(codeOf(rawOf(range.low) + longest_span_raw_), range.high - 1);
      collect(left, top, kLeafSide, rangeWithin({range.low, split}, left, top), slant);
      range = rangeWithin({static_cast<Code>(split + 1), range.high}, left, top);
    }
    collect(left, top, kLeafSide, range, slant);
  }

  [[nodiscard]] bool isOneSurface(Range range) const {
    return rawOf(range.high) - rawOf(range.low) <= longest_span_raw_;
  }

  void collect(int left, int top, int side, Range range, uint32_t least_slant) {
    collect(bandAround(
        view_,
        {left, top, std::min(left + side, view_.width), std::min(top + side, view_.height),
         rawOf(range.low) * samples_per_raw_, rawOf(range.high) * samples_per_raw_},
        static_cast<float>(least_slant)));
  }

  void collect(const DepthTile& band) {
    const TileBlocks blocks(view_, band);
    const Int3 last = blocks.last();
    for (int x = blocks.first().x; x <= last.x; x += kWindowSide) {
      for (int y = blocks.first().y; y <= last.y; y += kWindowSide) {
        for (int z = blocks.first().z; z <= last.z; z += kWindowSide)
          collectWindow(blocks, {x, y, z});
      }
    }
  }

  /// Tests 4x4x4 blocks at once, which is all that most tiles have. The compiler vectorises that.
  void collectWindow(const TileBlocks& blocks, Int3 first) {
    const auto block_at = [&](int i) HWY_ATTR { return first + Int3{i >> 4, i >> 2 & 3, i & 3}; };
    HWY_ALIGN_MAX int32_t is_near[kWindowBlocks];
    for (int i = 0; i < kWindowBlocks; ++i) {
      const Int3 spare = blocks.last() - block_at(i);
      is_near[i] =
          int32_t{blocks.mayHold(view_, block_at(i))} & int32_t{(spare.x | spare.y | spare.z) >= 0};
    }
    PackedKey fresh[kWindowBlocks];
    size_t count = 0;
    for (uint64_t left = positiveBits(is_near); left != 0; left &= left - 1) {
      const Int3 block = block_at(lowestBit(left));
      PackedKey& recent = recent_[(block.x & 15) << 8 | (block.y & 15) << 4 | (block.z & 15)];
      fresh[count] = packKey(block);
      count += static_cast<size_t>(std::exchange(recent, packKey(block)) != packKey(block));
    }
    for (const PackedKey key : std::span(fresh, count))
      found_[BlockStore::shardOf(key)].push_back(key);
  }

  const DepthView& view_;
  ByShard<PackedKey>& found_;
  const Code* image_;
  float samples_per_raw_;
  Range readings_;
  float longest_span_raw_;
  /// The limit on a tile's side in pixels times its stored depth.
  float widest_tile_raw_;
  std::array<Range, size_t{kLeaves} * kLeaves> leaves_;
  std::array<uint32_t, size_t{kLeaves} * kLeaves> least_slants_{};
  /// Neighbouring tiles find the same blocks; this drops most repeats.
  std::array<PackedKey, 4096> recent_{};
};

template <typename Pixel>
void searchRowsOf(const DepthView& view, int top, int bottom, ByShard<PackedKey>& found) {
  TileSearch<Pixel> search(view, found);
  for (int row = top; row < bottom; row += kSearchBandRows) search.searchBand(row);
}

HWY_FLATTEN void searchRows(const DepthView& view, int top, int bottom, ByShard<PackedKey>& found) {
  if (view.by_sensor) {
    searchRowsOf<SensorPixel>(view, top, bottom, found);
  } else if (view.type == DepthType::kUint16) {
    searchRowsOf<uint16_t>(view, top, bottom, found);
  } else {
    searchRowsOf<float>(view, top, bottom, found);
  }
}

}  // namespace tsdf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tsdf {

HWY_EXPORT(searchRows);

void findCandidateBlocks(const DepthView& view, int top, int bottom, ByShard<PackedKey>& found) {
  HWY_DYNAMIC_DISPATCH(searchRows)(view, top, bottom, found);
}

}  // namespace tsdf
#endif
