#include "slam/pair_alignment.h"

#include "base/array.h"
#include "slam/normal_equations.h"
#include "volume/cpu/wide_vectors.h"
#include "volume/frames/eigen_decomposition.h"

namespace tsdf {
namespace {

using Column = NormalEquations::Column;
constexpr size_t kBatch = NormalEquations::kBatch;

/// A batch of vectors, laid out for SIMD.
template <size_t kCount = kBatch>
struct Vectors {
  std::array<float, kCount> x{};
  std::array<float, kCount> y{};
  std::array<float, kCount> z{};

  Float3 operator[](size_t i) const { return {x[i], y[i], z[i]}; }
  void set(size_t i, Float3 value) {
    x[i] = value.x;
    y[i] = value.y;
    z[i] = value.z;
  }
};

EigenDecomposition<6> decompose(const Matrix6& symmetric) {
  double copy[6][6];
  for (size_t i = 0; i < 6; ++i) std::ranges::copy(symmetric[i], copy[i]);
  return decomposeSymmetric(copy);
}

/// Takes a twist in the target's frame to one about the source's centre, with turns as lengths.
Matrix6 centredFromTarget(const FrameSummary& source, const Pose& target_from_source) {
  return Matrix6::diagonal(source.radius_m, 1) *
         adjointOf({.translation_m = -(target_from_source * source.centre_m)});
}

/// Fades out the directions that are held by less than twice `floor`, besides what `noise` seems
/// to.
Quadratic withoutWeakDirections(const Quadratic& cost, double floor, double noise) {
  const double firm = 2 * floor + noise;
  if ((cost.information + Matrix6::diagonal(-firm, -firm)).inverse()) return cost;
  const auto [values, vectors] = decompose(cost.information);
  Quadratic kept;
  for (size_t k = 0; k < 6; ++k) {
    const double share = std::clamp((values[k] - noise) / (floor + 1e-300) - 1, 0.0, 1.0);
    const Twist way{vectors[k]};
    for (size_t i = 0; i < 6; ++i)
      kept.information[i] = kept.information[i] + way * (way[i] * values[k] * share);
    kept.pull = kept.pull + way * (dot(way, cost.pull) * share);
  }
  return kept;
}

/// A frame's contour points, laid out for SIMD.
class ContourSearch {
 public:
  explicit ContourSearch(const SlamFrame& frame)
      : points_(frame.contours.data(), std::min(frame.contours.size(), kMost)),
        fy_(frame.fx_fy_cx_cy[1]) {
    float last_row = std::numeric_limits<float>::lowest();
    for (size_t k = 0; k < points_.size(); ++k) {
      const Float3 place_m = points_[k].position_m;
      rows_[k] = last_row = greater(last_row, fy_ * place_m.y / place_m.z);
      places_m_.set(k, place_m);
      normals_.set(k, points_[k].normal());
    }
  }

  /// The nearest point in reach that faces alike, or null.
  [[nodiscard]] const OrientedPoint* nearestTo(Float3 place_m, Float3 normal, float reach_m) const {
    // The points are in the order of the image's rows, so only some need be looked at.
    const float row = fy_ * place_m.y / place_m.z;
    const float rows_in_reach = std::fabs(fy_ / place_m.z) * reach_m;
    const auto count_above = [&](float limit) {
      int count = 0;
      for (size_t k = 0; k < points_.size(); ++k) count += rows_[k] < limit ? 1 : 0;
      return count;
    };
    const int first = count_above(row - rows_in_reach);
    const int end = count_above(row + rows_in_reach);
    // A square's bits are in the order of its value, and the least of integers vectorises.
    const uint32_t beyond = bitsOf(reach_m * reach_m);
    uint32_t least = beyond;
    std::array<uint32_t, kMost> squares;
    for (int block = first / kLanes * kLanes; block < end; block += kLanes) {
      for (int lane = 0; lane < kLanes; ++lane) {
        const int k = block + lane;
        const Float3 off_m = places_m_[k] - place_m;
        const bool counts = allOf(k >= first, k < end, dot(normal, normals_[k]) >= 0.85F);
        squares[k] = counts ? bitsOf(dot(off_m, off_m)) : beyond;
        least = lesser(least, squares[k]);
      }
    }
    if (least == beyond) return nullptr;
    return &points_[std::find(&squares[first], squares.data() + end, least) - squares.data()];
  }

 private:
  /// The search goes by whole blocks of so many points.
  static constexpr int kLanes = 32;
  static constexpr size_t kMost = roundUp(kSlam.contour_points, kLanes);

  std::span<const OrientedPoint> points_;
  float fy_;
  std::array<float, kMost> rows_{};
  Vectors<kMost> places_m_;
  Vectors<kMost> normals_;
};

/// The residuals of a pair at one pose.
class Residuals {
 public:
  Residuals(const FramePair& pair, const Pose& target_from_source, double width)
      : pair_(pair),
        rotation_(target_from_source.rotation.as<float>()),
        eye_m_(target_from_source.translation_m.as<float>()),
        centre_m_((target_from_source * pair.source.centre_m).as<float>()),
        per_radius_(static_cast<float>(1 / pair.source.radius_m)),
        width_m2_(static_cast<float>(width * width * pair.depthM() * pair.depthM())),
        floor_m_(pair.source.sensor().noise_floor * static_cast<float>(pair.depthM())),
        growth_per_m_(pair.source.sensor().noise_growth / static_cast<float>(pair.depthM())) {}

  /// The sums over the surface's points.
  struct Surface {
    NormalEquations equations;
    /// What makes the equations count as those of independent points.
    double worth = 0;
    /// The mean square by which the two frames' normals differ.
    double normal_noise = 0;
    double closeness = 0;
    double tightness = 0;
    size_t partners = 0;
    double residual_m = 0;
  };

  [[nodiscard]] Surface ofSurface(const IcpLevel& level) const {
    Surface sums;
    SampleBatch batch;
    size_t count = 0;
    const double share =
        pair_.source.forSamples(level.samples, level.seed, [&](const OrientedPoint& point) {
          if (level.is_for_background && point.position_m.z < pair_.source.depth_m) return;
          batch.places_m.set(count % kBatch, point.position_m);
          batch.normals.set(count % kBatch, point.scaled_normal.as<float>());
          if (++count % kBatch == 0) addSamples(batch, kBatch, sums);
        });
    if (count % kBatch > 0) addSamples(batch, count % kBatch, sums);
    sums.worth =
        kSlam.independent_points / (share * static_cast<double>(pair_.source.points.size()));
    sums.normal_noise /= sums.equations.weight() + 1e-300;
    sums.residual_m = std::sqrt(sums.residual_m / (sums.closeness + 1e-300));
    if (!level.is_for_background) addContours(sums);
    sums.tightness = sums.closeness / static_cast<double>(std::max<size_t>(sums.partners, 1));
    sums.closeness /= static_cast<double>(std::max<size_t>(count, 1));
    return sums;
  }

  struct Features {
    NormalEquations equations;
    double worth = 0;
    size_t inliers = 0;
  };

  /// A feature is sure across the target's ray, and as unsure as the depth along it.
  [[nodiscard]] Features ofFeatures(std::span<const Match> matches) const {
    Features sums;
    NormalEquations::Batch rows;
    size_t count = 0;
    const auto add = [&](Float3 place_m, Float3 way, float residual_m, float weight) {
      setRow(rows, count % kBatch, place_m, way, residual_m, weight);
      if (++count % kBatch == 0) sums.equations.add(rows);
    };
    for (const Match& match : matches) {
      prefetchLine(&pair_.source.features[match.source].position_m);
      prefetchLine(&pair_.target.features[match.target].position_m);
    }
    for (const Match& match : matches) {
      const Feature& from = pair_.source.features[match.source];
      const Feature& to = pair_.target.features[match.target];
      const Float3 place_m = rotation_ * from.position_m + eye_m_;
      const Float3 along = normalized(to.position_m);
      const Float3 right = normalized(Float3{along.z, 0, -along.x});
      const Float3 down = cross(along, right);
      const Float3 off_m = place_m - to.position_m;
      const Float3 parallax = cross(along, normalized(place_m - eye_m_));
      const float depth_m2 = 4 * noiseM2(from.position_m, to.position_m);
      const float blur_m =
          0.5F * (from.pixel_rad * from.position_m.z + to.pixel_rad * to.position_m.z);
      const float across_m2 =
          blur_m * blur_m + depth_m2 * (0.02F + dot(parallax, parallax)) + width_m2_;
      const float per_along = 1 / (depth_m2 + width_m2_);
      const float per_across = 1 / across_m2;
      const Float3 off{dot(off_m, right), dot(off_m, down), dot(off_m, along)};
      const float misfit = (off.x * off.x + off.y * off.y) * per_across + off.z * off.z * per_along;
      const float near = 1 / (1 + 0.25F * misfit);
      sums.inliers += misfit < 6 ? 1 : 0;
      // The depth's distortion shifts all features of a place alike, so they count no more than it.
      const float across_weight = near * near / (across_m2 + 0.25F * depth_m2);
      add(place_m, right, off.x, across_weight);
      add(place_m, down, off.y, across_weight);
      add(place_m, along, off.z, near * near * per_along);
    }
    while (count % kBatch > 0) add({}, {}, 0, 0);
    const auto inliers = static_cast<double>(sums.inliers);
    if (sums.inliers < kSlam.least_inliers ||
        inliers < kSlam.least_inlier_share * static_cast<double>(matches.size()))
      return {};
    sums.worth = std::min(kSlam.independent_features / inliers, 1.0);
    return sums;
  }

  [[nodiscard]] std::pair<Surface, Features> sums(const IcpLevel& level,
                                                  std::span<const Match> matches) const {
    return withWideVectors([&] { return std::pair(ofSurface(level), ofFeatures(matches)); });
  }

 private:
  /// Some of the source's points, in its own frame.
  struct SampleBatch {
    Vectors<> places_m;
    Vectors<> normals;
  };

  [[nodiscard]] float noiseM2(Float3 in_source_m, Float3 in_target_m) const {
    const float noise_m = floor_m_ + growth_per_m_ * greater(dot(in_source_m, in_source_m),
                                                             dot(in_target_m, in_target_m));
    return noise_m * noise_m;
  }

  void setRow(NormalEquations::Batch& rows, size_t row, Float3 place_m, Float3 way,
              float residual_m, float weight) const {
    rows.set(row, cross((place_m - centre_m_) * per_radius_, way), way, dot(way, place_m - eye_m_),
             residual_m, weight);
  }

  /// A batch of the source's contour points each meet the nearest of the target's that faces alike.
  void addContours(Surface& sums) const {
    const std::span from = pair_.source.contours;
    if (from.empty() || pair_.target.contours.empty()) return;
    const auto worth = static_cast<float>(kSlam.contour_worth / sums.worth);
    const float reach_m = 3 * std::sqrt(width_m2_) + static_cast<float>(0.05 * pair_.depthM());
    const ContourSearch to(pair_.target);
    NormalEquations::Batch rows;
    size_t count = 0;
    for (size_t i = 0; i < from.size() && count < kBatch; i += 1 + from.size() / (kBatch + 1)) {
      const Float3 place_m = rotation_ * from[i].position_m + eye_m_;
      const Float3 normal = rotation_ * from[i].normal();
      const OrientedPoint* partner = to.nearestTo(place_m, normal, reach_m);
      if (partner == nullptr) continue;
      const Float3 way = normalized(normal + partner->normal());
      const float residual_m = dot(way, place_m - partner->position_m);
      const float pixel_m = place_m.z / pair_.target.fx_fy_cx_cy[0];
      const float per_variance =
          1 / (noiseM2(from[i].position_m, place_m) + pixel_m * pixel_m + width_m2_);
      const float near = 1 / (1 + residual_m * residual_m * per_variance);
      setRow(rows, count++, place_m, way, residual_m, near * near * per_variance * worth);
    }
    sums.equations.add(rows);
  }

  /// Each loop does one step for all the samples, so that it vectorises or its loads overlap.
  void addSamples(const SampleBatch& batch, size_t count, Surface& sums) const {
    Vectors<> places_m;
    for (size_t i = 0; i < kBatch; ++i) places_m.set(i, rotation_ * batch.places_m[i] + eye_m_);
    std::array<int32_t, kBatch> partners;
    if (pair_.target.isScan()) {
      for (size_t i = 0; i < count; ++i) partners[i] = pair_.target.nearestTo(places_m[i]);
    } else {
      for (size_t i = 0; i < kBatch; ++i) partners[i] = pair_.target.pixelToward(places_m[i]);
    }
    for (size_t i = 0; i < count; ++i) prefetchLine(&pair_.target.points[std::max(partners[i], 0)]);
    Vectors<> partners_m;
    Vectors<> partner_normals;
    for (size_t i = 0; i < count; ++i) {
      if (partners[i] < 0) continue;
      sums.partners += pair_.target.points[partners[i]].hasNormal() ? 1 : 0;
      partners_m.set(i, pair_.target.points[partners[i]].position_m);
      partner_normals.set(i, pair_.target.points[partners[i]].scaled_normal.as<float>());
    }

    const float sharpness = 1 / (kSlam.kernel_noises * kSlam.kernel_noises);
    const float least_cosine = width_m2_ > 0 ? 0.5F : 0.75F;
    NormalEquations::Batch rows;
    Column nearness;
    Column normal_noise;
    Column near_residuals_m;
    for (size_t i = 0; i < kBatch; ++i) {
      const Float3 own = rotation_ * batch.normals[i] * (1.0F / 127);
      const Float3 other = partner_normals[i] * (1.0F / 127);
      const float cosine = dot(own, other);
      // The mean of both normals is exact on a curved surface too (Rusinkiewicz 2019).
      const Float3 normal = (own + other) * (0.75F - 0.25F * cosine);
      const float residual_m = dot(normal, places_m[i] - partners_m[i]);
      const float per_variance = 1 / (noiseM2(batch.places_m[i], places_m[i]) + width_m2_);
      // This is the kernel of Geman and McClure.
      nearness[i] = static_cast<float>(cosine > least_cosine) /
                    (1 + residual_m * residual_m * per_variance * sharpness);
      setRow(rows, i, places_m[i], normal, residual_m, nearness[i] * nearness[i] * per_variance);
      normal_noise[i] = dot(own - other, own - other);
      near_residuals_m[i] = nearness[i] * residual_m;
    }
    sums.equations.add(rows);
    sums.normal_noise += NormalEquations::sumOfProducts(normal_noise, rows.weights);
    sums.closeness += NormalEquations::sumOfProducts(nearness, nearness);
    sums.residual_m += NormalEquations::sumOfProducts(near_residuals_m, near_residuals_m);
  }

  const FramePair& pair_;
  Mat3<float> rotation_;
  Float3 eye_m_;
  Float3 centre_m_;
  float per_radius_;
  float width_m2_;
  float floor_m_;
  float growth_per_m_;
};

}  // namespace

PairCost FramePair::costAt(const Pose& target_from_source, std::span<const Match> matches,
                           const IcpLevel& level) const {
  const auto [surface, features] =
      Residuals(*this, target_from_source, level.width).sums(level, matches);
  // Noise tilts the normals, so even a bare wall seems to hold every direction. The mean of two
  // normals has, along each axis, an eighth of the variance of their difference.
  const double weight = surface.equations.weight();
  const Quadratic centred =
      withoutWeakDirections(surface.equations.rigid(), kSlam.least_stiffness * weight,
                            surface.normal_noise / 8 * weight) *
          surface.worth +
      features.equations.rigid() * features.worth;
  return {centred.inTermsOf(centredFromTarget(source, target_from_source)), features.inliers,
          surface.closeness, surface.tightness, surface.residual_m};
}

PairCost FramePair::descend(Pose& target_from_source, std::span<const Match> matches,
                            const IcpLevel& level, int most_steps) const {
  const Matrix6 damping = informationOfSlack(kSlam.free_slack, depthM());
  const double settled_m = (2e-4 + 0.1 * level.width) * depthM();
  PairCost found;
  for (int step = 0; step < most_steps; ++step) {
    found = costAt(target_from_source, matches, level);
    const std::optional<Matrix6> covariance = (found.cost.information + damping).inverse();
    if (!covariance) break;
    const Pose motion = motionOf(*covariance * found.cost.pull);
    target_from_source = motion * target_from_source;
    if (displacementM(motion, {}, depthM()) < settled_m) break;
  }
  return found;
}

FramePair::ScaleStep FramePair::scaleStepAt(const Pose& target_from_source,
                                            std::span<const Match> matches, double width,
                                            double slack) const {
  const auto sums = Residuals(*this, target_from_source, width).sums({}, matches);
  const Residuals::Surface& surface = sums.first;
  const Residuals::Features& features = sums.second;
  const auto product = [&](size_t i, size_t j) {
    return surface.equations.product(i, j) * surface.worth +
           features.equations.product(i, j) * features.worth;
  };
  Quadratic rigid =
      surface.equations.rigid() * surface.worth + features.equations.rigid() * features.worth;
  const double stiffness = 1 / (slack * slack * depthM() * depthM());
  const auto covariance = (rigid.information + Matrix6::diagonal(stiffness, stiffness)).inverse();
  if (!covariance) return {};
  constexpr size_t kGrowth = NormalEquations::kGrowth;
  Twist coupling{};
  for (size_t i = 0; i < 6; ++i) coupling[i] = product(kGrowth, i);
  // The Schur complement is what is left of the growth's equation once the pose has given way.
  const Twist given_way = *covariance * coupling;
  const double weight = product(kGrowth, kGrowth) - dot(given_way, coupling);
  if (!(weight > 1)) return {};
  return {(-product(NormalEquations::kResidual, kGrowth) - dot(given_way, rigid.pull)) / weight,
          weight};
}

double slackOf(const Matrix6& information, const FrameSummary& source,
               const Pose& target_from_source) {
  const Matrix6 target_from_centred =
      adjointOf({.translation_m = target_from_source * source.centre_m}) *
      Matrix6::diagonal(1 / source.radius_m, 1);
  const double least =
      decompose(Quadratic{information}.inTermsOf(target_from_centred).information).values[0];
  return 1 / (source.depth_m * std::sqrt(std::max(least, 1e-300)));
}

}  // namespace tsdf
