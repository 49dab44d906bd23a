#include "slam/live_tracker.h"

#include "base/parallel.h"
#include "slam/movers.h"
#include "tsdf/errors.h"

namespace tsdf {

bool canHoldAnother(const SlamFrame& frame) {
  return !frame.empty() && findEdge({frame, frame}, std::array{Pose{}}, Search::kGuesses).holds();
}

FoundPose LiveTracker::track(SlamFrame frame, const Pose& start,
                             const std::optional<Pose>& odometry) {
  if (!frame.empty() && last_.frame && frame.isScan() != last_.frame->isScan())
    throw InputError(
        "depth images and clouds cannot be tracked together. Track each sensor apart.");
  if (!frame.empty() && !last_.frame) {
    last_odometry_ = odometry;
    moveOn(std::move(frame), rigid(start));
    return {rigid(start), false, 1, 1};
  }
  const bool has_odometry = odometry && last_odometry_;
  const auto steps = static_cast<double>(frames_lost_ + 1);
  const Pose motion = has_odometry ? rigid(last_odometry_->inverse() * *odometry)
                                   : scaledMotion(motion_.value_or(Pose{}), std::min(steps, 3.0));
  FoundPose found{last_.world_from_sensor * motion};
  ++frames_lost_;
  if (frame.empty()) return found;

  if (frame.repeatsPhotoOf(*last_.frame)) frame = frame.withoutPhoto();
  if (motion_ && frame.isSweep())
    frame = frame.deskewed(has_odometry ? scaledMotion(motion, 1 / steps) : *motion_);
  if (frame.empty()) return found;
  const Edge prior =
      Edge::assumed(0, 0, found.world_from_sensor, kSlam.most_slack / 2, frame.depth_m);
  std::optional<Pose> followed = follow(frame, motion, has_odometry);
  if (followed && slides_ <= kSlam.most_bridged) {
    if (!frame.isScan()) eraseMovers(frame, *followed);
    found = settle(frame, *followed, has_odometry ? &prior : nullptr);
  } else if (const FoundPose elsewhere = relocalize(frame);
             !elsewhere.is_lost &&
             (!followed || displacementM(elsewhere.world_from_sensor, *followed, frame.depth_m) <
                               (kSlam.surprise + adrift_) * frame.depth_m)) {
    found = elsewhere;
    motion_ = Pose{};
    frames_lost_ = kSlam.frames_back;
  }
  // A first frame that shows too little must not lose all the others.
  if (found.is_lost && !motion_ && canHoldAnother(frame) && !canHoldAnother(*keys_[0].frame)) {
    *this = {};
    return track(std::move(frame), start, odometry);
  }
  if (found.is_lost) {
    if (followed) slideOn(std::move(frame), *followed);
    return found;
  }

  const Pose moved = last_.world_from_sensor.inverse() * found.world_from_sensor;
  if (!motion_ && frame.isSweep()) {
    // The first sweep could not be de-skewed until the second showed the motion.
    const Pose each = scaledMotion(moved, 1 / steps);
    const Pose first = last_.world_from_sensor * scaledMotion(each, last_.frame->middlePhase());
    keys_ = {{std::make_shared<SlamFrame>(last_.frame->deskewed(each)), first}};
    frame = frame.deskewed(each);
    found.world_from_sensor = first * moved;
  }
  if (!motion_ || (frames_lost_ == 1 && slides_ == 0)) motion_ = scaledMotion(moved, 1 / steps);
  last_odometry_ = odometry;
  const Pose middle_from_start = scaledMotion(*motion_, -frame.middlePhase());
  moveOn(std::move(frame), found.world_from_sensor);
  found.world_from_sensor = found.world_from_sensor * middle_from_start;
  return found;
}

std::optional<Pose> LiveTracker::follow(const SlamFrame& frame, const Pose& motion,
                                        bool has_odometry) const {
  const Edge step = findEdge({frame, *last_.frame}, std::array{motion, Pose{}}, Search::kWide);
  const bool is_recent = has_odometry || frames_lost_ <= kSlam.frames_back;
  // After a frame that fitted nowhere, the sensor may have jumped.
  const bool fits = has_odometry || frames_lost_ == 1 ? step.isPlausible() : step.isSure();
  if (!step.isUnmistakable() && !(is_recent && fits && step.isExpectedAfter(motion)))
    return std::nullopt;
  return last_.world_from_sensor * step.target_from_source;
}

void LiveTracker::eraseMovers(SlamFrame& frame, Pose& pose) const {
  const auto near = keysNear(frame, pose);
  std::vector<MoverMarks> of_witnesses(std::min(near.size(), kSlam.live_targets));
  parallelFor(of_witnesses.size(), [&](size_t i) {
    const Placed& key = keys_[near[i].second];
    const Pose guess = key.world_from_sensor.inverse() * pose;
    of_witnesses[i].askWitness({frame, *key.frame}, guess, guess);
  });
  MoverMarks marks;
  for (const MoverMarks& more : of_witnesses) marks.add(more);
  if (marks.empty()) return;
  SlamFrame rest = marks.erasedFrom(frame);
  if (rest.empty()) return;
  frame = std::move(rest);
  const Pose motion = last_.world_from_sensor.inverse() * pose;
  pose = last_.world_from_sensor *
         findEdge({frame, *last_.frame}, {&motion, 1}, Search::kGuesses).target_from_source;
}

FoundPose LiveTracker::relocalize(const SlamFrame& frame) {
  for (; keys_indexed_ < keys_.size(); ++keys_indexed_)
    places_.add(keys_indexed_, keys_[keys_indexed_].frame->features);
  std::vector<size_t> likely = places_.lookalikesOf(frame.features);
  likely.resize(std::min(likely.size(), kSlam.loop_candidates));
  std::vector<std::pair<int, size_t>> by_outline;
  by_outline.reserve(keys_.size());
  for (size_t i = 0; i < keys_.size(); ++i)
    by_outline.emplace_back(unlikenessOf(frame.outline, keys_[i].frame->outline), i);
  std::ranges::sort(by_outline);
  for (size_t i = 0; i < std::min(by_outline.size(), kSlam.loop_candidates); ++i) {
    if (std::ranges::count(likely, by_outline[i].second) == 0)
      likely.push_back(by_outline[i].second);
  }

  std::vector<std::pair<double, Pose>> fits;
  for (const size_t key : likely) {
    const Edge edge = findEdge({frame, *keys_[key].frame}, headingsFor(frame), Search::kWide);
    if (edge.isSure())
      fits.emplace_back(edge.score(), keys_[key].world_from_sensor * edge.target_from_source);
  }
  if (fits.empty()) return {};
  const auto [score, pose] = std::ranges::max(fits, {}, &std::pair<double, Pose>::first);
  for (const auto& [other_score, other] : fits) {
    // Two places that fit about as well leave it open.
    if (other_score > 0.9 * score &&
        displacementM(pose, other, frame.depth_m) > kSlam.surprise * frame.depth_m)
      return {};
  }
  FoundPose found = settle(frame, pose, nullptr);
  found.is_lost = found.is_lost || 1 - found.agreement > frame.sensor().sure_conflict;
  return found;
}

FoundPose LiveTracker::settle(const SlamFrame& frame, Pose pose, const Edge* odometry) const {
  std::vector<const Placed*> targets;
  for (const auto& [distance, key] : keysNear(frame, pose)) {
    if (targets.size() < kSlam.live_targets && distance < 1) targets.push_back(&keys_[key]);
  }
  const bool is_last_a_key = std::ranges::count(targets, last_.frame, &Placed::frame) > 0;
  if (targets.empty() || (frames_lost_ == 1 && !is_last_a_key)) targets.push_back(&last_);
  const auto target_from_frame = [&](size_t i) {
    return targets[i]->world_from_sensor.inverse() * pose;
  };
  const auto pair_with = [&](size_t i) { return FramePair{frame, *targets[i]->frame}; };
  std::vector<std::vector<Match>> matches(targets.size());
  parallelFor(frame.has_features ? targets.size() : 0, [&](size_t i) {
    matches[i] = matchNear(frame.features, targets[i]->frame->features, target_from_frame(i));
  });

  std::vector<Quadratic> costs(targets.size());
  Quadratic cost;
  for (const double width : {0.008, 0.0, 0.0}) {
    // The twist is one in the frame's own coordinates.
    cost = {informationOfSlack(kSlam.free_slack, frame.depth_m)};
    if (odometry != nullptr) {
      cost = {odometry->information,
              odometry->information * twistOf(pose.inverse() * odometry->target_from_source)};
    }
    parallelFor(targets.size(), [&](size_t i) {
      const Pose motion = target_from_frame(i);
      const PairCost found =
          pair_with(i).costAt(motion, matches[i], {kSlam.fine_samples, width, i});
      costs[i] = found.cost.inTermsOf(adjointOf(motion));
    });
    for (const Quadratic& more : costs) cost = cost + more;
    pose = rigid(pose * motionOf(cost.information.inverse().value_or(Matrix6{}) * cost.pull));
  }

  FoundPose found{pose, slackOf(cost.information, frame, {}) > kSlam.most_slack};
  double conflict = 0;
  double weight = 1e-9;
  std::vector<Agreement> agreements(targets.size());
  parallelFor(targets.size(),
              [&](size_t i) { agreements[i] = pair_with(i).agreementAt(target_from_frame(i)); });
  for (const Agreement& agreement : agreements) {
    found.overlap = std::max(found.overlap, agreement.overlap);
    conflict += agreement.conflict * agreement.overlap;
    weight += agreement.overlap;
  }
  found.agreement = 1 - conflict / weight;
  return found;
}

std::vector<std::pair<double, size_t>> LiveTracker::keysNear(const SlamFrame& frame,
                                                             const Pose& pose) const {
  const ViewCentre view(frame, pose);
  std::vector<std::pair<double, size_t>> near;
  for (size_t i = 0; i < keys_.size(); ++i) {
    // Where only some frames have photos, those that do must meet each other.
    const double penalty =
        frame.has_features && !keys_[i].frame->has_features ? 2 * kSlam.live_key_spacing : 0;
    near.emplace_back(view.distanceTo({*keys_[i].frame, keys_[i].world_from_sensor}) + penalty, i);
  }
  std::ranges::sort(near);
  return near;
}

void LiveTracker::slideOn(SlamFrame frame, const Pose& pose) {
  adrift_ += slideAllowance(last_.world_from_sensor.inverse() * pose, frame.depth_m);
  slides_ += motion_ ? frames_lost_ : kSlam.most_bridged + 1;
  last_ = {std::make_shared<SlamFrame>(std::move(frame)), pose};
  last_odometry_.reset();
  frames_lost_ = 0;
}

void LiveTracker::moveOn(SlamFrame frame, const Pose& pose) {
  const auto near = keysNear(frame, pose);
  last_ = {std::make_shared<SlamFrame>(std::move(frame)), pose};
  frames_lost_ = slides_ = 0;
  adrift_ = 0;
  if (!near.empty() && near.front().first < kSlam.live_key_spacing) return;
  if (keys_.size() == kSlam.live_keys) {
    keys_.erase(keys_.begin() + static_cast<ptrdiff_t>(near.back().second));
    places_ = {};
    keys_indexed_ = 0;
  }
  keys_.push_back(last_);
}

}  // namespace tsdf
