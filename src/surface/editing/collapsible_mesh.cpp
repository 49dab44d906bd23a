#include "surface/editing/collapsible_mesh.h"

#include <algorithm>
#include <utility>

#include "base/stopping.h"

namespace tsdf {
namespace {

constexpr uint32_t kGone = UINT32_MAX;

struct TriangleShape {
  explicit TriangleShape(const std::array<Double3, 3>& corners_m) {
    const auto& [a, b, c] = corners_m;
    const Double3 twice_area = cross(b - a, c - a);
    normal = normalized(twice_area);
    stoutness = length(twice_area) /
                std::max({dot(b - a, b - a), dot(c - b, c - b), dot(a - c, a - c), 1e-300});
  }

  Double3 normal{};
  /// The height over the longest side.
  double stoutness = 0;
};

}  // namespace

CollapsibleMesh::CollapsibleMesh(Mesh& mesh)
    : mesh_(mesh), fans_(mesh.vertices.size()), triangle_count_(mesh.triangles.size()) {
  for (size_t vertex = 0; vertex < fans_.size(); ++vertex) {
    throwIfStopped(vertex);
    fans_[vertex].reserve(6);
  }
  for (uint32_t triangle = 0; triangle < triangle_count_; ++triangle) {
    throwIfStopped(triangle);
    for (const uint32_t vertex : mesh.triangles[triangle].vertices)
      fans_[vertex].push_back(triangle);
  }
}

void CollapsibleMesh::findSpokes(uint32_t vertex, std::vector<Spoke>& spokes) const {
  spokes.clear();
  for (const uint32_t triangle : fans_[vertex]) {
    for (const uint32_t other : mesh_.triangles[triangle].vertices) {
      if (other == vertex) continue;
      const auto known = std::ranges::find(spokes, other, &Spoke::vertex);
      if (known == spokes.end()) {
        spokes.push_back({other, 1});
      } else {
        ++known->triangles;
      }
    }
  }
}

bool CollapsibleMesh::touches(uint32_t triangle, uint32_t vertex) const {
  const auto& [a, b, c] = mesh_.triangles[triangle].vertices;
  return a == vertex || b == vertex || c == vertex;
}

std::array<Double3, 3> CollapsibleMesh::cornersM(uint32_t triangle, uint32_t from,
                                                 uint32_t to) const {
  const auto& [a, b, c] = mesh_.triangles[triangle].vertices;
  const auto place_m = [&](uint32_t vertex) {
    return mesh_.vertices[vertex == from ? to : vertex].position_m;
  };
  return {place_m(a), place_m(b), place_m(c)};
}

bool CollapsibleMesh::canCollapse(uint32_t from, uint32_t to) const {
  return keepsTopology(from, to) && keepsShapes(from, to);
}

bool CollapsibleMesh::keepsTopology(uint32_t from, uint32_t to) const {
  findSpokes(from, from_spokes_);
  findSpokes(to, to_spokes_);
  uint32_t at_edge = 0;
  uint32_t border_edges = 0;
  uint32_t shared_neighbors = 0;
  for (const auto [vertex, triangles] : from_spokes_) {
    if (triangles > 2) return false;
    if (vertex == to) at_edge = triangles;
    border_edges += triangles == 1 ? 1 : 0;
    shared_neighbors +=
        static_cast<uint32_t>(std::ranges::count(to_spokes_, vertex, &Spoke::vertex));
  }
  // A vertex on a border may move only along it, and one where two borders meet not at all.
  const bool keeps_border = border_edges == 0 || (border_edges == 2 && at_edge == 1);
  const auto is_lost_whole = [&](uint32_t vertex) { return fans_[vertex].size() == at_edge; };
  const bool is_lone_triangle = at_edge == 1 && is_lost_whole(from) && is_lost_whole(to);
  // This is true of a tetrahedron, whose last two faces would lie on each other.
  const auto doubles_a_face = [&](uint32_t triangle) {
    const auto& [a, b, c] = mesh_.triangles[triangle].vertices;
    const auto is_twin = [&, a = a, b = b, c = c](uint32_t other) {
      return (a == from || touches(other, a)) && (b == from || touches(other, b)) &&
             (c == from || touches(other, c));
    };
    return !touches(triangle, to) && std::ranges::any_of(fans_[to], is_twin);
  };
  return shared_neighbors == at_edge && keeps_border && !is_lone_triangle &&
         (fans_[from].size() > 3 || std::ranges::none_of(fans_[from], doubles_a_face));
}

bool CollapsibleMesh::keepsShapes(uint32_t from, uint32_t to) const {
  constexpr double kLeastCosine = 0.2;
  // Marching cubes leaves slivers. Around one, a collapse need only make things no worse.
  constexpr double kSoundStoutness = 0.03;
  constexpr double kLeastStoutness = 0.002;
  double thinnest_before = kSoundStoutness;
  double thinnest_after = 1;
  for (const uint32_t triangle : fans_[from]) {
    const TriangleShape before(cornersM(triangle));
    thinnest_before = std::min(thinnest_before, before.stoutness);
    if (touches(triangle, to)) continue;
    const TriangleShape after(cornersM(triangle, from, to));
    if (dot(before.normal, after.normal) < kLeastCosine) return false;
    thinnest_after = std::min(thinnest_after, after.stoutness);
  }
  return thinnest_after >= std::max(thinnest_before, kLeastStoutness);
}

void CollapsibleMesh::collapse(uint32_t from, uint32_t to) {
  for (const uint32_t triangle : std::exchange(fans_[from], {})) {
    auto& corners = mesh_.triangles[triangle].vertices;
    if (touches(triangle, to)) {
      for (uint32_t& vertex : corners) std::erase(fans_[std::exchange(vertex, kGone)], triangle);
      --triangle_count_;
    } else {
      std::ranges::replace(corners, from, to);
      fans_[to].push_back(triangle);
    }
  }
}

void CollapsibleMesh::finish() {
  std::erase_if(mesh_.triangles,
                [](const Triangle& triangle) { return triangle.vertices[0] == kGone; });
}

}  // namespace tsdf
