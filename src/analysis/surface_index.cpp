#include "analysis/surface_index.h"

#include <bit>

#include "base/parallel.h"
#include "base/stopping.h"
#include "volume/mesh/triangle.h"

namespace tsdf {
namespace {

constexpr size_t kLeafItems = 8;
constexpr size_t kLeastParallelItems = 1 << 14;

double squareToBoxM2(Double3 point_m, const Bounds& box) {
  const Double3 gap_m = greaterEach(greaterEach(box.min_m - point_m, point_m - box.max_m), {});
  return dot(gap_m, gap_m);
}

}  // namespace

SurfaceIndex::SurfaceIndex(const Mesh& mesh) : mesh_(&mesh) {
  items_.reserve(mesh.triangles.empty() ? mesh.vertices.size() : mesh.triangles.size());
  for (const Triangle& triangle : mesh.triangles) {
    const auto [a_m, b_m, c_m] = cornersM(*mesh_, triangle);
    items_.push_back({triangle, (a_m + b_m + c_m) / 3});
  }
  for (uint32_t i = 0; i < mesh.vertices.size() && mesh.triangles.empty(); ++i) {
    items_.push_back({{{i, i, i}}, mesh.vertices[i].position_m});
  }
  boxes_.resize(2 * std::bit_ceil(divideRoundingUp(items_.size(), kLeafItems)));
  build(1, items_);
}

void SurfaceIndex::build(size_t node, std::span<Item> items) {
  if (items.size() <= kLeafItems) {
    for (const Item& item : items) {
      for (const Double3& corner_m : cornersM(*mesh_, item.corners)) boxes_[node].take(corner_m);
    }
    return;
  }
  Bounds centres;
  for (const Item& item : items) centres.take(item.centre_m);
  int axis = centres.size().y > centres.size().x ? 1 : 0;
  if (centres.size().z > centres.size()[axis]) axis = 2;
  const size_t half = items.size() / 2;
  std::nth_element(
      items.begin(), items.begin() + static_cast<ptrdiff_t>(half), items.end(),
      [axis](const Item& a, const Item& b) { return a.centre_m[axis] < b.centre_m[axis]; });
  const auto build_low = [&] { build(2 * node, items.first(half)); };
  const auto build_high = [&] { build(2 * node + 1, items.subspan(half)); };
  if (items.size() >= kLeastParallelItems) {
    throwIfStopped();
    runTogether(build_low, build_high);
  } else {
    build_low();
    build_high();
  }
  boxes_[node] = {lesserEach(boxes_[2 * node].min_m, boxes_[2 * node + 1].min_m),
                  greaterEach(boxes_[2 * node].max_m, boxes_[2 * node + 1].max_m)};
}

void SurfaceIndex::search(size_t node, std::span<const Item> items, Double3 point_m,
                          Best& best) const {
  if (items.size() <= kLeafItems) {
    for (const Item& item : items) {
      const auto [a_m, b_m, c_m] = cornersM(*mesh_, item.corners);
      const double square_m2 =
          mesh_->triangles.empty()
              ? dot(a_m - point_m, a_m - point_m)
              : squareToTriangleM2(a_m - point_m, b_m - point_m, c_m - point_m);
      if (square_m2 < best.square_m2) best = {square_m2, &item};
    }
    return;
  }
  const std::array halves{items.first(items.size() / 2), items.subspan(items.size() / 2)};
  const std::array gaps_m2{squareToBoxM2(point_m, boxes_[2 * node]),
                           squareToBoxM2(point_m, boxes_[2 * node + 1])};
  const size_t nearer = gaps_m2[1] < gaps_m2[0] ? 1 : 0;
  for (const size_t side : {nearer, 1 - nearer}) {
    if (gaps_m2[side] < best.square_m2) search(2 * node + side, halves[side], point_m, best);
  }
}

double SurfaceIndex::distanceM(Double3 point_m, double farthest_m) const {
  Best best{farthest_m * farthest_m, nullptr};
  search(1, items_, point_m, best);
  return best.item != nullptr ? std::sqrt(best.square_m2) : farthest_m;
}

SurfaceIndex::Nearest SurfaceIndex::nearest(Double3 point_m) const {
  Best best{Bounds::kFar, items_.data()};
  search(1, items_, point_m, best);
  return describe(best);
}

std::optional<SurfaceIndex::Nearest> SurfaceIndex::nearestWithin(Double3 point_m,
                                                                 double farthest_m) const {
  Best best{farthest_m * farthest_m, nullptr};
  search(1, items_, point_m, best);
  return best.item != nullptr ? std::optional(describe(best)) : std::nullopt;
}

SurfaceIndex::Nearest SurfaceIndex::describe(const Best& best) const {
  const Vertex& corner = mesh_->vertices[best.item->corners.vertices[0]];
  const Double3 facing =
      mesh_->triangles.empty() ? corner.normal.as<double>() : facingOf(*mesh_, best.item->corners);
  return {std::sqrt(best.square_m2), corner.position_m, normalized(facing)};
}

}  // namespace tsdf
