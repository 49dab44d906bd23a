#include "sensor/deskew.h"

#include <algorithm>
#include <unordered_map>

namespace tsdf {
namespace {

/// Points within this time share a pose, which is off by at most 1.5 mm at 100 km/h.
constexpr double kTickS = 1e-4;
constexpr double kLongestScanS = 2;

/// A sweep may outlast the usual time between scans by this factor, since both vary.
constexpr double kMostSweepsPerPeriod = 1.5;

/// A point's time is `value / per_second`, on the poses' clock or from the scan's own time.
struct Clock {
  double per_second = 1;
  bool absolute = false;
  /// Whether the values are shares of the time between scans.
  bool normalized = false;
};

/// The times of a scan's measured points, in the file's unit.
struct Sweep {
  double first = std::numeric_limits<double>::infinity();
  double last = -first;
  size_t points = 0;
};

Sweep sweepOf(const Cloud& cloud) {
  Sweep sweep;
  for (size_t i = 0; i < cloud.times.size(); ++i) {
    if (!std::isfinite(cloud.times[i]) || !(sumOfMagnitudes(cloud.points[i]) > 0)) continue;
    sweep = {std::min(sweep.first, cloud.times[i]), std::max(sweep.last, cloud.times[i]),
             sweep.points + 1};
  }
  return sweep;
}

/// Drivers write seconds, milli-, micro- or nanoseconds. Only one of them makes a sweep last from
/// 2 ms to 2 s.
Clock clockByUnit(const Sweep& sweep, const RawFrame& raw) {
  const double scan_time_s = raw.time_s.value_or(0);
  const double first = sweep.first;
  const double last = sweep.last;
  for (const double per_second : {1.0, 1e3, 1e6, 1e9}) {
    if (last - first > kLongestScanS * per_second) continue;
    // The times are absolute or offsets, whichever puts the sweep nearer to the scan's time.
    const double from_scan_s = std::fabs(first / per_second - scan_time_s);
    const double from_zero_s = std::fabs(first / per_second);
    if (std::min(from_scan_s, from_zero_s) <= kLongestScanS)
      return {per_second, from_scan_s < from_zero_s};
  }
  throw InputError(Message(raw.file, ": the points' times run from ", exactText(first), " to ",
                           exactText(last),
                           ", which is neither an offset nor near the scan's time, ",
                           exactText(scan_time_s), ". Leave out ", raw.motion.asked_by, "."));
}

/// Holds the sweep against the time between scans: a sensor ends one sweep before it starts the
/// next.
Clock clockOf(const Sweep& sweep, const RawFrame& raw) {
  const double period_s = raw.motion.period_s;
  const double length = sweep.last - sweep.first;
  if (sweep.points > 1 && length == 0) {
    throw InputError(Message(raw.file, ": every point has the time ", exactText(sweep.first),
                             ", so the motion during the sweep is unknown. Leave out ",
                             raw.motion.asked_by, "."));
  }
  if (sweep.points == 0) return {};
  const Clock clock = clockByUnit(sweep, raw);
  if (length / clock.per_second <= kMostSweepsPerPeriod * period_s) return clock;
  if (length > 0.9 && length < 1.001 && std::max(-sweep.first, sweep.last) < 1.001)
    return {.per_second = 1 / period_s, .normalized = true};
  throw InputError(Message(
      raw.file, ": the points' times run from ", exactText(sweep.first), " to ",
      exactText(sweep.last), ", a sweep of ", length / clock.per_second, " s, but the scans are ",
      period_s, " s apart. Store the times in seconds, or leave out ", raw.motion.asked_by, "."));
}

/// For poses with no times: the sensor moves steadily from each scan's pose to the next one's.
std::string deskewByNeighbors(RawFrame& raw, std::span<const float> phases) {
  Cloud& cloud = raw.cloud;
  const std::optional<Pose>& ahead = raw.motion.ahead;
  const std::optional<Pose>& behind = raw.motion.behind;
  const Pose motions[] = {behind.value_or(ahead.value_or(Pose{})),
                          ahead.value_or(behind.value_or(Pose{}))};
  const Quaternion turns[] = {quaternionOf(motions[0].rotation), quaternionOf(motions[1].rotation)};
  for (size_t i = 0; i < cloud.points.size(); ++i) {
    if (cloud.points[i] == Double3{}) continue;
    const size_t side = phases[i] < 0 ? 0 : 1;
    const Pose move{Quaternion{turns[side].w, turns[side].xyz * double{phases[i]}}.rotation(),
                    motions[side].translation_m * double{phases[i]}};
    cloud.points[i] = move * cloud.points[i];
    if (!cloud.normals.empty()) cloud.normals[i] = move.rotation.as<float>() * cloud.normals[i];
  }
  return raw.time_s ? "de-skewed by the motion between scans"
                    : "de-skewed, as if each sweep lasted until the next scan";
}

void requirePointTimes(const RawFrame& raw, const CloudOptions& reading) {
  if (raw.cloud.times.empty()) {
    throw InputError(Message(raw.file,
                             ": {deskew} needs a time for each point, in a field called time, t or "
                             "timestamp. Leave it out."));
  }
  if (reading.frame.value_or(CloudFrame::kSensor) != CloudFrame::kSensor)
    throw InputError(
        Message(raw.file, ": {deskew} needs points relative to the sensor. Leave it out."));
}

}  // namespace

std::vector<float> phasesOf(const RawFrame& raw, const CloudOptions& reading) {
  requirePointTimes(raw, reading);
  const Cloud& cloud = raw.cloud;
  const Sweep sweep = sweepOf(cloud);
  const double period_s = raw.motion.period_s;
  double zero = std::fabs(sweep.first) <= 1.5 * (sweep.last - sweep.first) ? 0 : sweep.first;
  double period = sweep.last - sweep.first;
  if ((raw.time_s && std::isfinite(period_s)) || !(period > 0)) {
    const Clock clock = clockOf(sweep, raw);
    zero = clock.absolute ? raw.time_s.value_or(0) * clock.per_second : 0;
    period = period_s * clock.per_second;
  }
  std::vector<float> phases(cloud.times.size());
  for (size_t i = 0; i < phases.size(); ++i)
    phases[i] = static_cast<float>((cloud.times[i] - zero) / period);
  return phases;
}

std::string deskew(RawFrame& raw, const CloudOptions& reading) {
  requirePointTimes(raw, reading);
  if (!raw.motion.pose_after || !raw.time_s) {
    if (!raw.is_alone) return deskewByNeighbors(raw, phasesOf(raw, reading));
    throw InputError(Message(raw.file,
                             ": {deskew} of a lone scan needs poses with times. Give the poses as "
                             "TUM lines, and name the scan by its time."));
  }
  Cloud& cloud = raw.cloud;
  const Clock clock = clockOf(sweepOf(cloud), raw);
  const Pose scan_from_world = raw.world_from_sensor.inverse();
  std::unordered_map<int64_t, std::optional<Pose>> scan_from_point;
  for (size_t i = 0; i < cloud.points.size(); ++i) {
    if (cloud.points[i] == Double3{}) continue;
    const double offset_s = cloud.times[i] / clock.per_second - (clock.absolute ? *raw.time_s : 0);
    std::optional<Pose> move;
    if (std::fabs(offset_s) <= 2 * kLongestScanS) {
      const int64_t tick = std::llround(offset_s / kTickS);
      const auto [known, is_new] = scan_from_point.try_emplace(tick);
      if (is_new) {
        if (const auto pose = raw.motion.pose_after(static_cast<double>(tick) * kTickS))
          known->second = scan_from_world * *pose;
      }
      move = known->second;
    }
    cloud.points[i] = move ? *move * cloud.points[i] : Double3{std::nan(""), 0, 0};
    if (move && !cloud.normals.empty())
      cloud.normals[i] = move->rotation.as<float>() * cloud.normals[i];
  }
  if (!clock.normalized) return "de-skewed";
  return concat("de-skewed, with the points' times as shares of the ", raw.motion.period_s,
                " s between scans");
}

}  // namespace tsdf
