#pragma once

#include "frames/scan_frame.h"
#include "options/plan.h"

namespace tsdf {

/// What became of the points in some files.
struct PointCounts {
  uint64_t read = 0;
  /// NaN, infinite, zero, or with no pose or no normal where one is needed.
  uint64_t invalid = 0;
  uint64_t out_of_range = 0;

  void operator+=(const PointCounts& more) {
    read += more.read;
    invalid += more.invalid;
    out_of_range += more.out_of_range;
  }
  [[nodiscard]] uint64_t kept() const { return read - invalid - out_of_range; }
};

/// A scan's usable points, as floats from its sensor.
struct LoadedScan {
  std::vector<Float3> points_m;
  std::vector<Float3> normals;
  std::vector<Rgba> colors;
  /// Points into the lists.
  ScanFrame frame;
  PointCounts counts;
  double farthest_m = 0;
  /// How the file was understood.
  std::string reading;
  Message warning;
};

/// Throws InputError. Any thread may call it.
void loadScan(const FrameJob& job, LoadedScan& loaded);

/// A round voxel size that suits the spacing of a scan's points.
double voxelSizeForSpacing(const LoadedScan& scan);

}  // namespace tsdf
