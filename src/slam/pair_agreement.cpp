// Judges a pose by what two frames say of each other's points.

#include "slam/pair_alignment.h"
#include "volume/frames/eigen_decomposition.h"

namespace tsdf {
namespace {

/// The correlation of two photos' greys.
class Likeness {
 public:
  void add(double own, double other) {
    sums_ = sums_ + Double3{own, other, 1};
    products_ = products_ + Double3{own * own, other * other, own * other};
  }

  [[nodiscard]] double correlation() const {
    // Fainter differences may be vignetting, which moves with the camera.
    constexpr double kLeastVariance = 15 * 15;
    const Double3 mean = sums_ / std::max(sums_.z, 1.0);
    const Double3 moments = products_ / std::max(sums_.z, 1.0) -
                            Double3{mean.x * mean.x, mean.y * mean.y, mean.x * mean.y};
    if (sums_.z < 40 || std::max(moments.x, moments.y) < kLeastVariance) return 1;
    return moments.z / std::sqrt(std::max(moments.x * moments.y, 1.0));
  }

 private:
  Double3 sums_{};
  Double3 products_{};
};

/// One frame's points, as the other sees them.
struct Tally {
  double points = 0;
  double agreeing = 0;
  double floating = 0;
  /// The sums of the normals' outer products, over the points in reach and over the agreeing ones.
  Mat3<double> facing{};
  Mat3<double> agreeing_facing{};

  [[nodiscard]] double overlap() const { return agreeing / std::max(points, 1.0); }

  /// The ground agrees at any pose, so each way that surfaces face is judged apart.
  [[nodiscard]] double worstUnmetShare() const {
    const auto& [x, y, z] = facing;
    const auto [values, vectors] =
        decomposeSymmetric({{x.x, 0, 0}, {y.x, y.y, 0}, {z.x, z.y, z.z}});
    double worst = 0;
    for (size_t k = 0; k < 3; ++k) {
      const Double3 way{vectors[k][0], vectors[k][1], vectors[k][2]};
      // A way that only a few points face says little.
      worst = std::max(worst, (values[k] - dot(way, agreeing_facing * way)) / (values[k] + 4));
    }
    return worst;
  }
};

void addOuterProduct(Double3 a, Mat3<double>& sum) {
  sum = {sum.x + a * a.x, sum.y + a * a.y, sum.z + a * a.z};
}

Tally lookInto(const SlamFrame& from, const SlamFrame& into, const Pose& into_from_from,
               double depth_m, size_t samples, Likeness& likeness) {
  const SensorConstants& sensor = from.sensor();
  const Mat3<float> rotation = into_from_from.rotation.as<float>();
  const auto typical_m = static_cast<float>(depth_m);
  Tally tally;
  from.forSamples(samples * (from.isScan() ? 2 : 1), 0, [&](const OrientedPoint& point) {
    ++tally.points;
    const Float3 place_m = rotation * point.position_m + into_from_from.translation_m.as<float>();
    const Float3 normal = rotation * point.normal();
    const float range_m2 = greater(dot(place_m, place_m), dot(point.position_m, point.position_m));
    // A scanner sees no surface from behind, and little of what is far.
    if (from.isScan() && (dot(normal, place_m) > 0 || range_m2 > 9 * typical_m * typical_m)) return;
    if (from.isScan()) addOuterProduct(normal.as<double>(), tally.facing);
    const OrientedPoint* partner = into.partnerOf(place_m);
    if (partner == nullptr) return;
    const Float3 off_m = place_m - partner->position_m;
    const float tolerance_m =
        sensor.tolerance_floor * typical_m + sensor.tolerance_growth * range_m2 / typical_m;
    if (from.isScan()) {
      if (std::fabs(dot(off_m, normal)) > tolerance_m) return;
      ++tally.agreeing;
      addOuterProduct(normal.as<double>(), tally.agreeing_facing);
    } else if (lesser(std::fabs(off_m.z), 2 * std::fabs(dot(off_m, normal)) +
                                              0.3F * std::fabs(off_m.z)) < tolerance_m) {
      ++tally.agreeing;
      if (point.grey_or_phase != 0 && partner->grey_or_phase != 0)
        likeness.add(point.grey_or_phase, partner->grey_or_phase);
    } else if (off_m.z < -2 * tolerance_m && partner->hasNormal()) {
      ++tally.floating;
    }
  });
  return tally;
}

}  // namespace

Agreement FramePair::agreementAt(const Pose& target_from_source, size_t samples) const {
  Likeness likeness;
  const Tally there = lookInto(source, target, target_from_source, depthM(), samples, likeness);
  const Tally back =
      lookInto(target, source, target_from_source.inverse(), depthM(), samples, likeness);
  const double overlap = 0.5 * (there.overlap() + back.overlap());
  if (source.isScan()) return {overlap, 0.5 * (there.worstUnmetShare() + back.worstUnmetShare())};
  const double floating = there.floating + back.floating;
  return {overlap, floating / std::max(floating + there.agreeing + back.agreeing, 1.0),
          likeness.correlation()};
}

}  // namespace tsdf
