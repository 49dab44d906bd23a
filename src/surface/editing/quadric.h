#pragma once

#include "rules/vec3.h"

namespace tsdf {

/// A weighted sum of squared distances to planes, around the vertex that it belongs to. Floats so
/// suffice, even far from the origin.
struct Quadric {
  Mat3<float> products;
  Float3 slope;
  float here;
  float weight;

  /// Adds a plane through the vertex.
  void addPlane(Float3 normal, float plane_weight) {
    const Float3 scaled = normal * plane_weight;
    products = {products.x + scaled * normal.x, products.y + scaled * normal.y,
                products.z + scaled * normal.z};
    weight += plane_weight;
  }

  [[nodiscard]] float at(Float3 way_m) const {
    return dot(way_m, products * way_m + slope * 2.0F) + here;
  }

  /// Takes over the planes of a vertex from which `way_m` leads here.
  void take(const Quadric& other, Float3 way_m) {
    products = {products.x + other.products.x, products.y + other.products.y,
                products.z + other.products.z};
    slope = slope + other.slope + other.products * way_m;
    here += other.at(way_m);
    weight += other.weight;
  }
};

}  // namespace tsdf
