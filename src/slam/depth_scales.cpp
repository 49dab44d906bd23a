#include "slam/depth_scales.h"

#include "base/parallel.h"
#include "base/percentile.h"
#include "slam/joint_solve.h"
#include "slam/pose_graph.h"

namespace tsdf {
namespace {

/// The growth of a frame's depths against another's, as ICP with a free scale finds it.
FramePair::ScaleStep relativeScale(const FramePair& pair, Pose target_from_source) {
  FramePair::ScaleStep total;
  SlamFrame source = pair.source;
  for (const double width : {0.06, 0.02, 0.005}) {
    const FramePair scaled{source, pair.target};
    const std::vector<Match> matches =
        matchNear(source.features, pair.target.features, target_from_source);
    scaled.descend(target_from_source, matches, {kSlam.coarse_samples, width}, 4);
    const FramePair::ScaleStep step = scaled.scaleStepAt(target_from_source, matches, width, 0.05);
    total = {(1 + total.growth) * (1 + std::clamp(step.growth, -0.1, 0.1)) - 1, step.weight};
    source = pair.source.scaled(1 + total.growth);
  }
  return total;
}

/// The root mean square distance of the positions from their mean.
double spreadM(std::span<const Pose> poses) {
  const auto count = static_cast<double>(poses.size());
  Double3 mean_m{};
  double squares_m2 = 0;
  for (const Pose& pose : poses) {
    const Double3 place_m = pose.translation_m - poses[0].translation_m;
    mean_m = mean_m + place_m / count;
    squares_m2 += dot(place_m, place_m) / count;
  }
  return std::sqrt(std::max(squares_m2 - dot(mean_m, mean_m), 0.0));
}

}  // namespace

bool hasScaleJitter(const FrameStore& frames, std::span<const Pose> poses, const Parts& parts) {
  constexpr size_t kMostPairs = 96;
  if (frames[0].isScan() || frames.size() < 3) return false;
  std::vector<double> jumps(std::min(frames.size() - 1, kMostPairs));
  parallelFor(jumps.size(), [&](size_t k) {
    // The pairs come in runs, so that a window's length cannot hide its ends.
    const size_t first = k / 8 * 8;
    const size_t i = first * (frames.size() - 1) / jumps.size() + (k - first);
    if (parts.of(i) != parts.of(i + 1)) return;
    const auto [growth, weight] = frames.withPair(i + 1, i, [&](const FramePair& pair) {
      return relativeScale(pair, motionBetween(poses, i + 1, i));
    });
    // A jump counts only if it is well above its own uncertainty.
    jumps[k] = growth * growth * weight > 4 ? std::fabs(growth) : 0;
  });
  const auto leaps =
      std::ranges::count_if(jumps, [](double jump) { return jump > kSlam.least_scale_leap; });
  return medianOf(jumps) > kSlam.least_scale_jitter ||
         (leaps > 1 &&
          static_cast<double>(leaps) > kSlam.least_leap_share * static_cast<double>(jumps.size()));
}

void fitDepthScales(FrameStore& frames, std::span<const Pose> poses, const Parts& parts,
                    double width, double slack, std::vector<double>& scales) {
  struct Link {
    size_t other;
    FramePair::ScaleStep step;
  };
  const std::vector<std::vector<uint32_t>> in_view = framesInView(frames, poses, parts, 0);
  std::vector<std::vector<Link>> links(frames.size());
  parallelFor(frames.size(), [&](size_t own) {
    for (const uint32_t other :
         std::span(in_view[own]).first(std::min(in_view[own].size(), kSlam.partners))) {
      links[own].push_back({other, frames.withPair(own, other, [&](const FramePair& pair) {
                              return pair.scaleStepAt(motionBetween(poses, own, other), {}, width,
                                                      slack);
                            })});
    }
  });
  const std::vector<std::vector<Link>> outgoing = links;
  for (size_t own = 0; own < frames.size(); ++own) {
    for (const auto& [other, step] : outgoing[own])
      links[other].push_back({own, {-step.growth, step.weight}});
  }

  // Gauss-Seidel sweeps suffice, since the frames' errors are independent and so have no long
  // waves.
  constexpr int kSweeps = 50;
  constexpr double kPriorWeight = 1 / (0.2 * 0.2);
  std::vector<double> growths(frames.size());
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    for (size_t own = 0; own < frames.size(); ++own) {
      double sum = 0;
      double weight = kPriorWeight;
      for (const auto& [other, step] : links[own]) {
        sum += step.weight * (growths[other] + step.growth);
        weight += step.weight;
      }
      growths[own] = std::clamp(sum / weight, -0.2, 0.2);
    }
  }
  double sum_before = 0;
  double sum_after = 0;
  for (size_t i = 0; i < frames.size(); ++i) {
    sum_before += scales[i];
    sum_after += scales[i] * (1 + growths[i]);
  }
  const double mean = sum_after / sum_before;
  frames.changeAll([&](const SlamFrame& frame, size_t i) {
    scales[i] *= (1 + growths[i]) / mean;
    return frame.scaled((1 + growths[i]) / mean);
  });
}

void matchSizeOfPath(std::span<const Pose> given, FrameStore& frames, std::vector<Pose>& poses,
                     std::vector<double>& scales) {
  if (spreadM(poses) < kSlam.surprise * frames[0].depth_m) return;
  const double factor = spreadM(given) / spreadM(poses);
  // A larger difference is one of units, which is the user's to state.
  if (std::fabs(factor - 1) > kSlam.most_drift) return;
  for (Pose& pose : poses) pose.translation_m = pose.translation_m * factor;
  for (double& scale : scales) scale *= factor;
  frames.changeAll([&](const SlamFrame& frame, size_t /*index*/) { return frame.scaled(factor); });
}

}  // namespace tsdf
