#include "slam/odometry.h"

namespace tsdf {
namespace {

constexpr double kProbedPixels = 64 * 48;
constexpr double kKeyFramePixels = 320 * 240;

/// A path drifts least if it leans on what is near.
constexpr double kTrustedDepths = 0.4;
constexpr IcpParameters kWideIcp{400, 12, {}};
constexpr IcpParameters kCoarseIcp{800, 30, {kTrustedDepths}};
constexpr IcpParameters kFineIcp{3000, 14, {kTrustedDepths, true}};

/// What a pose must reach to be believed. Overlap and agreement are those of the coarse level,
/// which a sensor's noise does not lower.
struct AcceptanceThresholds {
  double overlap;
  double agreement;
  double floating;
  double likeness;
};
/// A pose that reaches this is taken with no search for a better one.
constexpr AcceptanceThresholds kDoubtless{0.5, 0.9, 0.05, 0.5};
constexpr AcceptanceThresholds kAsExpected{0.3, 0.75, 0.12, 0};
/// Among the many places that a search tries, some fit by chance.
constexpr AcceptanceThresholds kElsewhere{0.5, 0.9, 0.03, 0.6};
/// A fast turn bends the image of a rolling shutter. It then agrees less, but is still nearly all
/// on the map.
constexpr AcceptanceThresholds kWhollyKnown{0.8, 0.8, 0.05, 0.6};
constexpr double kWhollyKnownScore = 0.75;

}  // namespace

Odometry::Step Odometry::track(const DepthFrame& frame, const Step* known) {
  const DownsampledFrame downsampled(frame, kProbedPixels);
  const Step step = known != nullptr ? *known : stepFor(downsampled, frame.world_from_camera);
  if (moveOn(downsampled, step))
    map_.add({DownsampledFrame(frame, kKeyFramePixels), step.world_from_middle});
  return step;
}

Odometry::Step Odometry::track(const ScanFrame& scan, std::span<const float> phases,
                               const Step* known) {
  const DownsampledFrame downsampled(scan, phases);
  const std::optional<double> middle = downsampled.middlePhase();
  Step step = known != nullptr
                  ? *known
                  : stepFor(middle && motion_ ? downsampled.deskewed(*motion_) : downsampled,
                            scan.world_from_sensor);
  if (middle && !step.is_lost && !motion_ && !map_.keyFrames().empty()) {
    const Pose last_from_middle = world_from_last_.inverse() * step.world_from_middle;
    const Pose motion = scaledMotion(last_from_middle, 1.0 / (frames_lost_ + 1));
    deskewFirstSweep(motion);
    // A checkpoint must repeat this, so the step keeps the pose from before.
    Step moved = step;
    moved.world_from_middle = world_from_last_ * last_from_middle;
    if (moveOn(downsampled, moved))
      map_.add({downsampled.deskewed(motion), moved.world_from_middle});
  } else if (moveOn(downsampled, step)) {
    map_.add(
        {middle && motion_ ? downsampled.deskewed(*motion_) : downsampled, step.world_from_middle});
  }
  if (middle && !step.is_lost && motion_)
    step.world_from_sensor = world_from_last_ * scaledMotion(*motion_, -*middle);
  return step;
}

void Odometry::deskewFirstSweep(const Pose& motion) {
  const KeyFrame first = map_.keyFrames().front();
  world_from_last_ =
      first.world_from_sensor * scaledMotion(motion, first.downsampled.middlePhase().value_or(0));
  motion_ = motion;
  map_.clear();
  map_.add({first.downsampled.deskewed(motion), world_from_last_});
}

Odometry::Step Odometry::stepFor(const DownsampledFrame& downsampled, const Pose& start) {
  if (downsampled.empty()) return {true, world_from_last_, world_from_last_};
  if (map_.keyFrames().empty()) return {false, rigid(start), rigid(start), 1, 1};
  if (downsampled.isScan() != map_.keyFrames().front().downsampled.isScan())
    throw InputError(
        "depth images and clouds cannot be tracked together. Track each sensor apart.");
  // A frame that spans only a few voxels, such as a hand before the lens, fits anywhere.
  constexpr double kLeastDepthShare = 0.1;
  if (downsampled.typicalDepthM() < kLeastDepthShare * map_.typicalDepthM())
    return {true, world_from_last_, world_from_last_};
  return locate(downsampled);
}

bool Odometry::moveOn(const DownsampledFrame& downsampled, const Step& step) {
  if (step.is_lost) {
    ++frames_lost_;
    return false;
  }
  if (!map_.keyFrames().empty() && frames_lost_ == 0)
    motion_ = world_from_last_.inverse() * step.world_from_middle;
  world_from_last_ = step.world_from_middle;
  frames_lost_ = 0;
  map_.followScale(downsampled.typicalDepthM());
  return map_.wants(world_from_last_);
}

Odometry::Step Odometry::locate(const DownsampledFrame& downsampled) {
  constexpr int kMostFramesAhead = 3;
  const Pose expected =
      world_from_last_ *
      scaledMotion(motion_.value_or(Pose{}), std::min(frames_lost_ + 1, kMostFramesAhead));
  const auto reaches = [](const Candidate& found, const AcceptanceThresholds& least) {
    return found.coarse.is_settled && found.coarse.is_held &&
           found.coarse.overlap >= least.overlap && found.coarse.agreement >= least.agreement &&
           found.match.floating <= least.floating && found.match.likeness >= least.likeness;
  };
  const auto is_believed = [&](const Candidate& found) {
    const double surprise_m =
        displacementM(found.fine.world_from_sensor, expected, map_.typicalDepthM());
    const bool is_expected =
        frames_lost_ < kMostFramesAhead && surprise_m < 2 * map_.voxelM(LocalMap::kWide);
    return reaches(found, is_expected ? kAsExpected : kElsewhere) ||
           (reaches(found, kWhollyKnown) && found.fine.score >= kWhollyKnownScore);
  };

  Candidate best = polish(downsampled, std::array{expected, world_from_last_});

  if (!motion_ || frames_lost_ > 0 || !reaches(best, kDoubtless)) {
    const Candidate other = polish(downsampled, searchWidely(downsampled, expected));

    if (is_believed(other) && (!is_believed(best) || other.fine.score > 1.05 * best.fine.score))
      best = other;
  }
  const Pose& pose = best.fine.world_from_sensor;
  return {!is_believed(best), pose, pose, best.coarse.overlap, best.coarse.agreement};
}

Odometry::Candidate Odometry::polish(const DownsampledFrame& downsampled,
                                     std::span<const Pose> guesses) {
  const ConstrainedFit coarse = alignConstrained(downsampled, guesses, kCoarseIcp,
                                                 map_.at(LocalMap::kCoarse), [this]() -> Map& {
                                                   map_.takeColors();
                                                   return map_.at(LocalMap::kCoarse);
                                                 });
  IcpParameters fine_icp = kFineIcp;
  fine_icp.uses_color = coarse.uses_color;
  const Fit fine =
      alignFrom(downsampled, {&coarse.world_from_sensor, 1}, fine_icp, map_.at(LocalMap::kFine))
          .front();
  const KeyFrame& key = map_.nearestTo(fine.world_from_sensor);
  return {fine, coarse,
          matchViews({&downsampled, fine.world_from_sensor},
                     {&key.downsampled, key.world_from_sensor})};
}

/// Tries around the expected pose and at key frames that look alike, and returns the best results.
std::vector<Pose> Odometry::searchWidely(const DownsampledFrame& downsampled,
                                         const Pose& expected) {
  constexpr double kTurnRad = 0.3;
  const double shift_m = 2 * map_.voxelM(LocalMap::kWide);
  const std::vector<Pose> lookalikes = map_.posesOfLookalikes(downsampled, 6);
  std::vector<Pose> guesses = lookalikes;
  guesses.insert(guesses.end(), {expected, world_from_last_});
  for (int i = 0; i < 6; ++i) {
    const Double3 way = unitVector<double>(i / 2) * (i % 2 == 0 ? 1.0 : -1.0);
    guesses.push_back(expected * Pose{smallRotation(way * kTurnRad), {}});
    guesses.push_back(expected * Pose{.translation_m = way * shift_m});
  }
  // The wide level blurs small things away, so the likeliest key frame goes on in any case.
  std::vector<Pose> found{lookalikes.front()};
  for (const Fit& fit : alignFrom(downsampled, guesses, kWideIcp, map_.at(LocalMap::kWide))) {
    const auto is_near = [&](const Pose& other) {
      return displacementM(fit.world_from_sensor, other, map_.typicalDepthM()) <
             map_.voxelM(LocalMap::kCoarse);
    };
    if (found.size() < 6 && std::ranges::none_of(found, is_near))
      found.push_back(fit.world_from_sensor);
  }
  return found;
}

}  // namespace tsdf
