#include "sensor/coarse_view.h"

#include <algorithm>

#include "rules/scans/range_image.h"

namespace tsdf {
namespace {

constexpr int kMostCellsPerSide = 160;

}  // namespace

ViewGrid::ViewGrid(const DepthFrame& frame)
    : width_(frame.width), height_(frame.height), intrinsics_(frame.intrinsics) {
  const int side = (std::max(width_, height_) + kMostCellsPerSide - 1) / kMostCellsPerSide;
  columns_ = std::max(width_ / side, 1);
  rows_ = std::max(height_ / side, 1);
}

int ViewGrid::cellToward(Double3 point_m) const {
  if (isOfScan()) {
    const Float3 way = point_m.as<float>();
    const float cells_per_pixel = static_cast<float>(columns_) / kImageColumns;
    const float level = std::sqrt(way.x * way.x + way.y * way.y);
    if (!(level < 1e15F && std::fabs(way.z) < 1e15F)) return -1;
    return cellBeside(rows_ / 2 * columns_ + columns_ / 2,
                      floorToInt(angleInPixels(way.y, way.x) * cells_per_pixel),
                      floorToInt(angleInPixels(way.z, level) * cells_per_pixel));
  }
  const double u = (intrinsics_.fx * point_m.x / point_m.z + intrinsics_.cx + 0.5) / width_;
  const double v = (intrinsics_.fy * point_m.y / point_m.z + intrinsics_.cy + 0.5) / height_;
  if (!(point_m.z > 0 && u >= 0 && u < 1 && v >= 0 && v < 1)) return -1;
  return cellBeside(0, static_cast<int>(u * columns_), static_cast<int>(v * rows_));
}

int ViewGrid::cellBeside(int cell, int right, int down) const {
  int column = cell % columns_ + right;
  const int row = cell / columns_ + down;
  if (isOfScan()) column = (column + columns_) % columns_;
  return column >= 0 && column < columns_ && row >= 0 && row < rows_ ? row * columns_ + column : -1;
}

bool ViewGrid::isOnBorder(int cell) const {
  // Many cameras have a rim with no readings.
  const int rim = std::max(columns_, rows_) / 12;
  return std::ranges::any_of(kGridSteps, [&](const auto& step) {
    return cellBeside(cell, rim * step[0], rim * step[1]) < 0;
  });
}

CoarseView CoarseView::of(const LoadedFrame& loaded) {
  const DepthFrame& frame = loaded.frame;
  const ViewGrid grid = loaded.scan ? ViewGrid() : ViewGrid(frame);
  CoarseView view{grid, std::vector<Float3>(grid.cells()),
                  loaded.scan ? loaded.scan->frame.world_from_sensor : frame.world_from_camera};
  if (loaded.scan) {
    for (const Float3& point_m : loaded.scan->points_m) {
      const int cell = grid.cellToward(point_m.as<double>());
      if (cell < 0) continue;
      Float3& held_m = view.points_m[cell];
      if (held_m == Float3{} || dot(point_m, point_m) < dot(held_m, held_m)) held_m = point_m;
    }
    return view;
  }
  const DepthView readings = readingsOf(frame);
  std::vector<std::pair<int, double>> columns_and_rays;
  for (int i = 0; i < grid.columns(); ++i) {
    const int column = (2 * i + 1) * frame.width / (2 * grid.columns());
    columns_and_rays.emplace_back(column, rayOf(frame.intrinsics, column, 0).x);
  }
  Float3* point_m = view.points_m.data();
  for (int i = 0; i < grid.rows(); ++i) {
    const int row = (2 * i + 1) * frame.height / (2 * grid.rows());
    const double ray_y = rayOf(frame.intrinsics, 0, row).y;
    for (const auto& [column, ray_x] : columns_and_rays) {
      const float raw = rawAt(readings, row * frame.width + column);
      const double depth_m = raw / frame.units_per_m;
      // A greater depth is a marker for the sky, whose square no float holds.
      if (isReading(readings, raw) && depth_m < 1e9)
        *point_m = (Double3{ray_x, ray_y, 1} * depth_m).as<float>();
      ++point_m;
    }
  }
  return view;
}

}  // namespace tsdf
