#include "surface/editing/collapsible_mesh.h"

#include <algorithm>

#include "surface/editing/keep_if.h"
#include "surface/editing/triangle_shape.h"

namespace tsdf {
namespace {

constexpr uint32_t kGone = UINT32_MAX;

constexpr double squareOf(double value) { return value * value; }

/// Whether the hub may move along that spoke. A vertex on a border may move only along it, and one
/// where two borders or over two triangles meet not at all.
bool keepsBorders(const Fan& fan, Fan::Spoke along) {
  uint32_t border_edges = 0;
  for (const Fan::Spoke& spoke : fan.spokes) {
    if (spoke.triangles > 2) return false;
    border_edges += spoke.isOnBorder() ? 1 : 0;
  }
  return border_edges == 0 || (border_edges == 2 && along.isOnBorder());
}

}  // namespace

bool CollapsibleMesh::canCollapse(const Fan& fan, Fan::Spoke to) const {
  return keepsBorders(fan, to) && keepsShapes(fan, to.vertex) && keepsTopology(fan, to);
}

bool CollapsibleMesh::keepsTopology(const Fan& fan, Fan::Spoke to) const {
  // The two ends may share no neighbour but the tips of the triangles at their edge.
  uint32_t tips[2] = {fan.hub, fan.hub};
  for (const Wedge& wedge : fan.wedges) {
    if (wedge.next == to.vertex) tips[0] = wedge.last;
    if (wedge.last == to.vertex) tips[1] = wedge.next;
  }
  bool shares_more = false;
  bool spans_tips = false;
  edges_.forEachWedge(to.vertex, [&](const Wedge& wedge) {
    for (const auto [other, triangles] : fan.spokes)
      shares_more |= other != tips[0] && other != tips[1] && wedge.touches(other);
    spans_tips |= wedge.touches(tips[0]) && wedge.touches(tips[1]);
  });
  // A triangle with three border edges is a piece, or may be all that joins two.
  const bool is_lone_triangle =
      fan.wedges.size() == 1 && edges_.find(fan.wedges[0].last, fan.wedges[0].next) == kNoEdge;
  // The last two faces of a tetrahedron would lie on each other, and two that do would both go.
  const bool is_least_solid =
      !to.isOnBorder() && ((fan.wedges.size() == 3 && spans_tips) || tips[0] == tips[1]);
  return !shares_more && !is_lone_triangle && !is_least_solid;
}

bool CollapsibleMesh::keepsShapes(const Fan& fan, uint32_t to) const {
  constexpr double kLeastCosine = 0.2;
  // Marching cubes leaves slivers. Around one, a collapse need only make things no worse.
  constexpr double kSoundStoutness = 0.03;
  constexpr double kLeastStoutness = 0.002;
  const auto shape_of = [&](uint32_t hub, const Wedge& wedge) {
    const Double3& hub_m = mesh_.vertices[hub].position_m;
    return TriangleShape(mesh_.vertices[wedge.next].position_m - hub_m,
                         mesh_.vertices[wedge.last].position_m - hub_m);
  };
  double thinnest_before = squareOf(kSoundStoutness);
  double thinnest_after = 1;
  for (const Wedge& wedge : fan.wedges) {
    const TriangleShape before = shape_of(fan.hub, wedge);
    thinnest_before = std::min(thinnest_before, before.squaredStoutness());
    if (wedge.touches(to)) continue;
    const TriangleShape after = shape_of(to, wedge);
    const double along = dot(before.facing, after.facing);
    if (along <= 0 || squareOf(along) < squareOf(kLeastCosine) * dot(before.facing, before.facing) *
                                            dot(after.facing, after.facing))
      return false;
    thinnest_after = std::min(thinnest_after, after.squaredStoutness());
  }
  return thinnest_after >= std::max(thinnest_before, squareOf(kLeastStoutness));
}

void CollapsibleMesh::collapse(const Fan& fan, uint32_t to) {
  for (const Wedge& wedge : fan.wedges) {
    auto& corners = mesh_.triangles[wedge.triangle()].vertices;
    if (wedge.touches(to)) {
      for (uint32_t i = 0; i < 3; ++i) {
        if (corners[i] != fan.hub) edges_.remove(3 * wedge.triangle() + i);
      }
      corners[0] = kGone;
    } else {
      corners[wedge.edge % 3] = to;
      edges_.add(wedge.edge);
    }
  }
}

void CollapsibleMesh::finish() {
  keepIf(mesh_.triangles, [&](size_t i) { return mesh_.triangles[i].vertices[0] != kGone; });
}

}  // namespace tsdf
