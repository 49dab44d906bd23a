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
  std::vector<std::vector<uint32_t>> targets(frames.size());
  for (const Edge& edge : edges) {
    if (edge.wasMeasured()) targets[edge.source].push_back(edge.target);
  }

  std::vector<std::vector<Pair>> of_frames(frames.size());
  parallelFor(frames.size(), [&](size_t own) {
    const size_t linked = targets[own].size();
    for (const uint32_t other : in_view[own]) {
      if (std::ranges::count(targets[own], other) == 0) targets[own].push_back(other);
    }
    for (size_t i = 0; i < targets[own].size() && of_frames[own].size() < linked + kSlam.partners;
         ++i) {
      const uint32_t other = targets[own][i];
      const Pose motion = motionBetween(poses, own, other);
      frames.withPair(own, other, [&](const FramePair& pair) {
        if (i >= linked) {
          const Agreement agreement = pair.agreementAt(motion);
          if (agreement.overlap < kSlam.least_overlap ||
              agreement.conflict >
                  std::max(kSlam.most_moving, pair.source.sensor().plausible_conflict))
            return;
        }
        of_frames[own].push_back({static_cast<uint32_t>(own), other,
                                  matchNear(pair.source.features, pair.target.features, motion)});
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
    constraints[i] = {pairs_[i].source, pairs_[i].target, costOf(pairs_[i], poses, width).cost};
  });
  for (const Edge& edge : edges_) {
    // A pair's residuals take the place of its edge, which only keeps it from drifting off.
    Constraint& constraint = constraints.emplace_back(constraintOf(edge, poses));
    if (edge.wasMeasured()) constraint.cost = constraint.cost * 0.01;
  }
  stepPoses(constraints, poses);
}

double JointSolve::closenessAt(std::span<const Pose> poses) const {
  std::vector<double> of_pairs(pairs_.size());
  parallelFor(pairs_.size(), 8,
              [&](size_t i) { of_pairs[i] = costOf(pairs_[i], poses, 0).closeness; });
  double sum = 0;
  for (const double closeness : of_pairs) sum += closeness;
  return sum / std::max(static_cast<double>(pairs_.size()), 1.0);
}

}  // namespace tsdf
