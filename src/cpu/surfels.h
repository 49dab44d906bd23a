#pragma once

#include <vector>

#include "blocks/key_index.h"
#include "rules/scans/scan_normals.h"

namespace tsdf {

/// Turns a scan into surfels. It keeps its buffers from one scan to the next.
class SurfelMaker {
 public:
  void make(const ScanView& view, bool carving, std::vector<Surfel>& surfels);

 private:
  struct Level {
    KeyIndex index;
    std::vector<Int3> cells;
    std::vector<Moments> moments;

    /// Most cells of a window are empty, and these bits say so for less than a search of the index.
    std::vector<uint64_t> filter;

    void reset(size_t expected_cells);
    void add(Int3 cell, const Moments& more);
    [[nodiscard]] Moments windowFrom(Int3 first) const;
    [[nodiscard]] size_t filterBit(CellKey key) const {
      return hashOf(key) & (64 * filter.size() - 1);
    }
  };

  void thin(const ScanView& view, std::vector<Surfel>& surfels);
  void estimateNormals(const ScanView& view, std::vector<Surfel>& surfels);

  KeyIndex cells_;
  std::vector<Sums> positions_;
  std::vector<Sums> normals_;
  std::vector<Sums> colors_;
  Level levels_[kNormalLevels];
};

}  // namespace tsdf
