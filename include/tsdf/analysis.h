#pragma once

// Comparing volumes, and scoring meshes.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tsdf/frames.h"
#include "tsdf/settings.h"
#include "tsdf/surface.h"

namespace tsdf {

class Volume;

/// With none of the first three, every sum of distance, weight and colour must be equal. With any,
/// only distances are compared, and those that are not set are 0.
struct ComparisonOptions {
  /// Distances may differ by this.
  std::optional<double> tolerance_m{};
  /// This share of the voxels in both, from 0 to 1, may differ by more.
  std::optional<double> max_over{};
  /// This share of all voxels may be on one side only.
  std::optional<double> max_unmatched{};
  bool color = true;
  /// Only the voxels with their centres in this box are compared.
  std::optional<Region> bounds{};
  /// A voxel is left out if fewer than about so many frames saw it, on both sides.
  double min_weight = 0;
};

/// A voxel that is not the same in two volumes.
struct VoxelDifference {
  std::array<double, 3> centre_m{};
  /// The distance in each volume, or nothing where that volume has not observed the voxel.
  std::optional<double> a_m;
  std::optional<double> b_m;
  double weight_a = 0;  ///< In full observations.
  double weight_b = 0;
};

struct Comparison {
  /// Whether the volumes match within the limits, and if not, why not.
  bool passed = false;
  std::string failure;
  /// Whether they would also match with no limits.
  bool equal = false;
  /// How the settings and frames differ, from A to B, such as "frame-000060: pose moved 10 mm".
  std::vector<std::string> causes;

  std::uint64_t in_both = 0;
  std::uint64_t only_in_a = 0;
  std::uint64_t only_in_b = 0;
  /// Voxels of free space that only one side has, where one is a grid or was resampled. That is no
  /// fault, since tools differ in it.
  std::uint64_t free_in_one = 0;

  // The fields below describe the voxels that both sides have.
  std::uint64_t changed = 0;  ///< Any sum differs, or without sums the distance beyond rounding.
  std::uint64_t over_tolerance = 0;
  std::uint64_t changed_weights = 0;
  std::uint64_t changed_colors = 0;
  double max_m = 0;
  double rms_m = 0;
  /// The percentiles are rounded up, by at most 1/32768 of the truncation.
  double median_m = 0;
  double p95_m = 0;
  double p99_m = 0;
  /// The 95th percentile among the distances that differ at all.
  double changed_p95_m = 0;
  double max_weight_change = 0;  ///< In full observations.
  int max_color_change = 0;      ///< In levels of a mean colour channel, from 0 to 255.
  /// A few voxels: the largest differences first, then those that only one side has.
  std::vector<VoxelDifference> worst;
};

/// If the voxel sizes differ, the finer volume is resampled, and they cannot match exactly.
[[nodiscard]] Comparison compare(const Volume& a, const Volume& b,
                                 const ComparisonOptions& options = {});

/// How a mesh is moved onto its reference before it is scored.
enum class Registration : std::uint8_t {
  kNone,
  kRigid,    ///< Turned and shifted.
  kSimilar,  ///< Scaled too.
};

/// What distances are measured between.
enum class DistanceRule : std::uint8_t {
  kSurface,  ///< From even samples of one side to the triangles of the other.
  kReplica,  ///< Between independent random samples of both, as NICE-SLAM's script does.
  kScanNet,  ///< Between the means of the vertices in 2 cm cells, as Manhattan-SDF's script does.
};

struct EvaluationOptions {
  /// Each gives a precision and a recall. For kSurface the default follows the reference's size,
  /// and is 2 cm for a room. Otherwise it is 5 cm.
  std::vector<double> thresholds_m{};
  /// The points to sample on each side.
  std::size_t samples = 200000;
  std::uint64_t seed = 0;
  Registration align = Registration::kNone;
  DistanceRule distances = DistanceRule::kSurface;
};

struct Evaluation {
  struct Distances {
    std::size_t samples = 0;
    double mean_m = 0;
    double median_m = 0;
    double p95_m = 0;
  };
  struct Score {
    double threshold_m = 0;
    double precision = 0;
    double recall = 0;
    double f_score = 0;
  };

  Distances accuracy;      ///< From the mesh to the reference.
  Distances completeness;  ///< From the reference to the mesh.
  double chamfer_m = 0;    ///< The mean of their means.
  /// The mean absolute cosine between normals, both ways. Nothing if a side has no normals.
  std::optional<double> normal_consistency;
  /// One for each threshold.
  std::vector<Score> scores;
  /// What EvaluationOptions::align did to the mesh, with its scale in it.
  Transform reference_from_mesh;
  double scale = 1;
};

/// A side with no triangles is a cloud. Normals and colours may be empty. Throws InputError.
[[nodiscard]] Evaluation evaluate(const TriangleMesh& mesh, const TriangleMesh& reference,
                                  const EvaluationOptions& options = {});

}  // namespace tsdf
