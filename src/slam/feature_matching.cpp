#include "slam/feature_matching.h"

#include <numeric>

#include "base/random.h"
#include "slam/path_error.h"
#include "volume/cpu/wide_vectors.h"

namespace tsdf {
namespace {

/// Picks the best of some target features, given how many of their bits are off.
class MatchPicker {
 public:
  explicit MatchPicker(std::span<const Feature> target)
      : target_(target), claims_(target.size(), {kSlam.most_bits_off + 1, 0}) {}

  /// Each candidate holds the bits that are off in its high half, and its number in the low one.
  void offer(size_t source, std::span<const uint32_t> candidates) {
    if (candidates.empty()) return;
    const uint32_t best = std::ranges::min(candidates);
    const auto bits = static_cast<int>(best >> 16);
    Claim& claim = claims_[best & 0xFFFF];
    if (bits >= claim.bits) return;
    const Feature& chosen = target_[best & 0xFFFF];
    const auto rival_bits = static_cast<uint32_t>(bits / kSlam.match_ratio);
    for (const uint32_t other : candidates) {
      if (other >> 16 > rival_bits) continue;
      // The same corner at another level of the pyramid is no rival.
      const Float3 apart_m = target_[other & 0xFFFF].position_m - chosen.position_m;
      if (length(apart_m) > 6 * chosen.pixel_rad * length(chosen.position_m)) return;
    }
    claim = {bits, static_cast<uint16_t>(source)};
  }

  [[nodiscard]] std::vector<Match> matches() const {
    std::vector<Match> all;
    for (size_t i = 0; i < claims_.size(); ++i) {
      if (claims_[i].bits <= kSlam.most_bits_off)
        all.push_back({claims_[i].source, static_cast<uint16_t>(i)});
    }
    return all;
  }

 private:
  /// The likest source feature that has chosen a target feature.
  struct Claim {
    int bits;
    uint16_t source;
  };

  std::span<const Feature> target_;
  std::vector<Claim> claims_;
};

/// The axes of a triangle, as a pose.
Pose frameOfTriangle(Double3 a, Double3 b, Double3 c) {
  const Double3 along = normalized(b - a);
  const Double3 normal = normalized(cross(along, c - a));
  return {Mat3<double>{along, cross(normal, along), normal}.transposed(), (a + b + c) / 3};
}

/// Matched points, and how far two may be apart across the target's ray. Depth is three times as
/// uncertain.
struct MatchedPoints {
  static constexpr double kTolerance = 0.015;

  std::vector<Double3> from_m;
  std::vector<Double3> to_m;

  [[nodiscard]] bool agrees(size_t i, const Pose& pose) const {
    const Double3 off_m = pose * from_m[i] - to_m[i];
    const double range2 = dot(to_m[i], to_m[i]);
    const double along = dot(off_m, to_m[i]);
    return dot(off_m, off_m) * range2 - along * along * (8.0 / 9) <
           kTolerance * kTolerance * range2 * range2;
  }
  [[nodiscard]] std::vector<size_t> agreeingWith(const Pose& pose) const {
    std::vector<size_t> agreeing;
    for (size_t i = 0; i < to_m.size(); ++i) {
      if (agrees(i, pose)) agreeing.push_back(i);
    }
    return agreeing;
  }
  /// Whether two matches are well apart, and as far in both frames.
  [[nodiscard]] bool keepDistance(size_t i, size_t j) const {
    const double apart_m = length(to_m[i] - to_m[j]);
    const double slack_m = 2 * kTolerance * length(to_m[i]);
    return apart_m > slack_m && std::fabs(apart_m - length(from_m[i] - from_m[j])) < slack_m;
  }
  [[nodiscard]] Pose fitTo(std::span<const size_t> chosen) const {
    MatchedPoints some;
    for (const size_t i : chosen) {
      some.from_m.push_back(from_m[i]);
      some.to_m.push_back(to_m[i]);
    }
    return bestRigidMotion(some.from_m, some.to_m);
  }
};

/// The rays toward some features, sorted into strips of which a window meets at most three.
class RayStrips {
 public:
  explicit RayStrips(std::span<const Feature> features)
      : xs_(features.size() + kLanes), ys_(xs_.size()), numbers_(xs_.size()) {
    for (const Feature& feature : features)
      ++starts_[stripOf(feature.position_m.x / feature.position_m.z)];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (uint32_t i = 0; i < features.size(); ++i) {
      const Float3 ray = features[i].position_m / features[i].position_m.z;
      const size_t at = --starts_[stripOf(ray.x)];
      xs_[at] = ray.x;
      ys_[at] = ray.y;
      numbers_[at] = i;
    }
  }

  /// Calls `visit(number)` for the features in the window around a ray.
  template <typename Visit>
  void forEachNear(Float3 ray, const Visit& visit) const {
    const int strip = stripOf(ray.x);
    const size_t end = starts_[strip + 2];
    for (size_t first = starts_[strip - 1]; first < end; first += kLanes) {
      // A loop with a fixed length and no branch vectorises.
      uint32_t near = 0;
      for (uint32_t k = 0; k < kLanes; ++k) {
        const float apart =
            greater(std::fabs(xs_[first + k] - ray.x), std::fabs(ys_[first + k] - ray.y));
        near |= static_cast<uint32_t>(apart < kSlam.match_window_rad) << k;
      }
      if (end - first < kLanes) near &= (1U << (end - first)) - 1;
      for (; near != 0; near &= near - 1) visit(numbers_[first + lowestBit(near)]);
    }
  }

 private:
  static constexpr int kStrips = 64;
  static constexpr uint32_t kLanes = 32;

  static int stripOf(float x) {
    return static_cast<int>(
        std::clamp(x / kSlam.match_window_rad + 0.5F * kStrips, 1.0F, kStrips - 2.0F));
  }

  std::array<size_t, kStrips + 1> starts_{};
  std::vector<float> xs_;
  std::vector<float> ys_;
  std::vector<uint32_t> numbers_;
};

}  // namespace

std::vector<Match> matchAnywhere(std::span<const Feature> source, std::span<const Feature> target) {
  MatchPicker picker(target);
  std::vector<uint32_t> candidates(target.size());
  const auto most_bits = static_cast<int>(kSlam.most_bits_off / kSlam.match_ratio);
  withWideVectors([&] {
    for (size_t i = 0; i < source.size(); ++i) {
      const Descriptor own = source[i].descriptor;
      size_t count = 0;
      for (uint32_t other = 0; other < target.size(); ++other) {
        const int bits = bitsOff(own, target[other].descriptor);
        candidates[count] = bits << 16 | other;
        count += bits <= most_bits ? 1 : 0;
      }
      picker.offer(i, std::span(candidates).first(count));
    }
  });
  return picker.matches();
}

std::vector<Match> matchNear(std::span<const Feature> source, std::span<const Feature> target,
                             const Pose& target_from_source) {
  const RayStrips rays(target);
  MatchPicker picker(target);
  std::vector<uint32_t> candidates(target.size());
  withWideVectors([&] {
    for (size_t i = 0; i < source.size(); i += 1 + 2 * source.size() / (kSlam.features + 100)) {
      const Float3 place_m = (target_from_source * source[i].position_m.as<double>()).as<float>();
      if (!(place_m.z > 0)) continue;
      size_t count = 0;
      rays.forEachNear(place_m / place_m.z, [&](uint32_t other) {
        candidates[count++] = bitsOff(source[i].descriptor, target[other].descriptor) << 16 | other;
      });
      picker.offer(i, std::span(candidates).first(count));
    }
  });
  return picker.matches();
}

std::optional<Consensus> findConsensus(std::span<const Feature> source,
                                       std::span<const Feature> target,
                                       std::span<const Match> matches) {
  if (matches.size() < kSlam.least_inliers) return std::nullopt;
  MatchedPoints points;
  for (const Match& match : matches) {
    points.from_m.push_back(source[match.source].position_m.as<double>());
    points.to_m.push_back(target[match.target].position_m.as<double>());
  }
  Random random(matches.size());
  const auto draw = [&] { return random.bits() % matches.size(); };
  std::vector<size_t> best;
  Pose pose;
  for (int trial = 0; trial < kSlam.ransac_trials; ++trial) {
    // The search ends once a triple of inliers should have come up ten times.
    const double share = static_cast<double>(best.size()) / static_cast<double>(matches.size());
    if (trial * share * share * share > 10) break;
    const size_t a = draw();
    size_t b = draw();
    size_t c = draw();
    for (int left = 8; left > 0 && !points.keepDistance(a, b); --left) b = draw();
    for (int left = 8; left > 0 && !points.keepDistance(a, c); --left) c = draw();
    if (!points.keepDistance(a, b) || !points.keepDistance(a, c) || !points.keepDistance(b, c))
      continue;
    const Pose guess =
        frameOfTriangle(points.to_m[a], points.to_m[b], points.to_m[c]) *
        frameOfTriangle(points.from_m[a], points.from_m[b], points.from_m[c]).inverse();
    std::vector<size_t> agreeing = points.agreeingWith(guess);
    if (agreeing.size() <= best.size()) continue;
    best = std::move(agreeing);
    pose = guess;
  }
  if (best.size() < kSlam.least_inliers) return std::nullopt;
  if (const Pose fitted = points.fitTo(best); points.agreeingWith(fitted).size() >= best.size())
    pose = fitted;
  Consensus consensus{pose, {}};
  for (const size_t i : points.agreeingWith(pose)) consensus.inliers.push_back(matches[i]);
  return consensus;
}

}  // namespace tsdf
