#pragma once

#include <span>
#include <vector>

#include "rules/scans/scan_normals.h"
#include "volume/blocks/key_index.h"
#include "volume/cpu/bridge_finder.h"

namespace tsdf {

/// Turns a scan into surfels and bridges. It keeps its buffers from one scan to the next.
class SurfelMaker {
 public:
  void make(const ScanView& view, bool carving, std::vector<Surfel>& surfels,
            std::vector<SurfelTriangle>& bridges);

 private:
  /// The tables outgrow the cache, so each step is done for this many items, whose loads overlap.
  static constexpr size_t kRound = 32;

  struct Level {
    KeyIndex index;
    std::vector<Int3> cells;
    std::vector<Moments> moments;

    /// Most cells of a window are empty, and these bits say so for less than a search of the index.
    std::vector<uint64_t> filter;

    void reset(size_t expected_cells);
    template <typename CellOf, typename MomentsOf>
    void addAll(size_t count, CellOf cell_of, MomentsOf moments_of);
    /// Tries this level's window for up to kRound surfels.
    void fitNormals(const ScanView& view, int number, std::span<Surfel* const> surfels) const;
    [[nodiscard]] size_t filterBit(CellKey key) const {
      return hashOf(key) & (64 * filter.size() - 1);
    }
  };

  void thin(const ScanView& view, std::vector<Surfel>& surfels);
  void sumMoments(std::span<const Surfel> surfels);
  /// Tries the levels from `first_level` up to, but not including, `end_level`.
  void fitNormals(const ScanView& view, int first_level, int end_level,
                  std::span<Surfel> surfels) const;

  KeyIndex cells_;
  std::vector<Sums> positions_;
  std::vector<Sums> normals_;
  std::vector<Sums> colors_;
  Level levels_[kNormalLevels];
  BridgeFinder bridge_finder_;
};

}  // namespace tsdf
