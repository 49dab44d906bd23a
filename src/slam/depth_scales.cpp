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
  for (const double width : {0.08, 0.04, 0.02, 0.01, 0.005}) {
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

}  // namespace

bool hasScaleJitter(const FrameStore& frames, std::span<const Pose> poses) {
  constexpr size_t kMostPairs = 16;
  if (frames[0].isScan() || frames.size() < 3) return false;
  std::vector<double> jumps(std::min(frames.size() - 1, kMostPairs));
  parallelFor(jumps.size(), [&](size_t k) {
    const size_t i = k * (frames.size() - 1) / jumps.size();
    const auto [growth, weight] = frames.withPair(i + 1, i, [&](const FramePair& pair) {
      return relativeScale(pair, motionBetween(poses, i + 1, i));
    });
    // A jump counts only if it is well above its own uncertainty.
    jumps[k] = growth * growth * weight > 4 ? std::fabs(growth) : 0;
  });
  return medianOf(jumps) > kSlam.least_scale_jitter;
}

void fitDepthScales(FrameStore& frames, std::span<const Pose> poses, double width, double slack,
                    std::vector<double>& scales) {
  struct Link {
    size_t other;
    FramePair::ScaleStep step;
  };
  Parts all(frames.size());
  for (size_t i = 1; i < frames.size(); ++i) all.join(0, i);
  const std::vector<std::vector<uint32_t>> in_view = framesInView(frames, poses, all, 0);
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
  double mean = 0;
  for (size_t i = 0; i < frames.size(); ++i)
    mean += scales[i] * (1 + growths[i]) / static_cast<double>(frames.size());
  frames.changeAll([&](const SlamFrame& frame, size_t i) {
    scales[i] *= (1 + growths[i]) / mean;
    return frame.scaled((1 + growths[i]) / mean);
  });
}

}  // namespace tsdf
