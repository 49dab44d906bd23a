#include "slam/neighbours.h"

#include "base/parallel.h"
#include "base/percentile.h"
#include "slam/pose_graph.h"

namespace tsdf {
namespace {

/// The frames of a stretch are aligned in order, each from the last motion. The stretches are
/// aligned side by side, and their length is fixed so that threads change nothing.
constexpr size_t kStretch = 8;

/// The motions of the steps before and after one, as far as they are any good.
std::vector<Pose> motionsAround(std::span<const Edge> steps, size_t index) {
  std::vector<Pose> motions;
  for (const size_t other : {index - 1, index + 1}) {
    if (other < steps.size() && steps[other].isPlausible())
      motions.push_back(steps[other].target_from_source);
  }
  return motions;
}

bool isBelieved(std::span<const Edge> steps, size_t index) {
  const Edge& step = steps[index];
  if (step.isUnmistakable()) return true;
  std::vector<Pose> expected = motionsAround(steps, index);
  expected.emplace_back();
  return step.isPlausible() && std::ranges::any_of(expected, [&](const Pose& motion) {
           return step.isExpectedAfter(motion);
         });
}

/// Aligns each sliding step again, from the motions of the firm steps around its run.
void carryMotionAcrossSlides(const FrameStore& frames, std::vector<Edge>& steps) {
  const auto slides = [](const Edge& step) { return step.isPlausible() && !step.holds(); };
  std::vector<std::pair<size_t, Pose>> guesses;
  for (size_t first = 0, end = 0; first < steps.size(); first = ++end) {
    while (end < steps.size() && slides(steps[end])) ++end;
    std::vector<Pose> around;
    for (const size_t other : {first - 1, end}) {
      if (other < steps.size() && steps[other].isPlausible())
        around.push_back(steps[other].target_from_source);
    }
    for (size_t i = first; i < end && !around.empty(); ++i) {
      const double share =
          static_cast<double>(i + 1 - first) / static_cast<double>(end + 1 - first);
      // The surface mostly holds the turn, which changes faster than the speed.
      const Pose& own = steps[i].target_from_source;
      guesses.emplace_back(
          i, Pose{own.rotation, interpolate(around.front(), around.back(), share).translation_m});
    }
  }
  parallelFor(guesses.size(), [&](size_t k) {
    const auto& [i, guess] = guesses[k];
    const Edge carried = frames.findEdge(i + 1, i, {&guess, 1}, Search::kGuesses);
    if (!steps[i].beats(carried)) steps[i] = carried;
  });
}

/// The frames before `own` that it is tried against, besides the last.
std::vector<size_t> nearPartnersOf(const FrameStore& frames, size_t own, bool follows_last) {
  std::vector<size_t> partners;
  size_t photos = 0;
  for (size_t back = 1; back <= std::min(own, kSlam.most_interpolated); ++back) {
    const bool has_photos = frames[own].has_features && frames[own - back].has_features;
    const bool is_next_photo = has_photos && ++photos <= 2;
    const bool is_wanted = back == 2 || back == kSlam.frames_back || is_next_photo ||
                           (back < kSlam.frames_back && !follows_last);
    if (back > 1 && is_wanted) partners.push_back(own - back);
  }
  return partners;
}

}  // namespace

std::vector<Edge> findSteps(const FrameStore& frames, std::span<const Pose> given,
                            const Counter& count) {
  std::vector<Edge> steps(frames.size() - 1);
  parallelFor(divideRoundingUp(steps.size(), kStretch), [&](size_t stretch) {
    Pose motion;
    for (size_t i = stretch * kStretch; i < std::min((stretch + 1) * kStretch, steps.size()); ++i) {
      std::vector guesses{motion, Pose{}};
      if (!given.empty()) guesses.insert(guesses.begin(), rigid(motionBetween(given, i + 1, i)));
      steps[i] =
          frames.findEdge(i + 1, i, guesses, given.empty() ? Search::kWide : Search::kFeatures);
      if (steps[i].isPlausible()) motion = steps[i].target_from_source;
      count(1);
    }
  });
  if (!given.empty()) return steps;

  // A step may have missed the fit that its neighbours' motions lead to.
  std::vector<Edge> mended = steps;
  parallelFor(steps.size(), [&](size_t i) {
    std::vector<Pose> guesses = motionsAround(steps, i);
    std::erase_if(guesses, [&](const Pose& guess) {
      return steps[i].isSure() && steps[i].distanceTo(guess) < 0.2 * kSlam.surprise;
    });
    for (const Pose& guess : guesses) {
      const Edge other = frames.findEdge(i + 1, i, {&guess, 1}, Search::kGuesses);
      if (other.beats(mended[i])) mended[i] = other;
    }
  });
  carryMotionAcrossSlides(frames, mended);
  return mended;
}

std::vector<Edge> chainOf(std::span<const Edge> steps, std::vector<Edge>& jumps) {
  std::vector<Edge> chain;
  jumps.clear();
  for (size_t i = 0; i < steps.size(); ++i) {
    if (isBelieved(steps, i)) {
      chain.push_back(steps[i]);
    } else if (steps[i].isSure()) {
      jumps.push_back(steps[i]);
    }
  }
  return chain;
}

std::vector<Edge> chainWithGiven(const FrameStore& frames, std::span<const Edge> steps,
                                 std::span<const Pose> given) {
  const auto off_given = [&](const Edge& step) {
    return step.distanceTo(motionBetween(given, step.source, step.target));
  };
  const auto confirms = [&](const Edge& step) {
    return step.isPlausible() && off_given(step) < kSlam.surprise;
  };
  std::vector<double> errors;
  for (const Edge& step : steps) {
    if (confirms(step) && step.holds()) errors.push_back(off_given(step));
  }
  // Among views in no order, a small step that the given poses deny is a chance fit.
  const bool is_video = 3 * errors.size() > 2 * steps.size();
  const double slack = errors.empty() ? kSlam.most_slack
                                      : std::clamp(kSlam.given_slack * medianOf(errors),
                                                   kSlam.most_slack / 10, kSlam.most_slack);
  std::vector<Edge> chain;
  for (size_t i = 0; i < steps.size(); ++i) {
    const Edge& step = steps[i];
    const bool overrules =
        step.isSure() && off_given(step) > kSlam.most_edge_error &&
        (confirms(step) || step.isUnmistakable() || (is_video && isBelieved(steps, i)));
    if (overrules || confirms(step)) chain.push_back(step);
    if (!overrules)
      chain.push_back(Edge::assumed(i + 1, i, rigid(motionBetween(given, i + 1, i)), slack,
                                    frames[i + 1].depth_m));
  }
  return chain;
}

std::vector<Edge> findNearEdges(const FrameStore& frames, std::span<const Edge> chain,
                                const Counter& count) {
  const std::vector<Pose> poses = posesAlongTree(frames.size(), chain);
  const Parts connected = Parts::linkedBy(frames.size(), chain);
  const auto are_connected = [&](size_t a, size_t b) { return connected.of(a) == connected.of(b); };

  std::vector<std::vector<Edge>> found(frames.size());
  parallelFor(frames.size(), [&](size_t own) {
    for (const size_t other : nearPartnersOf(frames, own, own > 0 && are_connected(own, own - 1))) {
      const bool has_guess = are_connected(own, other);
      const Pose guess = has_guess ? motionBetween(poses, own, other) : Pose{};
      Edge edge =
          frames.findEdge(own, other, {&guess, 1}, has_guess ? Search::kFeatures : Search::kWide);
      // A fit that the chain does not expect may be of a place that only looks alike.
      edge.is_jump = !has_guess || edge.distanceTo(guess) > kSlam.surprise;
      if (edge.is_jump ? edge.isSure() : edge.holds() && edge.isPlausible())
        found[own].push_back(edge);
    }
    count(1);
  });
  std::vector<Edge> edges;
  for (const std::vector<Edge>& some : found) edges.insert(edges.end(), some.begin(), some.end());
  return edges;
}

bool bridgeSlides(const FrameStore& frames, std::span<const Pose> poses, std::vector<Edge>& edges) {
  const Parts parts = Parts::heldBy(frames.size(), edges);
  std::vector<bool> follows_last(frames.size());
  for (const Edge& edge : edges) {
    if (edge.source == edge.target + 1) follows_last[edge.source] = true;
  }
  // The motion for each frame, from the nearest other frame of the part in that direction.
  const auto motion_beside = [&](size_t frame, ptrdiff_t way) -> std::optional<Pose> {
    for (size_t apart = 1; apart <= kSlam.most_bridged; ++apart) {
      const size_t other = frame + way * apart;
      if (other >= frames.size() || parts.of(other) != parts.of(frame)) continue;
      return scaledMotion(motionBetween(poses, std::max(frame, other), std::min(frame, other)),
                          1 / static_cast<double>(apart));
    }
    return std::nullopt;
  };
  const size_t known = edges.size();
  for (size_t first = 0, last = 1; last < frames.size(); ++last) {
    if (!follows_last[last]) first = last;
    if (parts.sizeOf(last) == 1) continue;
    const bool is_one_part = parts.of(first) == parts.of(last);
    const auto before = motion_beside(first, -1);
    const auto after = motion_beside(last, 1);
    const auto steps = static_cast<double>(last - first);
    if (last - first > 1 && is_one_part && last - first <= kSlam.most_interpolated) {
      for (size_t i = first + 1; i <= last; ++i)
        edges.push_back(Edge::assumed(i, i - 1, motionBetween(poses, i, i - 1), kSlam.most_slack,
                                      frames[i].depth_m));
    } else if (!is_one_part && last - first <= kSlam.most_bridged && before && after) {
      for (size_t i = first + 1; i <= last; ++i) {
        const Pose motion =
            interpolate(*before, *after, static_cast<double>(i - first) / (steps + 1));
        edges.push_back(Edge::assumed(i, i - 1, motion, kSlam.most_slack, frames[i].depth_m));
      }
    }
    first = last;
  }
  return edges.size() > known;
}

}  // namespace tsdf
