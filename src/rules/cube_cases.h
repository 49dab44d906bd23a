#pragma once

// The case table of marching cubes (Lorensen and Cline 1987), generated at compile time.
//
// Corner c of a cube lies at (c & 1, c >> 1 & 1, c >> 2). Edge `3 * c + axis` leaves corner c along
// that axis. On each face the surface cuts off the inside corners, one by one where they lie
// diagonally. The two cubes that share a face therefore agree, and the surface has no cracks.

#include "rules/vec3.h"

namespace tsdf {

constexpr int kCubeEdgeCodes = 24;

struct CubeCase {
  uint8_t triangles;
  uint8_t edges[15];
};

/// Indexed by the mask of the corners that are inside, where the distance is negative.
struct CubeCases {
  CubeCase of[256];
};

namespace cube_cases {

constexpr int edgeBetween(int a, int b) { return 3 * (a & b) + ((a ^ b) >> 1); }

constexpr bool shareAFace(int edge_a, int edge_b) {
  for (int axis = 0; axis < 3; ++axis) {
    const bool both_across = edge_a % 3 != axis && edge_b % 3 != axis;
    if (both_across && (((edge_a / 3) ^ (edge_b / 3)) >> axis & 1) == 0) return true;
  }
  return false;
}

/// For each cut edge, the next one around the surface's rim, anticlockwise from outside; else -1.
struct Rim {
  int next[kCubeEdgeCodes];
};

constexpr Rim traceRim(int inside) {
  Rim rim{};
  for (int& next : rim.next) next = -1;
  for (int face = 0; face < 6; ++face) {
    const int axis = face / 2;
    const bool far_side = face % 2 == 1;
    const int base = far_side ? 1 << axis : 0;
    const int u = 1 << ((axis + (far_side ? 1 : 2)) % 3);
    const int v = 1 << ((axis + (far_side ? 2 : 1)) % 3);
    const int corners[4] = {base, base | u, base | u | v, base | v};
    const auto corner = [&](int i) { return corners[i % 4]; };
    const auto is_inside = [&](int i) { return (inside >> corner(i) & 1) != 0; };
    for (int enter = 0; enter < 4; ++enter) {
      if (is_inside(enter) || !is_inside(enter + 1)) continue;
      int leave = enter + 1;
      while (is_inside(leave + 1)) ++leave;
      rim.next[edgeBetween(corner(enter), corner(enter + 1))] =
          edgeBetween(corner(leave), corner(leave + 1));
    }
  }
  return rim;
}

/// A fan's diagonal must not lie in a face, where the next cube might put the same edge.
constexpr bool fanStaysInside(const Rim& rim, int apex) {
  for (int edge = rim.next[rim.next[apex]]; rim.next[edge] != apex; edge = rim.next[edge]) {
    if (shareAFace(apex, edge)) return false;
  }
  return true;
}

constexpr CubeCase makeCase(int inside) {
  CubeCase result{};
  Rim rim = traceRim(inside);
  for (int apex = 0; apex < kCubeEdgeCodes; ++apex) {
    if (rim.next[apex] < 0 || !fanStaysInside(rim, apex)) continue;
    int edge = rim.next[apex];
    while (rim.next[edge] != apex) {
      const int next = rim.next[edge];
      const int at = 3 * result.triangles++;
      result.edges[at] = static_cast<uint8_t>(apex);
      result.edges[at + 1] = static_cast<uint8_t>(edge);
      result.edges[at + 2] = static_cast<uint8_t>(next);
      rim.next[edge] = -1;
      edge = next;
    }
    rim.next[edge] = -1;
    rim.next[apex] = -1;
  }
  return result;
}

}  // namespace cube_cases

constexpr CubeCases makeCubeCases() {
  CubeCases cases{};
  for (int inside = 0; inside < 256; ++inside) cases.of[inside] = cube_cases::makeCase(inside);
  return cases;
}

}  // namespace tsdf
