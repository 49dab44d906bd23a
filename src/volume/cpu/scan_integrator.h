#pragma once

#include <span>

#include "rules/depth_rule.h"
#include "volume/cpu/block_store.h"
#include "volume/cpu/crossed_voxels.h"
#include "volume/cpu/surfels.h"

namespace tsdf {

/// Fuses batches of scans on all threads. It keeps its buffers from batch to batch.
class ScanIntegrator {
 public:
  void integrate(std::span<const ScanView> batch, Pass pass, BlockStore& store);

 private:
  struct Scan {
    std::vector<Surfel> surfels;
    std::vector<SurfelTriangle> bridges;
    /// The surfels and the bridges that may touch each shard.
    ByShard<uint32_t> near;
    ByShard<SurfelTriangle> near_bridges;

    void sortIntoShards(const ScanView& view);
  };

  void makeSurfels(std::span<const ScanView> batch, Pass pass);
  void addSamples(std::span<const ScanView> batch, Pass pass, BlockStore& store) const;

  std::vector<SurfelMaker> makers_;
  std::vector<Scan> scans_;
  CrossedVoxels crossed_;
};

}  // namespace tsdf
