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

    void add(Int3 cell, const Moments& more);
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
