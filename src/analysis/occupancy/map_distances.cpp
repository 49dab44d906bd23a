// Exact Euclidean distances between cells, in integers (Meijster, Roerdink and Hesselink 2000).

#include "analysis/occupancy/floor_plan.h"
#include "base/parallel.h"

namespace tsdf {
namespace {

/// For each x, the least of `(x - i)^2 + rises[i]^2` over all i.
std::vector<int64_t> lowerEnvelope(std::span<const int32_t> rises) {
  const auto square = [&](int64_t x, int64_t i) {
    return (x - i) * (x - i) + int64_t{rises[i]} * rises[i];
  };
  struct Piece {
    int64_t site;
    int64_t from;
  };
  std::vector<Piece> pieces;
  for (int64_t i = 0; i < std::ssize(rises); ++i) {
    while (!pieces.empty() &&
           square(pieces.back().from, pieces.back().site) > square(pieces.back().from, i))
      pieces.pop_back();
    const int64_t last = pieces.empty() ? 0 : pieces.back().site;
    const int64_t from =
        pieces.empty() ? 0 : 1 + (square(0, i) - square(0, last)) / (2 * (i - last));
    if (from < std::ssize(rises)) pieces.push_back({i, from});
  }
  std::vector<int64_t> squares(rises.size());
  for (int64_t x = std::ssize(rises) - 1; x >= 0; --x) {
    squares[x] = square(x, pieces.back().site);
    if (x == pieces.back().from) pieces.pop_back();
  }
  return squares;
}

/// Calls `take(cell, square)` with each cell's squared distance to the nearest site. With no site
/// that is beyond all lengths. Unknown cells surround the map.
template <typename IsSite, typename Take>
void measureTo(const OccupancyMap& map, const IsSite& is_site, const Take& take) {
  constexpr int32_t kFar = 1 << 30;
  const int32_t outside = is_site(Occupancy::kUnknown) ? 0 : kFar;
  const size_t width = map.width;
  const size_t count = map.cells.size();
  std::vector<int32_t> rises(count);
  for (size_t i = 0; i < count; ++i)
    rises[i] = is_site(map.cells[i]) ? 0 : (i >= width ? rises[i - width] : outside) + 1;
  for (size_t i = count; i-- > 0;)
    rises[i] = std::min(rises[i], (i + width < count ? rises[i + width] : outside) + 1);
  parallelFor(map.height, 16, [&](size_t y) {
    std::vector<int32_t> row(width + 2, outside);
    std::copy_n(&rises[y * width], width, row.begin() + 1);
    const std::vector<int64_t> squares = lowerEnvelope(row);
    for (size_t x = 0; x < width; ++x) take(y * width + x, squares[x + 1]);
  });
}

}  // namespace

std::vector<float> distancesIn(const OccupancyMap& map, const MapDistanceOptions& options) {
  requireWhole(map, "there are no distances, since ");
  if (!(options.max_distance_m > 0))
    throw InputError(
        Message("{max-distance} is ", options.max_distance_m, ". Give a positive length."));
  std::vector<float> distances_m(map.cells.size());
  for (const bool to_obstacles : {true, false}) {
    const auto is_site = [&](Occupancy cell) {
      const bool is_obstacle =
          options.unknown_is_obstacle ? cell != Occupancy::kFree : cell == Occupancy::kOccupied;
      return is_obstacle == to_obstacles;
    };
    measureTo(map, is_site, [&](size_t cell, int64_t square) {
      if (square == 0) return;
      // The border lies half a cell before the site's centre.
      const double distance_m = (std::sqrt(static_cast<double>(square)) - 0.5) * map.resolution_m;
      distances_m[cell] = static_cast<float>(std::min(distance_m, options.max_distance_m) *
                                             (to_obstacles ? 1 : -1));
    });
  }
  return distances_m;
}

}  // namespace tsdf
