#pragma once

#include <span>
#include <vector>

#include "rules/scans/surroundings.h"

namespace tsdf {

/// Finds a scan's bridges in its range image. It keeps its buffers from one scan to the next.
class BridgeFinder {
 public:
  /// Also judges the surfels that have no normal yet by their surroundings.
  void find(const ScanView& view, std::span<Surfel> surfels, std::vector<SurfelTriangle>& bridges);

 private:
  /// The surfel that each pixel shows, in the rows that their regions reach.
  SurfelImage project(const ScanView& view, std::span<const Surfel> surfels);
  SurfelImage spread(const SurfelImage& shown);

  std::vector<Bearing> bearings_;
  std::vector<uint32_t> shown_;
  std::vector<uint32_t> nearest_;
  std::vector<SurfelTriangle> triangles_;
  std::vector<Int3> bridge_normals_;
  std::vector<uint8_t> foliage_;
};

}  // namespace tsdf
