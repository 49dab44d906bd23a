#include <set>

#include "base/parallel.h"
#include "slam/loops.h"
#include "slam/places.h"
#include "slam/pose_graph.h"

namespace tsdf {
namespace {

/// A pair to try, and whether the photos or the outlines suggest it.
struct Candidate {
  size_t source;
  size_t target;
  enum Cause : uint8_t { kPoses, kPhotos, kOutlines } cause;
};

class LoopFinder {
 public:
  LoopFinder(const FrameStore& frames, std::span<const Pose> poses, std::span<const Edge> edges)
      : frames_(frames),
        poses_(poses),
        sensor_(frames[0].sensor()),
        travel_(travelAlong(frames, poses)),
        parts_(Parts::heldBy(frames.size(), edges)),
        connected_(Parts::linkedBy(frames.size(), edges)) {
    for (size_t i = 0; i < frames.size(); ++i) {
      if (!isKey(i)) continue;
      keys.push_back(i);
      viewpoints_.emplace_back(frames[i], poses[i]);
      if (frames[i].has_features) places_.add(i, frames.load(i)->features);
    }
  }

  /// The other frames that one of the keys is to be tried against.
  [[nodiscard]] std::vector<Candidate> candidatesOf(size_t key) const {
    const size_t own = keys[key];
    std::vector<Candidate> chosen;
    const auto offer = [&](size_t other, Candidate::Cause cause) {
      const auto is_like = [&](const Candidate& c) { return !areApart(other, c.target, 2); };
      if (chosen.size() <= kSlam.loop_candidates && areApart(own, other, kSlam.least_keys_apart) &&
          std::ranges::none_of(chosen, is_like))
        chosen.push_back({own, other, cause});
    };
    std::pair nearest{kSlam.loop_reach, own};
    std::vector<std::pair<int, size_t>> by_outline;
    for (size_t k = 0; k < keys.size(); ++k) {
      const size_t other = keys[k];
      if (!areApart(own, other, kSlam.least_keys_apart)) continue;
      const double distance = viewpoints_[key].distanceTo(viewpoints_[k]);
      if (connected_.of(own) == connected_.of(other))
        nearest = std::min(nearest, {distance, other});
      const double reach =
          kSlam.loop_reach + kSlam.most_drift * std::fabs(travel_[own] - travel_[other]);
      if (distance < reach || parts_.of(own) != parts_.of(other))
        by_outline.emplace_back(unlikenessOf(frames_[own].outline, frames_[other].outline), other);
    }
    offer(nearest.second, Candidate::kPoses);
    if (frames_[own].has_features) {
      for (const size_t other : places_.lookalikesOf(frames_.load(own)->features))
        offer(other, Candidate::kPhotos);
    }
    const auto likest = std::span(by_outline).first(std::min<size_t>(by_outline.size(), 6));
    std::ranges::partial_sort(by_outline, by_outline.begin() + std::ssize(likest));
    for (const auto& [unlikeness, other] : likest) offer(other, Candidate::kOutlines);
    return chosen;
  }

  [[nodiscard]] Edge tryOut(const Candidate& pair) const {
    const bool has_poses = connected_.of(pair.source) == connected_.of(pair.target);
    const Pose by_poses = motionBetween(poses_, pair.source, pair.target);
    std::vector<Pose> guesses;
    if (pair.cause == Candidate::kPoses) guesses = {by_poses};
    // A path's heading drifts far less than its position.
    if (pair.cause == Candidate::kOutlines)
      guesses =
          has_poses ? std::vector{Pose{by_poses.rotation, {}}, by_poses} : headingsFor(frames_[0]);
    return frames_.findEdge(pair.source, pair.target, guesses,
                            pair.cause == Candidate::kOutlines ? Search::kWide : Search::kFeatures);
  }

  std::vector<size_t> keys;

 private:
  [[nodiscard]] bool areApart(size_t a, size_t b, double spacings) const {
    return parts_.of(a) != parts_.of(b) ||
           std::fabs(travel_[a] - travel_[b]) > spacings * sensor_.key_spacing;
  }

  /// A frame with no photo waits for a neighbour that has one.
  [[nodiscard]] bool isKey(size_t frame) const {
    if (keys.empty() || parts_.of(frame) != parts_.of(keys.back())) return true;
    const bool waits = !frames_[frame].has_features && frames_[keys.back()].has_features;
    return areApart(frame, keys.back(), waits ? 3 : 1);
  }

  const FrameStore& frames_;
  std::span<const Pose> poses_;
  const SensorConstants& sensor_;
  std::vector<double> travel_;
  Parts parts_;
  Parts connected_;
  std::vector<ViewCentre> viewpoints_;
  PlaceIndex places_;
};

}  // namespace

std::vector<double> travelAlong(const FrameStore& frames, std::span<const Pose> poses) {
  std::vector<double> travel(frames.size());
  // Measuring from a mark that moves in strides keeps a still sensor's jitter from adding up.
  for (size_t i = 1, mark = 0; i < frames.size(); ++i) {
    const double depth_m = frames[i].depth_m;
    travel[i] = travel[mark] + displacementM(poses[mark], poses[i], depth_m) / depth_m;
    if (travel[i] - travel[mark] > 0.05) mark = i;
  }
  return travel;
}

size_t countRevisits(const FrameStore& frames, std::span<const Pose> poses,
                     std::span<const Edge* const> loops) {
  const std::vector<double> travel = travelAlong(frames, poses);
  std::vector<double> ends;
  for (const Edge* loop : loops) {
    // An edge along a straight stretch is no revisit.
    if (std::fabs(travel[loop->source] - travel[loop->target]) > 2 * loop->distanceTo({}))
      ends.push_back(travel[loop->source]);
  }
  std::ranges::sort(ends);
  size_t revisits = 0;
  for (size_t i = 0; i < ends.size(); ++i)
    revisits +=
        i == 0 || ends[i] - ends[i - 1] > kSlam.least_keys_apart * frames[0].sensor().key_spacing
            ? 1
            : 0;
  return revisits;
}

std::vector<Edge> findLoops(const FrameStore& frames, std::span<const Pose> poses,
                            std::span<const Edge> edges, const Observer& observer) {
  const LoopFinder finder(frames, poses, edges);
  std::vector<std::vector<Candidate>> of_keys(finder.keys.size());
  parallelFor(of_keys.size(), [&](size_t key) { of_keys[key] = finder.candidatesOf(key); });
  std::vector<Candidate> candidates;
  std::set<std::pair<size_t, size_t>> pairs;
  for (const std::vector<Candidate>& some : of_keys) {
    for (Candidate pair : some) {
      if (pair.source < pair.target) std::swap(pair.source, pair.target);
      if (pairs.emplace(pair.source, pair.target).second) candidates.push_back(pair);
    }
  }
  const Counter count = observer.count("closing loops", candidates.size());
  std::vector<Edge> loops(candidates.size());
  parallelFor(loops.size(), [&](size_t i) {
    loops[i] = finder.tryOut(candidates[i]);
    loops[i].is_loop = true;
    count(1);
  });
  std::erase_if(loops, [](const Edge& loop) { return !loop.isSure(); });
  return loops;
}

}  // namespace tsdf
