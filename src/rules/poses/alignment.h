#pragma once

// Moves a frame's points onto the zero level of the field, by Gauss-Newton steps (Bylow et al.
// 2013). Each point's equation is rounded to integers, so their sum has no order, and the pose has
// the same bits on any back end. docs/tracking.md states the rule in words.

#include "rules/poses/linear_system.h"
#include "rules/poses/rigid.h"
#include "rules/sampling.h"

namespace tsdf {

constexpr float kNoGrey = -1;

/// One of the points by which a frame is aligned.
struct Probe {
  Float3 point_m;  ///< In the sensor's frame.
  float trust;     ///< The root of its weight, up to 1.
  float grey;      ///< From 0 to 255, or kNoGrey.
};

/// One frame to align from one guess.
struct AlignmentTask {
  /// The probes' mean and spread. A step turns about the first, and counts in units of the second.
  Double3 pivot_m{};
  double radius_m = 1;
  Pose world_from_sensor;
  bool uses_color = false;
};

/// The field that is aligned to.
struct AlignmentGrid {
  BlockKey anchor;
  double voxel_size_m;
  float truncation_voxels;
};

/// What the probes add up to at one pose.
struct AlignmentSums {
  /// The words start with the lower triangle of the products of (turn, shift, residual).
  enum Word : uint8_t { kWeight = 27, kObserved, kNear, kWords = 32 };
  /// The value 1 in an equation.
  static constexpr float kUnit = 4096;

  int64_t words[kWords];

  TSDF_HOST_DEVICE void addEquation(Float3 turn, Float3 shift, float residual, float scale) {
    const float terms[7] = {turn.x, turn.y, turn.z, shift.x, shift.y, shift.z, residual};
    int32_t row[7];
    for (int i = 0; i < 7; ++i) row[i] = roundToInt(terms[i] * (scale * kUnit));
    int word = 0;
    for (int i = 0; i < 7; ++i) {
      for (int j = 0; j <= i && j < 6; ++j) words[word++] += int64_t{row[i]} * row[j];
    }
  }

  /// The system is scaled by the probes' weight, so a shift along all normals has a stiffness of 1.
  [[nodiscard]] TSDF_HOST_DEVICE LinearSystem<6> system() const {
    const double scale = 1 / static_cast<double>(greater(words[kWeight], int64_t{1}));
    LinearSystem<6> system{};
    int word = 0;
    for (int i = 0; i < 6; ++i) {
      for (int j = 0; j <= i; ++j) system.matrix[i][j] = static_cast<double>(words[word++]) * scale;
    }
    for (double& value : system.right) value = static_cast<double>(words[word++]) * scale;
    return system;
  }
};

struct AlignmentResult {
  Pose world_from_sensor;
  /// These are from before the last step.
  AlignmentSums sums;
  int steps;
  /// The square of the last step's length, in voxels.
  double last_step_squared;
};

/// A pose as the probes use it, in voxels from a cell near the sensor, so that floats suffice.
class ProbePlacement {
 public:
  TSDF_HOST_DEVICE ProbePlacement(const AlignmentGrid& grid, const AlignmentTask& task,
                                  const Pose& world_from_sensor) {
    const double per_m = 1 / grid.voxel_size_m;
    const Double3 sensor = world_from_sensor.translation_m * per_m - Double3{0.5, 0.5, 0.5};
    const Double3 cell = floorEach(sensor);
    const Double3 from_anchor = cell - grid.anchor.as<double>() * double{kBlockSide};
    constexpr double kReach = double{kKeyReach} * kBlockSide - 2 * kMostProbeVoxels;
    is_in_reach_ = sumOfMagnitudes(from_anchor) < 3 * kReach && maxMagnitude(from_anchor) < kReach;
    if (!is_in_reach_) return;
    cell_ = from_anchor.as<int32_t>();
    sensor_ = (sensor - cell).as<float>();
    voxels_from_sensor_ = (world_from_sensor.rotation * per_m).as<float>();
    pivot_ = voxels_from_sensor_ * task.pivot_m.as<float>();
    per_radius_ = static_cast<float>(grid.voxel_size_m / task.radius_m);
  }

  /// `blocks` has `voxelsOf(key)` and `colorsOf(key)`, which give a block's layer or null.
  template <typename Blocks>
  TSDF_HOST_DEVICE void add(const AlignmentGrid& grid, const Blocks& blocks, const Probe& probe,
                            bool uses_color, AlignmentSums& sums) const {
    const Float3 offset = voxels_from_sensor_ * probe.point_m;
    if (!is_in_reach_ || !(sumOfMagnitudes(offset) < kMostProbeVoxels)) return;
    const Int3 whole = floorToInt(offset + sensor_);
    const Float3 place = (offset + sensor_) - whole.as<float>();
    float levels[8];
    if (readCell(blocks, cell_ + whole, levels) == 0) return;
    ++sums.words[AlignmentSums::kObserved];

    // Dividing by the slope undoes the slant of distances that were measured along a ray.
    const auto [level, gradient] = interpolateCell(levels, place);
    const float slope = length(gradient);
    const float slope_voxels = slope * (grid.truncation_voxels / kMaxSample);
    if (std::fabs(level) > 0.9F * kMaxSample || slope_voxels < 0.4F || slope_voxels > 5) return;
    const float per_slope = 1 / slope;
    const float distance = level * per_slope;
    const float closeness = 1 / (1 + distance * distance);
    const float scale = closeness * probe.trust;
    const Float3 lever = (offset - pivot_) * per_radius_;
    const Float3 normal = gradient * per_slope;
    sums.addEquation(cross(lever, normal), normal, distance, scale);
    const int64_t root_weight = roundToInt(scale * AlignmentSums::kUnit);
    sums.words[AlignmentSums::kWeight] += root_weight * root_weight;
    sums.words[AlignmentSums::kNear] += closeness > 0.5F ? 1 : 0;
    if (uses_color && probe.grey != kNoGrey && readGreys(blocks, cell_ + whole, levels))
      addColor(interpolateCell(levels, place), probe.grey, lever, scale, sums);
  }

 private:
  static constexpr float kMostProbeVoxels = 1 << 18;

  template <typename Blocks>
  TSDF_HOST_DEVICE static bool readGreys(const Blocks& blocks, Int3 cell, float* greys) {
    for (int corner = 0; corner < 8; ++corner) {
      const Int3 at = cell + cornerOfCell(corner);
      const ColorVoxel* colors = blocks.colorsOf(packKey(blockOf(at)));
      if (colors == nullptr || colors[indexInBlock(at)].weight == 0) return false;
      const ColorVoxel& sum = colors[indexInBlock(at)];
      greys[corner] = static_cast<float>(uint64_t{sum.red} + sum.green + sum.blue) /
                      (3 * static_cast<float>(sum.weight));
    }
    return true;
  }

  TSDF_HOST_DEVICE static void addColor(CellValue grey, float probe_grey, Float3 lever, float scale,
                                        AlignmentSums& sums) {
    // Fainter slopes are noise or vignetting, which move with the camera.
    constexpr float kLeastSlope = 4;
    // A difference of this many levels counts like a distance of one voxel.
    constexpr float kLevelsPerVoxel = 24;
    const float slope = length(grey.gradient);
    if (slope < kLeastSlope) return;
    const float per_level = 1 / greater(slope, kLevelsPerVoxel);
    const float residual = (grey.level - probe_grey) * per_level;
    const Float3 direction = grey.gradient * per_level;
    sums.addEquation(cross(lever, direction), direction, residual,
                     scale / (1 + 0.25F * residual * residual));
  }

  bool is_in_reach_ = false;
  Int3 cell_{};
  Float3 sensor_{};
  Mat3<float> voxels_from_sensor_{};
  Float3 pivot_{};
  float per_radius_ = 0;
};

/// Moves the result's pose by what its sums ask for. Returns whether another step should follow.
TSDF_HOST_DEVICE inline bool takeStep(const AlignmentGrid& grid, const AlignmentTask& task,
                                      AlignmentResult& result) {
  // The damping keeps a direction that nothing holds near its guess.
  constexpr double kDamping = 2e-4;
  constexpr double kSettledVoxels = 0.02;
  constexpr int kLeastProbes = 12;
  constexpr int kMostSteps = 40;
  LinearSystem<6> system = result.sums.system();
  system.addToDiagonal(kDamping);
  if (result.sums.words[AlignmentSums::kObserved] < kLeastProbes || !system.solve()) return false;
  const double* step = system.right;
  const Double3 turn{-step[0], -step[1], -step[2]};
  const Double3 shift{-step[3], -step[4], -step[5]};
  Pose& pose = result.world_from_sensor;
  const Double3 pivot_m = pose * task.pivot_m + shift * grid.voxel_size_m;
  pose.rotation = smallRotation(turn * (grid.voxel_size_m / task.radius_m)) * pose.rotation;
  pose.translation_m = pivot_m - pose.rotation * task.pivot_m;
  result.last_step_squared = dot(turn, turn) + dot(shift, shift);
  return ++result.steps < kMostSteps && result.last_step_squared > kSettledVoxels * kSettledVoxels;
}

}  // namespace tsdf
