#include "slam/slam_frame.h"

#include "slam/contours.h"

namespace tsdf {
namespace {

/// The sides of a scan's hashed cells, in those that its points stand for. The coarse ones reach
/// across the gaps between rings, and to a frame that starts far off.
constexpr std::array kCellSizes{1.0, 4.0};

size_t slotOf(Int3 cell, size_t level, size_t slots) {
  const uint32_t mixed = static_cast<uint32_t>(cell.x) * 0x9E3779B1U +
                         static_cast<uint32_t>(cell.y) * 0x85EBCA77U +
                         static_cast<uint32_t>(cell.z) * 0xC2B2AE3DU;
  return (uint64_t{mixed + static_cast<uint32_t>(level) * 0x27D4EB2FU} * slots) >> 32;
}

float cellsPerM(const FrameSummary& scan, size_t level) {
  return static_cast<float>(1 / (scan.depth_m * kSlam.scan_cell * kCellSizes[level]));
}

/// Each cell gets the point that is nearest to its middle.
std::vector<uint16_t> cellsOf(const SlamFrame& scan) {
  std::vector<uint16_t> cells(8 * scan.points.size());
  std::vector<float> off_centre(cells.size(), 1);
  for (size_t level = 0; level < kCellSizes.size(); ++level) {
    const float per_m = cellsPerM(scan, level);
    for (size_t i = 0; i < scan.points.size(); ++i) {
      const Float3 place = scan.points[i].position_m * per_m;
      const Float3 off = place - floorToInt(place).as<float>() - Float3{0.5F, 0.5F, 0.5F};
      const size_t slot = slotOf(floorToInt(place), level, cells.size());
      if (dot(off, off) >= off_centre[slot]) continue;
      off_centre[slot] = dot(off, off);
      cells[slot] = static_cast<uint16_t>(i);
    }
  }
  return cells;
}

/// A scale on which each step is about 4% of the value. A float's bits are nearly its logarithm.
uint8_t logarithmOf(double value) {
  return static_cast<uint8_t>(bitsOf(static_cast<float>(value)) >> 19);
}

Outline outlineOf(const SlamFrame& frame) {
  std::array<double, std::tuple_size_v<Outline>> sums{};
  auto counts = sums;
  const double share = frame.forSamples(2000, 0, [&](const OrientedPoint& point) {
    const Double3 place = point.position_m.as<double>() / frame.depth_m;
    if (frame.isScan()) {
      // Neither the range nor the height changes as a vehicle turns.
      const auto ring = static_cast<size_t>(std::min(4 * length(place), 11.0));
      ++sums[4 * ring + static_cast<size_t>(std::clamp(8 * place.z + 1.6, 0.0, 3.0))];
      return;
    }
    const ptrdiff_t pixel = &point - frame.points.data();
    const ptrdiff_t part =
        pixel / frame.width * 6 / frame.height * 8 + pixel % frame.width * 8 / frame.width;
    sums[part] += point.position_m.z;
    ++counts[part];
  });
  Outline outline{};
  for (size_t i = 0; i < outline.size(); ++i) {
    const double samples = share * static_cast<double>(frame.points.size());
    outline[i] = frame.isScan() ? static_cast<uint8_t>(120 * std::sqrt(sums[i] / samples))
                                : logarithmOf(counts[i] > 0 ? sums[i] / counts[i] : frame.depth_m);
  }
  return outline;
}

}  // namespace

int SlamFrame::nearestTo(Float3 place_m) const {
  for (size_t level = 0; level < kCellSizes.size(); ++level) {
    const float per_m = cellsPerM(*this, level);
    if (!(maxMagnitude(place_m) * per_m < 1e6F)) return -1;
    const Int3 first = floorToInt(place_m * per_m - Float3{0.5F, 0.5F, 0.5F});
    float least_m2 = 1.5F / (per_m * per_m);
    int nearest = -1;
    for (int corner = 0; corner < 8; ++corner) {
      const Int3 cell = first + cornerOfCell(corner);
      const int index = cells[slotOf(cell, level, cells.size())];
      const Float3 off_m = points[index].position_m - place_m;
      nearest = dot(off_m, off_m) < least_m2 ? index : nearest;
      least_m2 = lesser(least_m2, dot(off_m, off_m));
    }
    if (nearest >= 0) return nearest;
  }
  return -1;
}

size_t SlamFrame::bytes() const {
  return sizeof(SlamFrame) + std::span(points).size_bytes() + std::span(contours).size_bytes() +
         std::span(features).size_bytes() + std::span(cells).size_bytes();
}

void SlamFrame::finish() {
  double count = 0;
  Double3 sum_m{};
  double squares_m2 = 0;
  const double share = forSamples(2000, 0, [&](const OrientedPoint& point) {
    const Double3 position_m = point.position_m.as<double>();
    ++count;
    sum_m = sum_m + position_m;
    squares_m2 += dot(position_m, position_m);
  });
  if (count < share * static_cast<double>(kSlam.least_points)) {
    *this = {};
    return;
  }
  centre_m = sum_m / count;
  radius_m = std::max(std::sqrt(std::max(squares_m2 / count - dot(centre_m, centre_m), 0.0)),
                      0.02 * depth_m);
  has_features = features.size() >= kSlam.least_inliers;
  outline = outlineOf(*this);
  if (isScan()) cells = cellsOf(*this);
  if (!isScan()) contours = contoursOf(*this);
}

SlamFrame SlamFrame::deskewed(const Pose& motion) const {
  SlamFrame moved = *this;
  if (!isSweep()) return moved;
  std::array<Pose, 256> middle_from_then;
  for (size_t phase = 0; phase < middle_from_then.size(); ++phase) {
    middle_from_then[phase] =
        scaledMotion(motion, (last_phase - first_phase) * (static_cast<double>(phase) / 255 - 0.5));
  }
  for (OrientedPoint& point : moved.points) {
    const Pose& pose = middle_from_then[point.grey_or_phase];
    point.position_m = (pose * point.position_m.as<double>()).as<float>();
    point.setNormal(pose.rotation.as<float>() * point.normal());
  }
  moved.finish();
  return moved;
}

SlamFrame SlamFrame::scaled(double scale) const {
  SlamFrame result = *this;
  const auto factor = static_cast<float>(scale);
  for (OrientedPoint& point : result.points) point.position_m = point.position_m * factor;
  for (Feature& feature : result.features) feature.position_m = feature.position_m * factor;
  result.depth_m *= scale;
  result.finish();
  return result;
}

SlamFrame SlamFrame::withoutPhoto() const {
  SlamFrame result = *this;
  result.features = {};
  result.has_features = false;
  for (OrientedPoint& point : result.points) point.grey_or_phase = 0;
  return result;
}

SlamFrame SlamFrame::cropped(const Region& region, const Pose& world_from_sensor) const {
  const auto is_outside = [&](const auto& point) {
    const Double3 place_m = world_from_sensor * point.position_m.template as<double>();
    return std::ranges::any_of(std::array{0, 1, 2}, [&](int axis) {
      return place_m[axis] < region.min_m[axis] || place_m[axis] > region.max_m[axis];
    });
  };
  SlamFrame result = *this;
  std::erase_if(result.features, is_outside);
  if (isScan()) std::erase_if(result.points, is_outside);
  std::ranges::replace_if(result.points, is_outside, OrientedPoint{});
  result.finish();
  return result;
}

}  // namespace tsdf
