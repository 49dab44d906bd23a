#include "sensor/trajectory.h"

#include <algorithm>
#include <map>

#include "tsdf/errors.h"

namespace tsdf {
namespace {

/// Times written with few decimals still name the same moment.
constexpr double kSameTimeS = 6e-4;

const ListedPose kLostPose{{}, false, {}};

}  // namespace

Timeline::Timeline(const PoseList& trajectory, double max_gap_s) : max_gap_s_(max_gap_s) {
  std::multimap<double, Pose> by_time;
  for (const ListedPose& listed : trajectory.poses) {
    if (listed.valid && listed.time_s) by_time.emplace(*listed.time_s, listed.pose);
  }
  poses_.assign(by_time.begin(), by_time.end());
}

Timeline::Answer Timeline::at(double time_s) const {
  const auto after =
      std::ranges::lower_bound(poses_, time_s, {}, [](const auto& e) { return e.first; });
  constexpr double kNever = std::numeric_limits<double>::infinity();
  const double until_s = after != poses_.end() ? after->first - time_s : kNever;
  const double since_s = after != poses_.begin() ? time_s - std::prev(after)->first : kNever;
  if (std::min(until_s, since_s) <= kSameTimeS) {
    return {(until_s <= since_s ? after : std::prev(after))->second, {}};
  }
  if (until_s == kNever || since_s == kNever) {
    return {{},
            Message("its time is ", std::min(until_s, since_s), " s ",
                    std::string(since_s == kNever ? "before the first" : "after the last"),
                    " pose (see {time-offset})")};
  }
  if (since_s + until_s > max_gap_s_) {
    return {{},
            Message("it falls in a gap of ", since_s + until_s,
                    " s between poses (see {max-time-gap})")};
  }
  return {interpolate(std::prev(after)->second, after->second, since_s / (since_s + until_s)), {}};
}

bool Timeline::hasPoseBetween(double time_s, double other_s) const {
  const auto next = std::ranges::upper_bound(poses_, std::min(time_s, other_s) + kSameTimeS, {},
                                             [](const auto& e) { return e.first; });
  return next != poses_.end() && next->first < std::max(time_s, other_s) - kSameTimeS;
}

ListedPose poseFromQuaternion(Double3 position_m, const Quaternion& rotation,
                              const std::string& where) {
  if (!std::isfinite(sumOfMagnitudes(position_m) + rotation.norm())) return kLostPose;
  if (std::fabs(rotation.norm() - 1) > 0.05) {
    throw InputError(
        concat(where, ": the quaternion's length is ", rotation.norm(),
               ", and a rotation's is 1. Check the order of the columns, or remove the line."));
  }
  return {{rotation.rotation(), position_m}, true, {}};
}

ListedPose poseFromMatrix(std::span<const double> numbers, const std::string& where) {
  if (numbers.size() != 12 && numbers.size() != 16) {
    throw InputError(concat(where, ": there are ", countText(numbers.size(), "number"),
                            ", and a pose is a 4x4 matrix (16) or its first three rows (12). "
                            "Correct it, or copy the file again if it is cut off."));
  }
  const Pose pose = Pose::fromRows(numbers);
  if (!pose.isFinite()) return kLostPose;
  if (numbers.size() == 16 && !(sumOfMagnitudes(Double3{numbers[12], numbers[13], numbers[14]}) +
                                    std::fabs(numbers[15] - 1) <
                                1e-4)) {
    throw InputError(concat(where, ": the matrix ends in ", numbers[12], " ", numbers[13], " ",
                            numbers[14], " ", numbers[15],
                            ", not 0 0 0 1. If it is written by columns, transpose it."));
  }
  requireRigid(pose, where);
  return {pose, true, {}};
}

}  // namespace tsdf
