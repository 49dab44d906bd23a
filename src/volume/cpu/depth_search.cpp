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

constexpr int kLanes = 32;

/// A value for each lane, stored word by word, so that the compiler vectorises a loop over them.
template <typename Value>
class ByLane {
  static constexpr size_t kWords = sizeof(Value) / sizeof(uint32_t);

 public:
  Value operator[](int lane) const { return get(lane, std::make_index_sequence<kWords>()); }
  void set(int lane, const Value& value) {
    const auto words = std::bit_cast<std::array<uint32_t, kWords>>(value);
#pragma GCC unroll 64
    for (size_t i = 0; i < kWords; ++i) words_[i][lane] = words[i];
  }

 private:
  template <size_t... kWord>
  [[nodiscard]] Value get(int lane, std::index_sequence<kWord...> /*all*/) const {
    return std::bit_cast<Value>(std::array{words_[kWord][lane]...});
  }

  HWY_ALIGN_MAX uint32_t words_[kWords][kLanes]{};
};

/// Finds the blocks of many tiles at once, one tile in each lane.
class BlockCollector {
 public:
  BlockCollector(const DepthView& view, ByShard<PackedKey>& found) : view_(view), found_(found) {}

  /// With free space the tile is a slab. Otherwise it has the depths of its readings.
  void add(const DepthTile& tile, float least_slant) {
    tiles_.set(waiting_, tile);
    least_slants_[waiting_] = least_slant;
    if (++waiting_ == kLanes) flush();
  }

  HWY_NOINLINE HWY_FLATTEN void flush() {
    const DepthView view = view_;
    for (int lane = 0; lane < kLanes && !seesFreeSpace(view); ++lane)
      tiles_.set(lane, bandAround(view, tiles_[lane], least_slants_[lane]));
    const int used = std::exchange(waiting_, 0);
    for (int lane = 0; lane < kLanes; ++lane) {
      const TileBlocks box(view, tiles_[lane]);
      boxes_.set(lane, box);
      const Int3 spare = box.last() - box.first();
      const bool is_empty = (spare.x | spare.y | (used - 1 - lane)) < 0;
      next_.set(lane, {box.first().x, box.first().y, is_empty ? box.last().z + 1 : box.first().z});
    }
    while (takeSteps(view)) {
    }
  }

 private:
  static constexpr int kSteps = 64 / kLanes;

  /// Each lane tests the next blocks of its box. Returns false once all boxes are done.
  bool takeSteps(const DepthView& view) {
    int32_t goes_on = 0;
    HWY_ALIGN_MAX int32_t is_near[kSteps * kLanes];
    HWY_ALIGN_MAX PackedKey keys[kSteps * kLanes];
    HWY_ALIGN_MAX int32_t slots[kSteps * kLanes];
    for (int first = 0; first < kSteps * kLanes; first += kLanes) {
      for (int lane = 0; lane < kLanes; ++lane) {
        const TileBlocks box = boxes_[lane];
        const Int3 block = next_[lane];
        is_near[first + lane] =
            int32_t{box.mayHold(view, block)} & int32_t{block.z <= box.last().z};
        keys[first + lane] = packKey(block);
        slots[first + lane] = (block.x & 15) << 8 | (block.y & 15) << 4 | (block.z & 15);
        const int32_t ends_row{block.x == box.last().x};
        const int32_t ends_slice = ends_row & int32_t{block.y == box.last().y};
        next_.set(lane,
                  {ends_row != 0 ? box.first().x : block.x + 1,
                   ends_slice != 0 ? box.first().y : block.y + ends_row, block.z + ends_slice});
        goes_on |= int32_t{block.z + ends_slice <= box.last().z};
      }
    }
    size_t count = 0;
    for (uint64_t left = positiveBits(is_near); left != 0; left &= left - 1) {
      const PackedKey key = keys[count] = keys[lowestBit(left)];
      count += static_cast<size_t>(std::exchange(recent_[slots[lowestBit(left)]], key) != key);
    }
    for (const PackedKey key : std::span(keys, count))
      found_[BlockStore::shardOf(key)].push_back(key);
    return goes_on != 0;
  }

  const DepthView& view_;
  ByShard<PackedKey>& found_;
  int waiting_ = 0;
  ByLane<DepthTile> tiles_;
  HWY_ALIGN_MAX float least_slants_[kLanes]{};
  ByLane<TileBlocks> boxes_;
  ByLane<Int3> next_;
  /// Neighbouring tiles find the same blocks; this drops most repeats.
  std::array<PackedKey, 4096> recent_{};
};

/// Splits an image into square tiles of 8 to 32 pixels, each a few voxels across and on one
/// surface.
///
/// A `Pixel` is a stored depth, or as a uint32_t a SensorPixel. Its `Code` is an unsigned integer
/// that sorts as the depths do. Negative floats and NaN come after them all.
template <typename Pixel>
class TileSearch {
  static constexpr bool kBySensor = std::is_same_v<Pixel, SensorPixel>;
  using Code = hwy::MakeUnsigned<Pixel>;

 public:
  TileSearch(const DepthView& view, BlockCollector& collector)
      : view_(view),
        collector_(collector),
        image_(static_cast<const Code*>(kBySensor ? view.sensor.pixels : view.depth)),
        samples_per_raw_(kBySensor ? 1 : view.samples_per_raw),
        readings_(kBySensor ? Range{1, kLastCode}
                            : Range{codeOf(view.min_raw), codeOf(view.max_raw)}),
        longest_span_raw_(longestSpan(view) / samples_per_raw_),
        widest_tile_raw_(kWidestTileVoxels / samples_per_raw_ / voxelsPerPixelAndSample(view)) {}

  void searchBand(int top) {
    if (seesFreeSpace(view_)) return searchFreeSpace(top);
    for (int strip = 0; strip < kLeaves; ++strip) measureLeaves(top + strip * kLeafSide, strip);
    for (int left = 0; left < view_.width; left += kSearchBandRows)
      searchSquare<kLeaves>(left, top, left / kLeafSide);
  }

 private:
  static constexpr int kLeafSide = 8;
  static constexpr int kLeaves = kSearchBandRows / kLeafSide;
  /// Wider tiles are fewer, but name more blocks that turn out not to be seen.
  static constexpr float kWidestTileVoxels = 5;
  static constexpr Code kLastCode = std::numeric_limits<Code>::max();

  /// A range of stored depths, which is empty if low > high.
  struct Range {
    Code low = kLastCode;
    Code high = 0;
  };

  static float voxelsPerPixelAndSample(const DepthView& view) {
    return std::max(length(view.ray_du), length(view.ray_dv));
  }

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

  /// Differences wrap around, which makes those of pixels outside the limits the largest.
  static Range rangeOf(Range limits, Code least_above_low, Code least_below_high) {
    if (limits.low > limits.high || least_above_low > limits.high - limits.low) return {};
    return {static_cast<Code>(limits.low + least_above_low),
            static_cast<Code>(limits.high - least_below_high)};
  }

  /// Fills a strip's part of `least` with the least `value_of(code)` in each of its leaves.
  template <typename ValueOf>
  void findLeast(int top, int strip, std::vector<Code>& least, const ValueOf& value_of) {
    Code* HWY_RESTRICT const of_leaves = &least[strip * leaves_across_];
    if (top >= view_.height) {
      std::fill_n(of_leaves, leaves_across_, kLastCode);
      return;
    }
    const Code* rows[kLeafSide];
    for (int row = 0; row < kLeafSide; ++row)
      rows[row] = rowAt(std::min(top + row, view_.height - 1));
    Code* HWY_RESTRICT const of_columns = least_of_columns_.data();
    for (int x = 0, width = view_.width; x < width; ++x) {
      Code found = kLastCode;
#pragma GCC unroll 8
      for (const Code* row : rows) found = lesser<Code>(found, value_of(row[x]));
      of_columns[x] = found;
    }
    for (int leaf = 0, leaves = leaves_across_; leaf < leaves; ++leaf) {
      Code found = kLastCode;
#pragma GCC unroll 8
      for (int x = 0; x < kLeafSide; ++x) found = lesser(found, of_columns[leaf * kLeafSide + x]);
      of_leaves[leaf] = found;
    }
  }

  void measureFarthest(int top, int strip) {
    findLeast(top, strip, below_high_, [high = readings_.high](Code code) { return high - code; });
  }

  void measureLeaves(int top, int strip) {
    const Range limits = readings_;
    findLeast(top, strip, above_low_, [limits](Code code) { return code - limits.low; });
    measureFarthest(top, strip);
    // One is taken off each slant, so that a pixel with no reading has the greatest.
    if (kBySensor) findLeast(top, strip, slants_less_1_, [](Code code) { return (code - 1) & 31; });
  }

  template <int kSideLeaves>
  [[nodiscard]] Code leastInSquare(const std::vector<Code>& of_leaves, int first_leaf) const {
    Code least = kLastCode;
    for (int i = 0; i < kSideLeaves * kSideLeaves; ++i)
      least = std::min(least,
                       of_leaves[first_leaf + i / kSideLeaves * leaves_across_ + i % kSideLeaves]);
    return least;
  }

  [[nodiscard]] const Code* rowAt(int row) const { return image_ + ptrdiff_t{row} * view_.width; }

  /// The least and greatest of a leaf's pixels that lie within `limits`.
  [[nodiscard]] Range rangeWithin(Range limits, int left, int top) const {
    Code above_low = kLastCode;
    Code below_high = kLastCode;
    if (left + kLeafSide <= view_.width && top + kLeafSide <= view_.height) {
      const hn::CappedTag<Code, kLeafSide> d;
      auto above = hn::Set(d, kLastCode);
      auto below = above;
      for (int row = 0; row < kLeafSide; ++row) {
        for (size_t column = 0; column < kLeafSide; column += hn::Lanes(d)) {
          const auto codes = hn::LoadU(d, rowAt(top + row) + left + column);
          above = hn::Min(above, hn::Sub(codes, hn::Set(d, limits.low)));
          below = hn::Min(below, hn::Sub(hn::Set(d, limits.high), codes));
        }
      }
      above_low = hn::GetLane(hn::MinOfLanes(d, above));
      below_high = hn::GetLane(hn::MinOfLanes(d, below));
    } else {
      for (int row = top; row < std::min(top + kLeafSide, view_.height); ++row) {
        for (int column = left; column < std::min(left + kLeafSide, view_.width); ++column) {
          above_low = std::min(above_low, static_cast<Code>(rowAt(row)[column] - limits.low));
          below_high = std::min(below_high, static_cast<Code>(limits.high - rowAt(row)[column]));
        }
      }
    }
    return rangeOf(limits, above_low, below_high);
  }

  /// The slabs of each of a band's tiles that has a reading.
  [[nodiscard]] std::vector<FreeSlabs> freeSlabsOf(int top) {
    static_assert(FreeSlabs::kTileSide == kSearchBandRows);
    const Range limits = readings_;
    for (int strip = 0; strip < kLeaves; ++strip) measureFarthest(top + strip * kLeafSide, strip);
    std::vector<FreeSlabs> tiles;
    for (int left = 0; left < view_.width && limits.low <= limits.high; left += kSearchBandRows) {
      const Code least = leastInSquare<kLeaves>(below_high_, left / kLeafSide);
      if (least <= limits.high - limits.low)
        tiles.emplace_back(view_, left, top, rawOf(limits.high - least) * samples_per_raw_);
    }
    return tiles;
  }

  /// Near the camera a block is many tiles wide, so slabs side by side are searched as one.
  void searchFreeSpace(int top) {
    const float widest_slab = 1.5F * kBlockSide / voxelsPerPixelAndSample(view_);
    std::vector<FreeSlabs> tiles = freeSlabsOf(top);
    for (int slab = 0; !tiles.empty(); ++slab) {
      DepthTile joined = tiles.front()[slab];
      for (const FreeSlabs& tile : std::span(tiles).subspan(1)) {
        const DepthTile next = tile[slab];
        const float farthest = std::max(joined.farthest, next.farthest);
        const auto width = static_cast<float>(next.right - joined.left);
        if (next.left == joined.right && width * farthest <= widest_slab) {
          joined.right = next.right;
          joined.farthest = farthest;
        } else {
          collector_.add(std::exchange(joined, next), kUnitSlant);
        }
      }
      collector_.add(joined, kUnitSlant);
      std::erase_if(tiles, [&](const FreeSlabs& tile) { return tile.count() <= slab + 1; });
    }
  }

  template <int kSideLeaves>
  void searchSquare(int left, int top, int first_leaf) {
    const Range range = rangeOf(readings_, leastInSquare<kSideLeaves>(above_low_, first_leaf),
                                leastInSquare<kSideLeaves>(below_high_, first_leaf));
    const uint32_t slant = leastInSquare<kSideLeaves>(slants_less_1_, first_leaf) + 1;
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
                            first_leaf + y * leaves_across_ + x);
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
    collector_.add(
        {left, top, std::min(left + side, view_.width), std::min(top + side, view_.height),
         rawOf(range.low) * samples_per_raw_, rawOf(range.high) * samples_per_raw_},
        static_cast<float>(least_slant));
  }

  const DepthView& view_;
  BlockCollector& collector_;
  const Code* image_;
  float samples_per_raw_;
  Range readings_;
  float longest_span_raw_;
  /// The limit on a tile's side in pixels times its stored depth.
  float widest_tile_raw_;
  int leaves_across_ = static_cast<int>(roundUp(view_.width, kSearchBandRows)) / kLeafSide;
  std::vector<Code> least_of_columns_ = std::vector<Code>(leaves_across_ * kLeafSide, kLastCode);
  /// These have the least of each leaf of the band, strip by strip.
  std::vector<Code> above_low_ = std::vector<Code>(kLeaves * leaves_across_);
  std::vector<Code> below_high_ = above_low_;
  std::vector<Code> slants_less_1_ = above_low_;
};

template <typename Pixel>
void searchRowsOf(const DepthView& view, int top, int bottom, ByShard<PackedKey>& found) {
  BlockCollector collector(view, found);
  TileSearch<Pixel> search(view, collector);
  for (int row = top; row < bottom; row += kSearchBandRows) search.searchBand(row);
  collector.flush();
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
