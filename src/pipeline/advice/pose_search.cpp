#include "pipeline/advice/view_agreement.h"

#include <algorithm>

#include "base/parallel.h"
#include "sensor/trajectory.h"
#include "volume/frames/settings.h"

namespace tsdf {
namespace {

/// Another way to read a dataset's poses.
struct Reading {
  /// These two reverse what was done.
  bool swaps_quaternions = false;
  bool inverts = false;
  CameraAxes axes = CameraAxes::kOpenCv;
  /// The factor on the poses' unit.
  double scale = 1;
  Votes votes{};

  [[nodiscard]] int changesTo(const Dataset& dataset) const {
    return static_cast<int>(std::ranges::count(
        std::array{swaps_quaternions, inverts, axes != dataset.mounting.axes, scale != 1}, true));
  }
};

Pose withOtherQuaternionOrder(Pose pose, const DatasetOptions& given) {
  if (given.invert_poses) pose = pose.inverse();
  Quaternion rotation = withWFirst(quaternionOf(pose.rotation));
  // Three shifts of four numbers undo one.
  if (given.quaternion_order == QuaternionOrder::kWxyz) rotation = withWFirst(withWFirst(rotation));
  pose.rotation = rotation.rotation();
  return given.invert_poses ? pose.inverse() : pose;
}

ViewPairs::Placing placingOf(const Reading& reading, const Dataset& dataset) {
  const Mounting mounting{dataset.mounting.metres_per_unit * reading.scale,
                          dataset.mounting.extrinsic, reading.axes};
  return [reading, mounting, &dataset](const Pose& as_read) {
    Pose pose = dataset.mounting.asListed(as_read);
    if (reading.swaps_quaternions) pose = withOtherQuaternionOrder(pose, dataset.options);
    return mounting.worldFromSensor(reading.inverts ? pose.inverse() : pose);
  };
}

/// Sets the reading's votes, and its scale if another one than 1 fits clearly better.
void fitScale(const ViewPairs& pairs, const Dataset& dataset, Reading& reading) {
  const auto votes_at = [&](double scale, size_t stride = 1) {
    Reading scaled = reading;
    scaled.scale = scale;
    return pairs.vote(placingOf(scaled, dataset), stride);
  };
  const auto best_of = [&](double least, double step, int count, size_t stride) {
    std::pair<double, double> best{0, least};
    for (int i = 0; i < count; ++i) {
      const double scale = least * std::pow(step, i);
      best = std::max(best, {votes_at(scale, stride).fit, scale});
    }
    return best.second;
  };
  reading.votes = votes_at(1);
  const double baseline_m = pairs.baselineM(placingOf(reading, dataset));
  if (!(baseline_m > 0)) return;
  // The baselines tried run from a hundredth of the depth to twice the depth.
  double scale = best_of(0.01 * pairs.medianDepthM() / baseline_m, 1.08, 70, 7);
  if (votes_at(scale).fit < reading.votes.fit / 2) return;
  scale = best_of(scale / 1.1, 1.01, 20, 1);
  scale = best_of(scale / 1.01, 1.002, 11, 1);
  const Votes votes = votes_at(scale);
  // Along a bare wall all scales fit, and the smallest overlaps most. A true scale is a peak.
  const double rival = std::max(votes_at(scale / 2).fit, votes_at(scale * 2).fit);
  if (votes.fit < 1.15 * rival || votes.fit < 1.5 * reading.votes.fit) return;
  reading.scale = scale;
  reading.votes = votes;
}

bool isClearlyBetter(const Votes& votes, const Votes& as_read, bool shows_change) {
  if (votes.agreeing < 20 || votes.floatingShare() > (shows_change ? 0.2 : 0.02) ||
      3 * votes.agreeing < votes.overlapping)
    return false;
  // Images that never change fit a camera at rest too. If part of them fits as read, it is a round
  // thing on a turntable.
  if (!shows_change && 20 * as_read.agreeing > votes.agreeing) return false;
  const double margin = 0.03 * votes.points;
  return votes.agreeing > 1.5 * as_read.agreeing + margin ||
         (as_read.floating > as_read.agreeing && votes.agreeing > margin);
}

/// Returns the first of the usual values that `value` is within `share` of.
std::optional<double> usualNear(double value, double share, std::initializer_list<double> usual) {
  for (const double candidate : usual) {
    if (std::fabs(value / candidate - 1) < share) return candidate;
  }
  return std::nullopt;
}

/// Views cannot tell whether the depths or the poses have the wrong unit. The depths are blamed if
/// a usual depth scale fits, unless a usual unit of poses does too and leaves a likelier scene.
Message optionForScale(double scale, const Dataset& dataset, double median_m,
                       Message& alternative) {
  const double metres_per_unit = dataset.mounting.metres_per_unit * scale;
  const auto unit = usualNear(metres_per_unit, 0.015, {0.001, 0.01, 0.1, 1, 10, 100, 1000});
  Message for_poses = Setting{"pose-scale", toText(unit.value_or(metres_per_unit))};
  const auto units_per_m =
      usualNear(dataset.units_per_m * scale, 0.05, {1, 100, 256, 1000, 4000, 5000, 10000});
  const auto oddness = [](double depth_m) { return std::fabs(std::log(depth_m / 2)); };
  const double most_odd = unit ? oddness(median_m) : std::log(50);
  if (!units_per_m || *units_per_m == dataset.units_per_m || oddness(median_m / scale) > most_odd)
    return for_poses;
  alternative = Message(" If the depths are right as they are, use ", for_poses, " instead.");
  return Setting{"depth-scale", toText(*units_per_m)};
}

Cure describe(const Reading& reading, const ViewPairs& pairs, const Dataset& dataset) {
  const DatasetOptions& given = dataset.options;
  Cure cure{{}, {}, reading.votes};
  const auto add = [&](const Message& more) {
    cure.options = cure.options.empty() ? more : Message(cure.options, " and ", more);
  };
  if (reading.swaps_quaternions)
    add(Setting{"quaternion-order",
                given.quaternion_order == QuaternionOrder::kXyzw ? "wxyz" : "xyzw"});
  if (reading.inverts)
    add(given.invert_poses ? Message("no {invert-poses}") : Message("{invert-poses}"));
  if (reading.axes != dataset.mounting.axes)
    add(Setting{"camera-axes", std::string(nameOf(reading.axes))});
  if (reading.scale != 1)
    add(optionForScale(reading.scale, dataset, pairs.medianDepthM(), cure.alternative));
  return cure;
}

}  // namespace

std::optional<Cure> findCure(const ViewPairs& pairs, const Dataset& dataset, const Votes& as_read) {
  std::vector<Reading> readings;
  for (const bool swaps : {false, true}) {
    if (swaps && !dataset.has_quaternions) break;
    for (const bool inverts : {false, true}) {
      for (size_t axes = 0; axes < namesOf(CameraAxes{}).size(); ++axes)
        readings.push_back({swaps, inverts, static_cast<CameraAxes>(axes)});
    }
  }
  parallelFor(readings.size(), [&](size_t i) { fitScale(pairs, dataset, readings[i]); });
  std::erase_if(readings, [&](const Reading& reading) {
    return !isClearlyBetter(reading.votes, as_read, pairs.showsChange());
  });
  if (readings.empty()) return std::nullopt;
  // Each further change must pay for itself, and a tie goes to the more usual axes.
  const auto merit = [&](const Reading& reading) {
    return reading.votes.fit / std::pow(1.2, reading.changesTo(dataset));
  };
  const double best = merit(std::ranges::max(readings, {}, merit));
  const auto is_near_best = [&](const Reading& reading) { return merit(reading) >= 0.97 * best; };
  return describe(*std::ranges::find_if(readings, is_near_best), pairs, dataset);
}

}  // namespace tsdf
