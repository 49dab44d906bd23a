#pragma once

// A depth image or a scan as a small grid of points, for the surveys and checks that look at a few
// frames ahead of a run.

#include "sensor/loaded_frame.h"

namespace tsdf {

/// Cuts a sensor's field of view into cells, which are numbered by rows. An image's are squares of
/// pixels, and a scan's are of equal azimuth and elevation.
class ViewGrid {
 public:
  /// A scan's grid.
  ViewGrid() = default;
  explicit ViewGrid(const DepthFrame& frame);

  [[nodiscard]] bool isOfScan() const { return width_ == 0; }
  [[nodiscard]] int columns() const { return columns_; }
  [[nodiscard]] int rows() const { return rows_; }
  [[nodiscard]] int cells() const { return columns_ * rows_; }
  /// Whether both are for scans, or for images of one size.
  [[nodiscard]] bool fits(const ViewGrid& other) const {
    return width_ == other.width_ && height_ == other.height_;
  }

  /// These two return -1 outside the grid. A scan's columns wrap around.
  [[nodiscard]] int cellToward(Double3 point_m) const;
  [[nodiscard]] int cellBeside(int cell, int right, int down) const;
  [[nodiscard]] bool isOnBorder(int cell) const;
  /// A point's z in an image, and its range in a scan.
  [[nodiscard]] double depthM(Double3 point_m) const {
    return isOfScan() ? length(point_m) : point_m.z;
  }

 private:
  /// A scan's cells are 2.8 degrees wide, so that even 16 beams leave no row empty.
  int columns_ = 128;
  int rows_ = 64;
  int width_ = 0;
  int height_ = 0;
  Intrinsics intrinsics_;
};

/// The steps to a cell's four neighbours, as columns and rows.
constexpr std::array<std::array<int, 2>, 4> kGridSteps{{{1, 0}, {-1, 0}, {0, 1}, {0, -1}}};

struct CoarseView {
  ViewGrid grid;
  /// For each cell, the reading of its middle pixel or its nearest return, in the sensor's frame.
  /// It is zero if there is none.
  std::vector<Float3> points_m;
  Pose world_from_sensor;

  /// The frame must have been loaded without a failure.
  static CoarseView of(const LoadedFrame& loaded);

  /// Returns 0 for a cell with no reading, and for -1.
  [[nodiscard]] double depthM(int cell) const {
    return cell >= 0 ? grid.depthM(points_m[cell].as<double>()) : 0;
  }
};

}  // namespace tsdf
