#include "volume/mesh/crumbs.h"

#include <algorithm>
#include <utility>

#include "base/parallel.h"

namespace tsdf {
namespace {

/// Pieces with this many triangles stay, whatever their weight.
constexpr uint32_t kLargeTriangles = 48;
static_assert(kLargeTriangles <= kSpeckTriangles, "Every crumb is counted as a speck");
/// Smaller ones stay if this many of their vertices are firm.
constexpr uint32_t kLeastFirmVertices = 10;

}  // namespace

void CrumbFilter::learn(const Mesh& part, std::vector<Double3>* found_m) {
  const PartComponents pieces = finder_.add(part);
  const auto own = static_cast<uint32_t>(part.vertices.size());
  const auto is_small = [&](uint32_t piece) { return pieces.triangles[piece] < kLargeTriangles; };
  std::vector<Undecided> small;
  for (Undecided earlier : undecided_) {
    earlier.piece = pieces.of_open[earlier.piece];
    if (is_small(earlier.piece)) small.push_back(earlier);
  }
  for (uint32_t i = 0; i < own; ++i) {
    if (is_small(pieces.of_vertex[i]))
      small.push_back({vertices_ + i, pieces.of_vertex[i], isFirm(part.vertices[i]),
                       part.vertices[i].position_m});
  }
  vertices_ += own;
  dropped_.resize(divideRoundingUp(vertices_, 64));

  undecided_.clear();
  std::ranges::sort(small, {}, &Undecided::piece);
  for (auto first = small.begin(), end = first; first != small.end(); first = end) {
    end = std::ranges::upper_bound(first, small.end(), first->piece, {}, &Undecided::piece);
    const std::span members(first, end);
    if (first->piece >= own) {
      for (const Undecided& member : members) undecided_.emplace_back(member).piece -= own;
    } else if (std::ranges::count(members, true, &Undecided::is_firm) < kLeastFirmVertices) {
      for (const Undecided& member : members) {
        dropped_[member.vertex / 64] |= uint64_t{1} << member.vertex % 64;
        if (found_m != nullptr) found_m->push_back(member.position_m);
      }
      ++dropped_pieces_;
      dropped_vertices_ += members.size();
      dropped_triangles_ += pieces.triangles[first->piece];
    }
  }
}

void CrumbFilter::finish() {
  if (dropped_vertices_ == vertices_) {
    std::ranges::fill(dropped_, 0);
    dropped_vertices_ = dropped_triangles_ = dropped_pieces_ = 0;
  }
  uint32_t before = 0;
  dropped_before_.reserve(dropped_.size());
  for (const uint64_t word : dropped_)
    dropped_before_.push_back(std::exchange(before, before + countBits(word)));
}

bool CrumbFilter::isDropped(uint32_t vertex) const {
  return (dropped_[vertex / 64] >> vertex % 64 & 1) != 0;
}

inline uint32_t CrumbFilter::newNumberOf(uint32_t vertex) const {
  const uint64_t earlier = dropped_[vertex / 64] & ((uint64_t{1} << vertex % 64) - 1);
  return vertex - dropped_before_[vertex / 64] - (earlier != 0 ? countBits(earlier) : 0);
}

void CrumbFilter::clean(Mesh& part, uint64_t first_vertex) const {
  const auto clean_vertices = [&] {
    size_t kept = 0;
    for (size_t i = 0; i < part.vertices.size(); ++i) {
      if (isDropped(static_cast<uint32_t>(first_vertex + i))) continue;
      (part.vertices[kept++] = part.vertices[i]).color |= kFirmBit;
    }
    part.vertices.resize(kept);
  };
  const auto clean_triangles = [&] {
    constexpr uint32_t kGone = UINT32_MAX;
    parallelFor(part.triangles.size(), 1 << 15, [&](size_t i) {
      auto& [a, b, c] = part.triangles[i].vertices;
      a = isDropped(a) ? kGone : newNumberOf(a);
      b = newNumberOf(b);
      c = newNumberOf(c);
    });
    std::erase_if(part.triangles, [](const Triangle& one) { return one.vertices[0] == kGone; });
  };
  runTogether(clean_vertices, clean_triangles);
}

}  // namespace tsdf
