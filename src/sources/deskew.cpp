#include "sources/frame_loader.h"

#include <algorithm>
#include <unordered_map>

#include "datasets/trajectory.h"

namespace tsdf {
namespace {

/// Points within this time share a pose, which is off by at most 1.5 mm at 100 km/h.
constexpr double kTickS = 1e-4;
constexpr double kLongestScanS = 2;

/// A point's time is `value / per_second`, on the poses' clock or from the scan's own time.
struct Clock {
  double per_second = 1;
  bool absolute = false;
};

/// Drivers write seconds, milli-, micro- or nanoseconds. Only one of them makes a sweep last from
/// 2 ms to 2 s.
Clock clockOf(const Cloud& cloud, double scan_time_s, const Path& file) {
  double first = std::numeric_limits<double>::infinity();
  double last = -first;
  for (size_t i = 0; i < cloud.times.size(); ++i) {
    if (!std::isfinite(cloud.times[i]) || !(sumOfMagnitudes(cloud.points[i]) > 0)) continue;
    first = std::min(first, cloud.times[i]);
    last = std::max(last, cloud.times[i]);
  }
  for (const double per_second : {1.0, 1e3, 1e6, 1e9}) {
    if (last - first > kLongestScanS * per_second) continue;
    // The times are absolute or offsets, whichever puts the sweep nearer to the scan's time.
    const double from_scan_s = std::fabs(first / per_second - scan_time_s);
    const double from_zero_s = std::fabs(first / per_second);
    if (std::min(from_scan_s, from_zero_s) <= kLongestScanS)
      return {per_second, from_scan_s < from_zero_s};
  }
  throw InputError(Message(file, ": the points' times run from ", exactText(first), " to ",
                           exactText(last),
                           ", which is neither an offset nor near the scan's time, ",
                           exactText(scan_time_s), ". Leave out {deskew}."));
}

}  // namespace

void deskew(Cloud& cloud, const FrameJob& job) {
  const Dataset& dataset = *job.dataset;
  const FrameSource& source = *job.source;
  if (cloud.times.empty()) {
    throw InputError(Message(source.file,
                             ": {deskew} needs a time for each point, in a field called time, t or "
                             "timestamp. Leave it out."));
  }
  if (!dataset.timeline || !source.time_s ||
      dataset.scans.value_or(CloudOptions{}).frame.value_or(CloudFrame::kSensor) !=
          CloudFrame::kSensor) {
    throw InputError(
        Message(dataset.path,
                ": {deskew} needs points relative to the sensor, and poses with times. Give the "
                "poses as TUM lines, or add times.txt."));
  }
  const Clock clock = clockOf(cloud, *source.time_s, source.file);
  const Pose scan_from_world = source.world_from_sensor.inverse();
  std::unordered_map<int64_t, std::optional<Pose>> scan_from_point;
  for (size_t i = 0; i < cloud.points.size(); ++i) {
    if (cloud.points[i] == Double3{}) continue;
    const double offset_s =
        cloud.times[i] / clock.per_second - (clock.absolute ? *source.time_s : 0);
    std::optional<Pose> move;
    if (std::fabs(offset_s) <= 2 * kLongestScanS) {
      const int64_t tick = std::llround(offset_s / kTickS);
      const auto [known, is_new] = scan_from_point.try_emplace(tick);
      if (is_new) {
        const double time_s =
            *source.time_s + dataset.time_offset_s + static_cast<double>(tick) * kTickS;
        if (const auto pose = dataset.timeline->at(time_s).pose)
          known->second = scan_from_world * *pose * dataset.body_from_sensor;
      }
      move = known->second;
    }
    cloud.points[i] = move ? *move * cloud.points[i] : Double3{std::nan(""), 0, 0};
    if (move && !cloud.normals.empty())
      cloud.normals[i] = move->rotation.as<float>() * cloud.normals[i];
  }
}

}  // namespace tsdf
