#include "slam/pose_graph.h"

#include <numeric>
#include <utility>

#include "slam/block_system.h"

namespace tsdf {
namespace {

/// How far the poses are from an edge, in typical depths. Directions that it leaves free do not
/// count.
double errorOf(const Edge& edge, std::span<const Pose> poses) {
  const Twist off =
      twistOf(motionBetween(poses, edge.source, edge.target) * edge.target_from_source.inverse());
  const Matrix6& information = edge.information;
  const double stiffness = (information[3][3] + information[4][4] + information[5][5]) / 3;
  return std::sqrt(std::max(dot(off, information * off), 0.0) / stiffness) / edge.depth_m;
}

}  // namespace

Parts::Parts(size_t frames) : parents_(frames), sizes_(frames, 1) {
  std::iota(parents_.begin(), parents_.end(), 0);
}

Parts Parts::heldBy(size_t frames, std::span<const Edge> edges) {
  Parts parts(frames);
  for (const Edge& edge : edges) {
    if (edge.holds()) parts.join(edge.source, edge.target);
  }
  return parts;
}

Parts Parts::linkedBy(size_t frames, std::span<const Edge> edges) {
  Parts parts(frames);
  for (const Edge& edge : edges) parts.join(edge.source, edge.target);
  return parts;
}

size_t Parts::of(size_t frame) const {
  while (parents_[frame] != frame) frame = parents_[frame];
  return frame;
}

bool Parts::join(size_t a, size_t b) {
  a = of(a);
  b = of(b);
  if (a == b) return false;
  if (sizes_[a] < sizes_[b]) std::swap(a, b);
  parents_[b] = a;
  sizes_[a] += sizes_[b];
  return true;
}

Constraint constraintOf(const Edge& edge, std::span<const Pose> poses) {
  const Pose off =
      motionBetween(poses, edge.source, edge.target) * edge.target_from_source.inverse();
  return {edge.source, edge.target, {edge.information, edge.information * twistOf(off) * -1}};
}

void stepPoses(std::span<const Constraint> constraints, std::vector<Pose>& poses) {
  BlockSystem system(poses.size());
  Parts connected(poses.size());
  for (const auto& [source, target, cost] : constraints) {
    system.add(source, target, adjointOf(motionBetween(poses, source, target)), cost);
    connected.join(source, target);
  }
  for (size_t i = 0; i < poses.size(); ++i) {
    if (connected.of(i) == i) system.pin(i);
  }
  const std::vector<Twist> steps = std::move(system).solve();
  for (size_t i = 0; i < poses.size(); ++i) poses[i] = rigid(poses[i] * motionOf(steps[i]));
}

std::vector<Pose> posesAlongTree(size_t frames, std::span<const Edge> edges) {
  std::vector<const Edge*> by_slack;
  for (const Edge& edge : edges) by_slack.push_back(&edge);
  std::ranges::stable_sort(by_slack, {}, &Edge::slack);
  Parts connected(frames);
  std::vector<std::vector<const Edge*>> branches(frames);
  for (const Edge* edge : by_slack) {
    if (!connected.join(edge->source, edge->target)) continue;
    branches[edge->source].push_back(edge);
    branches[edge->target].push_back(edge);
  }
  std::vector<Pose> poses(frames);
  std::vector<bool> is_placed(frames);
  for (size_t root = 0; root < frames; ++root) {
    for (std::vector<size_t> open(is_placed[root] ? 0 : 1, root); !open.empty();) {
      const size_t own = open.back();
      open.pop_back();
      is_placed[own] = true;
      for (const Edge* edge : branches[own]) {
        const bool is_target = edge->target == own;
        const size_t other = is_target ? edge->source : edge->target;
        if (is_placed[other]) continue;
        poses[other] = rigid(poses[own] * (is_target ? edge->target_from_source
                                                     : edge->target_from_source.inverse()));
        open.push_back(other);
      }
    }
  }
  return poses;
}

std::vector<Pose> solveGraph(size_t frames, std::vector<Edge>& edges) {
  std::vector<Pose> poses = posesAlongTree(frames, edges);
  const auto step = [&](double width) {
    std::vector<Constraint> constraints;
    constraints.reserve(edges.size());
    for (const Edge& edge : edges) {
      const double error = errorOf(edge, poses) / width;
      Constraint& constraint = constraints.emplace_back(constraintOf(edge, poses));
      constraint.cost = constraint.cost * (1 / ((1 + error * error) * (1 + error * error)));
    }
    stepPoses(constraints, poses);
  };
  const double last_width = kSlam.most_edge_error / 2;
  double width = last_width;
  for (const Edge& edge : edges) width = std::max(width, errorOf(edge, poses));
  while (width > last_width) step(std::exchange(width, width / 2));
  step(last_width);
  step(last_width);
  std::erase_if(edges,
                [&](const Edge& edge) { return errorOf(edge, poses) > kSlam.most_edge_error; });
  return poses;
}

}  // namespace tsdf
