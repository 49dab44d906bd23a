#include "slam/movers.h"

#include "base/parallel.h"

namespace tsdf {
namespace {

/// Whether an image has readings well behind a place, and also a little to each side of it. That
/// allows for an error in the pose.
bool seesThrough(const SlamFrame& witness, Float3 place_m) {
  constexpr int kAside = 2;
  const int pixel = witness.pixelToward(place_m);
  const int down = kAside * witness.width;
  if (pixel < down || pixel + down >= std::ssize(witness.points)) return false;
  const float behind_m =
      place_m.z + kSlam.mover_gap * greater(place_m.z, static_cast<float>(witness.depth_m));
  return witness.points[pixel].position_m.z > behind_m &&
         std::ranges::all_of(std::array{-kAside, kAside, -down, down}, [&](int step) {
           const float depth_m = witness.points[pixel + step].position_m.z;
           return depth_m == 0 || depth_m > behind_m;
         });
}

/// Runs ICP on all points, or on those that lie far off, since what moves is mostly in front.
Pose aligned(const FramePair& pair, Pose guess, bool by_background) {
  for (const double width : {0.03, 0.01})
    pair.descend(
        guess, {},
        {.samples = kSlam.coarse_samples, .width = width, .is_for_background = by_background}, 3);
  return guess;
}

PairCost backgroundFit(const FramePair& pair, const Pose& pose) {
  return pair.costAt(pose, {}, {.samples = 2 * kSlam.coarse_samples, .is_for_background = true});
}

}  // namespace

void MoverMarks::askWitness(const FramePair& pair, const Pose& guess,
                            const Pose& background_guess) {
  // A background that can slide would convict what stands before it, so it must fit clearly better.
  const Pose by_all = aligned(pair, guess, false);
  const Pose by_background = aligned(pair, background_guess, true);
  const PairCost fit_by_all = backgroundFit(pair, by_all);
  const PairCost fit_by_background = backgroundFit(pair, by_background);
  const bool was_misled =
      fit_by_background.tightness > fit_by_all.tightness + kSlam.background_gain &&
      slackOf(fit_by_background.cost.information, pair.source, by_background) < kSlam.most_slack;
  const Pose& pose = was_misled ? by_background : by_all;
  const PairCost& fit = was_misled ? fit_by_background : fit_by_all;
  if (fit.closeness < kSlam.least_overlap || fit.tightness < kSlam.least_tightness) return;

  const Mat3<float> rotation = pose.rotation.as<float>();
  const auto is_seen_through = [&](const OrientedPoint& point) {
    return point.exists() &&
           seesThrough(pair.target, rotation * point.position_m + pose.translation_m.as<float>());
  };
  double samples = 0;
  double floating = 0;
  pair.source.forSamples(kSlam.coarse_samples, 0, [&](const OrientedPoint& point) {
    ++samples;
    floating += is_seen_through(point) ? 1 : 0;
  });
  if (floating < kSlam.least_moving * samples || floating > kSlam.most_moving * samples) return;
  is_marked_.resize(pair.source.points.size());
  for (size_t i = 0; i < is_marked_.size(); ++i)
    is_marked_[i] = is_marked_[i] || is_seen_through(pair.source.points[i]);
}

void MoverMarks::add(const MoverMarks& more) {
  is_marked_.resize(std::max(is_marked_.size(), more.is_marked_.size()));
  for (size_t i = 0; i < more.is_marked_.size(); ++i)
    is_marked_[i] = is_marked_[i] || more.is_marked_[i];
}

SlamFrame MoverMarks::erasedFrom(SlamFrame frame) const {
  if (empty()) return frame;
  // The marks spread along the smooth surface, to the parts that no witness could see behind.
  constexpr int kRounds = 6;
  std::vector<bool> is_erased = is_marked_;
  for (int round = 0; round < kRounds; ++round) {
    const std::vector<bool> before = is_erased;
    for (size_t i = frame.width; i + frame.width < before.size(); ++i) {
      if (!before[i]) continue;
      const float depth_m = frame.points[i].position_m.z;
      for (const size_t next : {i - 1, i + 1, i - frame.width, i + frame.width}) {
        if (std::fabs(frame.points[next].position_m.z - depth_m) < kSlam.smooth_share * depth_m)
          is_erased[next] = true;
      }
    }
  }
  std::erase_if(frame.features, [&](const Feature& feature) {
    const int pixel = frame.pixelToward(feature.position_m);
    return pixel >= 0 && is_erased[pixel];
  });
  for (size_t i = 0; i < is_erased.size(); ++i) {
    if (is_erased[i]) frame.points[i] = {};
  }
  frame.finish();
  return frame;
}

void eraseMovers(FrameStore& frames, std::vector<Edge>& steps) {
  if (frames[0].isScan()) return;
  std::vector<Pose> motions(steps.size());
  parallelFor(steps.size(), [&](size_t i) {
    motions[i] = frames.withPair(i + 1, i, [&](const FramePair& pair) {
      return aligned(pair, steps[i].target_from_source, true);
    });
  });
  std::vector<MoverMarks> marks(frames.size());
  parallelFor(frames.size(), [&](size_t own) {
    for (const bool is_earlier : {true, false}) {
      Pose by_all;
      Pose by_background;
      for (size_t apart = 1; apart <= 4 * kSlam.frames_back; ++apart) {
        const size_t step = is_earlier ? own - apart : own + apart - 1;
        if (step >= steps.size() || !steps[step].isPlausible()) break;
        const auto along = [&](const Pose& motion) {
          return is_earlier ? motion : motion.inverse();
        };
        by_all = along(steps[step].target_from_source) * by_all;
        by_background = along(motions[step]) * by_background;
        if (apart != kSlam.frames_back && apart != 4 * kSlam.frames_back) continue;
        frames.withPair(own, is_earlier ? step : step + 1, [&](const FramePair& pair) {
          marks[own].askWitness(pair, by_all, by_background);
        });
      }
    }
  });
  std::vector<bool> has_movers(frames.size());
  for (size_t i = 0; i < marks.size(); ++i) has_movers[i] = !marks[i].empty();
  frames.change(has_movers,
                [&](const SlamFrame& frame, size_t i) { return marks[i].erasedFrom(frame); });
  parallelFor(steps.size(), [&](size_t i) {
    if (steps[i].isPlausible() && (has_movers[i] || has_movers[i + 1]))
      steps[i] = frames.findEdge(i + 1, i, std::array{steps[i].target_from_source, motions[i]},
                                 Search::kFeatures);
  });
}

}  // namespace tsdf
