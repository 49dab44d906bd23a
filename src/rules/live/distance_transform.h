#pragma once

// Exact squared Euclidean distances from voxels to sites, one axis after another (Saito and
// Toriwaki 1994). A site is an obstacle's voxel that shares a face with a free one, or a voxel that
// is held. All values are integers, so no result depends on the back end, or on which pages are
// made together.
//
// A back end runs each step over all of its items, in any order, before it starts the next.

#include <cstddef>

#include "rules/live/holding.h"
#include "rules/marching_cubes.h"

namespace tsdf {

/// A page holds the squared distances of a cube of voxels, x fastest, then y, then z.
constexpr int kPageBits = 5;
constexpr int kPageSide = 1 << kPageBits;
constexpr int kPageBlocks = kPageSide / kBlockSide;
constexpr size_t kPageVoxels = size_t{1} << 3 * kPageBits;
constexpr size_t kPageBytes = kPageVoxels * sizeof(uint16_t);

TSDF_HOST_DEVICE constexpr Int3 pageOf(Int3 voxel) {
  return {voxel.x >> kPageBits, voxel.y >> kPageBits, voxel.z >> kPageBits};
}

/// A page, by its position from the anchor's first voxel, and its place in the back end's pool.
struct PageSlot {
  PackedKey page;
  size_t slot;
};

struct FieldRule {
  /// Its square fits in 16 bits.
  static constexpr int kMostReach = 255;

  int32_t reach;  ///< Distances are cut off at this many voxels.
  HoldRule voxels;
  bool unknown_is_obstacle;

  friend bool operator==(const FieldRule&, const FieldRule&) = default;
};

/// Marks the held voxels of a slice as inside but not observed, which no other voxel then is.
TSDF_HOST_DEVICE inline SliceSigns withHeld(SliceSigns signs, uint64_t held) {
  return {signs.observed & ~held, (signs.inside & signs.observed) | held};
}

/// A box of pages to make, and a box of blocks that holds all sites within reach of it.
struct DistanceWindow {
  Int3 first_page;
  Int3 pages;
  Int3 first_block;
  Int3 blocks;

  [[nodiscard]] TSDF_HOST_DEVICE size_t blockCount() const {
    return size_t{1} * blocks.x * blocks.y * blocks.z;
  }
  [[nodiscard]] TSDF_HOST_DEVICE PackedKey blockKey(uint32_t i) const {
    const Vec3<uint32_t> size = blocks.as<uint32_t>();
    return packKey(
        first_block +
        Vec3<uint32_t>{i % size.x, i / size.x % size.y, i / size.x / size.y}.as<int32_t>());
  }

  /// The sizes of DistanceTransform's arrays of those names.
  [[nodiscard]] size_t alongXCount() const {
    return size_t{kPageSide} * kSliceVoxels * pages.x * blocks.y * blocks.z;
  }
  [[nodiscard]] size_t inPlaneCount() const {
    return size_t{kPageSide} * kPageSide * kBlockSide * pages.x * pages.y * blocks.z;
  }
  [[nodiscard]] size_t workBytes() const {
    return blockCount() * kBlockSide * (sizeof(SliceSigns) + sizeof(uint64_t)) +
           (alongXCount() + inPlaneCount()) * sizeof(uint16_t);
  }
};

/// `Run` is the back end's vector of kLanes 16-bit values, with filled(), load(), store(), least(),
/// isAtMost() and a + that saturates.
template <typename Run>
class DistanceTransform {
 public:
  FieldRule rule;
  DistanceWindow window;
  /// The input, from withHeld(), for the window's blocks in the order of blockKey().
  const SliceSigns* signs;

  // The working memory. Its indices are given from the slowest to the fastest. Each step searches
  // along the last but one, whose rows then follow one another.
  uint64_t* sites;     ///< [z][block y][block x]
  uint16_t* along_x;   ///< [page x][z][y][x in the page]
  uint16_t* in_plane;  ///< [page x][y of the pages][z][x in the page]

  const PageSlot* wanted;
  uint16_t* pool;

  /// An item is a slice of a block.
  TSDF_HOST_DEVICE void findSites(uint32_t item) const {
    constexpr uint64_t kFirstColumn = 0x0101010101010101;
    constexpr uint64_t kLastColumn = kFirstColumn << 7;
    const auto x = static_cast<int>(item % window.blocks.x);
    const auto y = static_cast<int>(item / window.blocks.x % window.blocks.y);
    const auto z = static_cast<int>(item / window.blocks.x / window.blocks.y);
    const auto free = [&](int right, int back, int up) {
      const SliceSigns near = signsAt(x + right, y + back, z + up);
      return near.observed & ~near.inside;
    };
    const uint64_t own = free(0, 0, 0);
    const SliceSigns slice = signsAt(x, y, z);
    const uint64_t obstacles = ~own & (rule.unknown_is_obstacle ? ~uint64_t{0} : slice.observed);
    const uint64_t beside_free =
        obstacles == 0 ? 0
                       : (own >> 1 & ~kLastColumn) | (free(1, 0, 0) << 7 & kLastColumn) |
                             (own << 1 & ~kFirstColumn) | (free(-1, 0, 0) >> 7 & kFirstColumn) |
                             own >> 8 | free(0, 1, 0) << 56 | own << 8 | free(0, -1, 0) >> 56 |
                             free(0, 0, 1) | free(0, 0, -1);
    sites[item] = (obstacles & beside_free) | (slice.inside & ~slice.observed);
  }

  /// An item is a run of `along_x`.
  TSDF_HOST_DEVICE void measureAlongX(uint32_t item) const {
    const auto [x, y, z, page] = split(item, rows(), slices());
    const uint64_t* words =
        sites + (size_t{1} * z * window.blocks.y + y / kBlockSide) * window.blocks.x;
    const auto sites_of = [&, shift = y % kBlockSide * kBlockSide](int block) {
      return block >= 0 && block < window.blocks.x
                 ? static_cast<uint32_t>(words[block] >> shift) & 0xFF
                 : 0;
    };
    const int first =
        (window.first_page.x + page) * kPageBlocks + x / kBlockSide - window.first_block.x;
    const int end = first + Run::kLanes / kBlockSide;
    const int reach_blocks = (rule.reach + kBlockSide - 1) / kBlockSide;

    // The nearest sites outside the run, as distances from its first voxel and from its last.
    int left = rule.reach;
    for (int block = lesser(first, window.blocks.x) - 1; block >= greater(first - reach_blocks, 0);
         --block) {
      if (sites_of(block) == 0) continue;
      left = lesser((first - block) * kBlockSide - highestBit(sites_of(block)), left);
      break;
    }
    int right = rule.reach;
    for (int block = greater(end, 0); block < lesser(end + reach_blocks, window.blocks.x);
         ++block) {
      if (sites_of(block) == 0) continue;
      right = lesser((block - end) * kBlockSide + 1 + lowestBit(sites_of(block)), right);
      break;
    }
    uint32_t own = 0;
    for (int block = first; block < end; ++block)
      own |= sites_of(block) << (block - first) * kBlockSide;
    squaresInRun(own, left, right).store(along_x + size_t{item} * Run::kLanes);
  }

  /// An item is a run of `in_plane`.
  TSDF_HOST_DEVICE void measureInPlane(uint32_t item) const {
    const int page_rows = window.pages.y * kPageSide;
    const auto [x, y, z, page] = split(item, page_rows, slices());
    const uint16_t* line = along_x + (size_t{1} * page * slices() + z) * rows() * kPageSide + x;
    leastAlong(line, rows(),
               window.first_page.y * kPageSide + y - window.first_block.y * kBlockSide)
        .store(in_plane + ((size_t{1} * page * page_rows + y) * slices() + z) * kPageSide + x);
  }

  /// An item is a run of a wanted page.
  TSDF_HOST_DEVICE void measureInSpace(uint32_t item) const {
    const auto [x, z, y, number] = split(item, kPageSide, kPageSide);
    const Int3 page = unpackKey(wanted[number].page);
    const Int3 in_window = page - window.first_page;
    const size_t row = (size_t{1} * in_window.x * window.pages.y + in_window.y) * kPageSide + y;
    leastAlong(in_plane + row * slices() * kPageSide + x, slices(),
               page.z * kPageSide + z - window.first_block.z * kBlockSide)
        .store(pool + wanted[number].slot * kPageVoxels +
               (size_t{1} * z * kPageSide + y) * kPageSide + x);
  }

 private:
  struct Indices {
    int x;
    int fast;
    int slow;
    int slowest;
  };

  TSDF_HOST_DEVICE static Indices split(uint32_t item, uint32_t fast_count, uint32_t slow_count) {
    constexpr uint32_t kRowRuns = kPageSide / Run::kLanes;
    const uint32_t row = item / kRowRuns;
    const uint32_t line = row / fast_count;
    return {static_cast<int>(item % kRowRuns * Run::kLanes), static_cast<int>(row % fast_count),
            static_cast<int>(line % slow_count), static_cast<int>(line / slow_count)};
  }

  [[nodiscard]] TSDF_HOST_DEVICE int rows() const { return window.blocks.y * kBlockSide; }
  [[nodiscard]] TSDF_HOST_DEVICE int slices() const { return window.blocks.z * kBlockSide; }

  /// Takes x and y in blocks, and z in voxels. All outside the window is unknown.
  [[nodiscard]] TSDF_HOST_DEVICE SliceSigns signsAt(int x, int y, int z) const {
    if (x < 0 || y < 0 || z < 0 || x >= window.blocks.x || y >= window.blocks.y || z >= slices())
      return {};
    return signs[((size_t{1} * (z / kBlockSide) * window.blocks.y + y) * window.blocks.x + x) *
                     kBlockSide +
                 z % kBlockSide];
  }

  /// `own` has a bit for each site within the run.
  [[nodiscard]] TSDF_HOST_DEVICE Run squaresInRun(uint32_t own, int left, int right) const {
    alignas(16) uint16_t squares[Run::kLanes];
    for (int lane = 0; lane < Run::kLanes; ++lane)
      squares[lane] = static_cast<uint16_t>(
          lesser(lesser(left + lane, right + Run::kLanes - 1 - lane), rule.reach));
    for (; own != 0; own &= own - 1) {
      const int site = lowestBit(own);
      for (int lane = 0; lane < Run::kLanes; ++lane)
        squares[lane] =
            lesser(squares[lane], static_cast<uint16_t>(greater(lane - site, site - lane)));
    }
    for (uint16_t& distance : squares) distance = static_cast<uint16_t>(distance * distance);
    return Run::load(squares);
  }

  /// The least of `line[i] + (i - at)^2` over `count` rows, where `at` may lie outside them. The
  /// search goes outward until no farther row can win, so it is short near a surface.
  [[nodiscard]] TSDF_HOST_DEVICE Run leastAlong(const uint16_t* line, int count, int at) const {
    constexpr int kStepsBetweenChecks = 4;
    const int end = lesser(rule.reach, greater(at + 1, count - at));
    const auto row = [&](int i) { return Run::load(line + ptrdiff_t{kPageSide} * i); };
    Run best = Run::filled(rule.reach * rule.reach);
    for (int first = greater(0, greater(-at, at - count + 1));
         first < end && !best.isAtMost(first * first); first += kStepsBetweenChecks) {
      for (int i = 0; i < kStepsBetweenChecks; ++i) {
        // Steps beyond the reach cannot win, and their squares might not fit.
        const int step = lesser(first + i, rule.reach);
        // The last row stands in for those beyond it, which only overstates its own distance.
        const Run nearer = row(greater(at - step, 0)).least(row(lesser(at + step, count - 1)));
        best = best.least(nearer + Run::filled(step * step));
      }
    }
    return best;
  }
};

}  // namespace tsdf
