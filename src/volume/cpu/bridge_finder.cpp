#include "volume/cpu/bridge_finder.h"

#include <algorithm>
#include <array>

#include "base/parallel.h"

namespace tsdf {
namespace {

constexpr size_t kTaskItems = 8192;

/// The shortest way from each pixel of a row to a surfel. The loops are written to vectorise.
std::array<PixelWay, kImageColumns> waysFromRow(const SurfelImage& shown, int row) {
  // The ends repeat the other side, since the columns wrap around.
  std::array<PixelWay, kImageColumns + 2 * kRegionReach> in_column;
  in_column.fill(kNoWay);
  PixelWay* const own = &in_column[kRegionReach];
  const int last_row = std::min(row + kRegionReach, shown.first_row + shown.rows - 1);
  for (int other = std::max(row - kRegionReach, shown.first_row); other <= last_row; ++other) {
    const uint32_t* pixels = shown.pixels + shown.indexOf(0, other);
    const PixelWay way = wayByRows(other - row);
    for (int column = 0; column < kImageColumns; ++column)
      own[column] = lesser(own[column], pixels[column] != kNoSurfel ? way : kNoWay);
  }
  std::copy_n(own, kRegionReach, own + kImageColumns);
  std::copy_n(own + kImageColumns - kRegionReach, kRegionReach, in_column.begin());

  std::array<PixelWay, kImageColumns> ways;
  ways.fill(kNoWay);
  for (int step = -kRegionReach; step <= kRegionReach; ++step) {
    const PixelWay way = wayByColumns(step);
    for (int column = 0; column < kImageColumns; ++column)
      ways[column] = lesser(ways[column], static_cast<PixelWay>(own[column + step] + way));
  }
  return ways;
}

void triangulate(const RangeImage& image, std::vector<SurfelTriangle>& triangles) {
  triangles.clear();
  std::array<SurfelTriangle, size_t{2} * kImageColumns> of_row;
  for (int i = 0; i + 1 < image.nearest.rows; ++i) {
    size_t count = 0;
    for (int column = 0; column < kImageColumns; ++column) {
      for (int half = 0; half < 2; ++half) {
        of_row[count] = image.triangleAt(column, image.nearest.first_row + i, half);
        count += static_cast<size_t>(of_row[count].exists());
      }
    }
    triangles.insert(triangles.end(), of_row.data(), of_row.data() + count);
  }
}

}  // namespace

void BridgeFinder::find(const ScanView& view, std::span<Surfel> surfels,
                        std::vector<SurfelTriangle>& bridges) {
  const SurfelImage nearest = spread(project(view, surfels));
  const RangeImage image{bearings_.data(), nearest, rangeToleranceOf(view)};
  triangulate(image, triangles_);
  TriangleSizes sizes{};
  for (const SurfelTriangle& triangle : triangles_) addWords(sizes, image.sizeOf(triangle));
  const Spacing spacing = Spacing::of(sizes);

  bridge_normals_.assign(surfels.size(), {});
  for (const SurfelTriangle& triangle : triangles_) {
    const Float3 normal = normalOfBridge(image, spacing, triangle);
    if (normal == Float3{}) continue;
    bridges.push_back(triangle);
    for (const uint32_t corner : triangle.corners)
      bridge_normals_[corner] = bridge_normals_[corner] + normalInUnits(normal);
  }

  foliage_.assign(kTiles, 0);
  const Surroundings around{image, bridge_normals_.data(), foliage_.data()};
  for (uint32_t i = 0; i < surfels.size(); ++i) around.markFoliage(i, spacing);
  parallelFor(surfels.size(), kTaskItems,
              [&](size_t i) { around.judge(static_cast<uint32_t>(i), spacing, surfels[i]); });
}

SurfelImage BridgeFinder::project(const ScanView& view, std::span<const Surfel> surfels) {
  bearings_.resize(surfels.size());
  parallelFor(surfels.size(), kTaskItems,
              [&](size_t i) { bearings_[i] = bearingOf(view, surfels[i]); });
  int first_row = kImageRows;
  int end_row = 0;
  for (const Bearing& bearing : bearings_) {
    first_row = std::min(first_row, bearing.pixelRow() - kRegionReach);
    end_row = std::max(end_row, bearing.pixelRow() + kRegionReach + 1);
  }
  first_row = std::max(first_row, 0);
  const int rows = std::max(std::min(end_row, kImageRows) - first_row, 0);

  shown_.assign(static_cast<size_t>(rows) * kImageColumns, kNoSurfel);
  const SurfelImage shown{shown_.data(), first_row, rows};
  for (uint32_t i = 0; i < bearings_.size(); ++i) {
    const Bearing& bearing = bearings_[i];
    if (!bearing.isInImage()) continue;
    uint32_t& held = shown_[shown.indexOf(bearing.pixelColumn(), bearing.pixelRow())];
    if (held == kNoSurfel || takesPixel(bearing, bearings_[held])) held = i;
  }
  return shown;
}

SurfelImage BridgeFinder::spread(const SurfelImage& shown) {
  nearest_.resize(shown_.size());
  parallelFor(shown.rows, kTaskItems / kImageColumns, [&](size_t i) {
    const int row = shown.first_row + static_cast<int>(i);
    const std::array ways = waysFromRow(shown, row);
    for (int column = 0; column < kImageColumns; ++column)
      nearest_[shown.indexOf(column, row)] = shown.atEndOf(ways[column], column, row);
  });
  return {nearest_.data(), shown.first_row, shown.rows};
}

}  // namespace tsdf
