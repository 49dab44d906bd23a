#include "slam/joint_solve.h"

#include "base/parallel.h"
#include "base/random.h"
#include "slam/places.h"

namespace tsdf {

std::vector<std::vector<uint32_t>> framesInView(const FrameStore& frames,
                                                std::span<const Pose> poses, const Parts& parts,
                                                uint64_t seed) {
  std::vector<ViewCentre> viewpoints;
  viewpoints.reserve(frames.size());
  for (size_t i = 0; i < frames.size(); ++i) viewpoints.emplace_back(frames[i], poses[i]);
  std::vector<std::vector<uint32_t>> chosen(frames.size());
  parallelFor(frames.size(), 16, [&](size_t own) {
    Random random(seed * frames.size() + own);
    std::vector<uint32_t> near;
    for (uint32_t other = 0; other < frames.size(); ++other) {
      if (other == own ||
          viewpoints[own].distanceTo(viewpoints[other]) > frames[own].sensor().partner_reach ||
          parts.of(other) != parts.of(own))
        continue;
      near.push_back(other);
      std::swap(near.back(), near[random.bits() % near.size()]);
    }
    std::copy_n(near.begin(), std::min(near.size(), 2 * kSlam.partners),
                std::back_inserter(chosen[own]));
  });
  return chosen;
}

JointSolve::JointSolve(const FrameStore& frames, std::span<const Edge> edges,
                       std::span<const Pose> poses, uint64_t seed)
    : frames_(frames), edges_(edges) {
  const auto in_view = framesInView(frames, poses, Parts::heldBy(frames.size(), edges), seed);
  std::vector<std::vector<Pair>> of_frames(frames.size());
  for (const Edge& edge : edges) {
    if (edge.wasMeasured()) of_frames[edge.source].push_back({edge.source, edge.target, &edge});
  }
  parallelFor(frames.size(), [&](size_t own) {
    std::vector<Pair>& pairs = of_frames[own];
    const size_t most = pairs.size() + kSlam.partners;
    for (const uint32_t other : in_view[own]) {
      if (pairs.size() == most || std::ranges::count(pairs, other, &Pair::target) > 0) continue;
      const Agreement agreement = frames.withPair(own, other, [&](const FramePair& pair) {
        return pair.agreementAt(motionBetween(poses, own, other), kSlam.coarse_samples / 3);
      });
      if (agreement.overlap >= kSlam.least_overlap &&
          agreement.conflict <=
              std::max(kSlam.most_moving, frames[own].sensor().plausible_conflict))
        pairs.push_back({static_cast<uint32_t>(own), other});
    }
    for (Pair& pair : pairs) {
      pair.matches = frames.withPair(own, pair.target, [&](const FramePair& both) {
        return matchNear(both.source.features, both.target.features,
                         motionBetween(poses, own, pair.target));
      });
    }
  });
  for (std::vector<Pair>& some : of_frames) std::ranges::move(some, std::back_inserter(pairs_));
}

PairCost JointSolve::costOf(const Pair& pair, std::span<const Pose> poses, double width) const {
  return frames_.withPair(pair.source, pair.target, [&](const FramePair& frames) {
    return frames.costAt(motionBetween(poses, pair.source, pair.target), pair.matches,
                         {kSlam.joint_samples, width, pair.target});
  });
}

void JointSolve::step(double width, std::vector<Pose>& poses) const {
  std::vector<Constraint> constraints(pairs_.size());
  parallelFor(pairs_.size(), 8, [&](size_t i) {
    const Pair& pair = pairs_[i];
    constraints[i] = {pair.source, pair.target, costOf(pair, poses, width).cost};
    // A pair's residuals take the place of its edge, which only keeps it from drifting off.
    if (pair.edge != nullptr)
      constraints[i].cost = constraints[i].cost + constraintOf(*pair.edge, poses).cost * 0.01;
  });
  for (const Edge& edge : edges_) {
    if (!edge.wasMeasured()) constraints.push_back(constraintOf(edge, poses));
  }
  stepPoses(constraints, poses);
}

std::vector<double> JointSolve::closenessAt(std::span<const Pose> poses) const {
  std::vector<double> of_pairs(pairs_.size());
  parallelFor(pairs_.size(), 8,
              [&](size_t i) { of_pairs[i] = costOf(pairs_[i], poses, 0).closeness; });
  std::vector<double> means(frames_.size());
  std::vector<double> counts(frames_.size());
  for (size_t i = 0; i < pairs_.size(); ++i) {
    for (const uint32_t frame : {pairs_[i].source, pairs_[i].target})
      means[frame] += (of_pairs[i] - means[frame]) / ++counts[frame];
  }
  return means;
}

}  // namespace tsdf
