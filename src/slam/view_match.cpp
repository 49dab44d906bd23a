#include "slam/view_match.h"

namespace tsdf {
namespace {

struct Tally {
  double agreeing = 0;
  double floating = 0;
  /// The count, sums and sums of products of the two greys.
  double greys = 0;
  Double3 sums{};
  Double3 products{};

  Double3 pending{};

  /// Neighbours count as one, since single pixels of a fine pattern differ even at the right pose.
  void addGreys(double own, double other) {
    constexpr double kGroup = 4;
    pending = pending + Double3{own, other, 1};
    if (pending.z < kGroup) return;
    own = pending.x / kGroup;
    other = pending.y / kGroup;
    pending = {};
    ++greys;
    sums = sums + Double3{own, other, 0};
    products = products + Double3{own * own, other * other, own * other};
  }

  [[nodiscard]] double correlation() const {
    constexpr double kLeastVariance = 12 * 12;
    const Double3 mean = sums / std::max(greys, 1.0);
    const Double3 moments = products / std::max(greys, 1.0) -
                            Double3{mean.x * mean.x, mean.y * mean.y, mean.x * mean.y};
    if (greys < 15 || std::max(moments.x, moments.y) < kLeastVariance) return 1;
    return moments.z / std::sqrt(std::max(moments.x * moments.y, 1.0));
  }
};

void lookInto(const PosedDownsampledFrame& from, const PosedDownsampledFrame& into, Tally& tally) {
  constexpr double kTolerance = 0.05;

  const Pose into_from_from = into.world_from_sensor.inverse() * from.world_from_sensor;
  std::vector<Probe> probes;
  from.downsampled->addProbes(300, probes);
  for (const Probe& probe : probes) {
    const Double3 point_m = into_from_from * probe.point_m.as<double>();
    const auto [depth_m, grey] = into.downsampled->readingToward(point_m);
    if (point_m.z < (1 - 2 * kTolerance) * depth_m && depth_m > 0) ++tally.floating;
    if (!(std::fabs(point_m.z - depth_m) < kTolerance * depth_m)) continue;
    ++tally.agreeing;
    if (probe.grey != kNoGrey && grey != kNoGrey) tally.addGreys(probe.grey, grey);
  }
}

}  // namespace

Outline outlineOf(const DownsampledFrame& downsampled) {
  std::vector<Probe> probes;
  downsampled.addProbes(500, probes);
  Outline sums_m{};
  Outline counts{};
  for (const Probe& probe : probes) {
    const Float3 point_m = probe.point_m;
    size_t part = 0;
    if (downsampled.isScan()) {
      const float across = point_m.x / (std::fabs(point_m.x) + std::fabs(point_m.y) + 1e-20F);
      part = static_cast<size_t>(11.9F * (1 + across)) + (point_m.y < 0 ? 24 : 0);
    } else {
      const DepthFrame image = downsampled.image({});
      const int pixel = std::max(pixelToward(point_m.as<double>(), image), 0);
      part = pixel / image.width * 6 / image.height * 8 + pixel % image.width * 8 / image.width;
    }
    sums_m[part] += length(point_m);
    ++counts[part];
  }
  for (size_t part = 0; part < counts.size(); ++part) sums_m[part] /= std::max(counts[part], 1.0);
  return sums_m;
}

ViewMatch matchViews(const PosedDownsampledFrame& a, const PosedDownsampledFrame& b) {
  if (a.downsampled->isScan()) return {};
  Tally tally;
  lookInto(a, b, tally);
  lookInto(b, a, tally);
  return {tally.floating / std::max(tally.floating + tally.agreeing, 20.0), tally.correlation()};
}

double unlikenessOf(const Outline& a, const Outline& b) {
  double sum = 0;
  for (size_t part = 0; part < a.size(); ++part)
    sum += std::fabs(a[part] - b[part]) / (a[part] + b[part] + 1e-20);
  return sum;
}

}  // namespace tsdf
