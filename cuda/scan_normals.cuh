#pragma once

#include "cuda/bridges.cuh"
#include "rules/scans/scan_normals.h"

namespace tsdf::cuda {

/// Gives surfels the normals of their windows, or those that their range images tell.
class NormalFinder {
 public:
  /// If no scan's normals are estimated, it takes no memory and does nothing.
  NormalFinder(std::span<const ScanView> views, const Surfels& surfels, bool carving,
               Scratch& scratch);

  void run(const RangeImages& images, const Stream& stream) const;

 private:
  template <int kLevelsAtOnce>
  void runInRounds(const RangeImages& images, const Stream& stream) const;

  Surfels surfels_;
  bool carving_;
  /// Many points go level by level, which takes less memory, and spares the surfels that have a
  /// normal by then.
  bool takes_all_levels_at_once_;
  CellTable table_{};
  Moments* moments_ = nullptr;
};

}  // namespace tsdf::cuda
