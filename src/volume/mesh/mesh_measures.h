#pragma once

#include <array>
#include <optional>

#include "rules/backend/mesh.h"
#include "volume/blocks/summary.h"

namespace tsdf {

Bounds boundsOf(const Mesh& mesh);
double areaM2Of(const Mesh& mesh);

/// The greatest magnitude of any coordinate.
double farthestCoordinateM(const Mesh& mesh);
/// Farther from the origin, floats are coarser than 1/256 of a voxel.
constexpr int kFloatReachVoxels = 1 << 15;

/// Measures a mesh as its parts pass. The sums are integers, so no split into parts changes them.
class MeshMeter {
 public:
  /// `voxel_size` is in the mesh's own unit.
  explicit MeshMeter(double voxel_size) : voxels_per_unit_(1 / voxel_size) {}

  void add(const Mesh& part);

  [[nodiscard]] double areaM2(double voxel_size_m) const;
  /// Nothing unless the mesh is closed, so that each edge is run along as often one way as the
  /// other. It is negative for a hollow, such as a room seen from inside.
  [[nodiscard]] std::optional<double> volumeM3(double voxel_size_m) const;

 private:
  /// A triangle that has corners in parts that are yet to come.
  struct Waiting {
    Triangle triangle;
    std::array<Double3, 3> corners;
  };

  struct Totals {
    uint64_t area_steps = 0;
    /// This may wrap around on the way, and is right at the end.
    uint64_t volume_steps = 0;
    /// A hash of each directed edge, less that of its reverse.
    uint64_t edge_balance = 0;
  };

  void addTriangle(Double3 a, Double3 b, Double3 c, Totals& totals) const;

  double voxels_per_unit_;
  std::optional<Double3> origin_;
  uint32_t first_vertex_ = 0;
  std::vector<Waiting> waiting_;
  Totals totals_;
};

}  // namespace tsdf
