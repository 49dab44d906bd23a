#pragma once

#include "cuda/bridges.cuh"
#include "rules/scans/scan_normals.h"

namespace tsdf::cuda {

/// Gives surfels the normals of their windows, or those that their range images tell.
class NormalFinder {
 public:
  /// With `surfels.capacity` of 0 it takes no memory.
  NormalFinder(const Surfels& surfels, bool carving, Zeroing& zeroing);

  void run(const RangeImages& images, const Stream& stream) const;

 private:
  template <int kLevelsAtOnce>
  void runInRounds(const RangeImages& images, const Stream& stream) const;

  Surfels surfels_;
  bool carving_;
  bool takes_all_levels_at_once_;
  DeviceArray<CellKey> keys_;
  DeviceArray<Moments> moments_;
};

}  // namespace tsdf::cuda
