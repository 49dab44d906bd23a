#include "slam/edge.h"

namespace tsdf {
namespace {

/// Runs ICP on a few points, with a kernel that narrows from `width`.
Pose alignCoarsely(const FramePair& pair, Pose guess, std::span<const Match> matches,
                   double width) {
  while (width > kSlam.first_width / 10) {
    pair.descend(guess, matches, {kSlam.coarse_samples, width}, 6);
    width /= 2;
  }
  return guess;
}

Edge alignFinely(const FramePair& pair, Pose pose) {
  std::vector<Match> matches;
  if (pair.hasFeatures()) matches = matchNear(pair.source.features, pair.target.features, pose);
  const PairCost found = pair.descend(pose, matches, {}, 6);
  const Matrix6 information =
      found.cost.information + informationOfSlack(kSlam.free_slack, pair.depthM());
  return {.target_from_source = rigid(pose),
          .information = information,
          .slack = slackOf(information, pair.source, pose),
          .depth_m = pair.depthM(),
          .agreement = pair.agreementAt(pose),
          .tightness = found.tightness,
          .inliers = found.inliers,
          .of_scans = pair.source.isScan()};
}

std::vector<Pose> guessesAround(const Pose& guess, const FramePair& pair) {
  const double shift_m = kSlam.search_shift * pair.depthM();
  std::vector<Pose> guesses;
  for (int i = 0; i < 6; ++i) {
    const Double3 way = unitVector<double>(i / 2) * (i % 2 == 0 ? 1.0 : -1.0);
    guesses.push_back(guess * Pose{smallRotation(way * kSlam.search_turn_rad), {}});
    guesses.push_back(guess * Pose{.translation_m = way * shift_m});
  }
  return guesses;
}

/// Keeps the best fit of those that it is offered.
class EdgeSearch {
 public:
  explicit EdgeSearch(const FramePair& pair) : pair_(pair) {}

  /// Of the places that the guesses lead to, only the best few are aligned finely.
  void tryGuesses(std::span<const Pose> guesses) {
    constexpr size_t kMostFinished = 2;
    std::vector<std::pair<double, Pose>> found;
    for (const Pose& guess : guesses) {
      const Pose pose = alignCoarsely(pair_, guess, {}, kSlam.first_width);
      if (!isNew(pose)) continue;
      const Agreement agreement = guesses.size() > 1 ? pair_.agreementAt(pose) : Agreement{};
      found.emplace_back(agreement.overlap - 2 * agreement.conflict, pose);
    }
    std::ranges::stable_sort(found, std::greater(), &std::pair<double, Pose>::first);
    for (size_t i = 0; i < std::min(found.size(), kMostFinished); ++i) finish(found[i].second);
  }

  void tryFeatures() {
    if (!pair_.hasFeatures()) return;
    const std::span from = pair_.source.features;
    const std::span to = pair_.target.features;
    if (const auto consensus = findConsensus(from, to, matchAnywhere(from, to)))
      finish(alignCoarsely(pair_, consensus->target_from_source, consensus->inliers, 0.02));
  }

  /// Whether a further search is of no use. Photos that do not confirm a fit leave a doubt.
  [[nodiscard]] bool isDone() const {
    return best.isSure() && (!pair_.hasFeatures() || best.inliers >= 3 * kSlam.sure_inliers);
  }

  Edge best;

 private:
  bool isNew(const Pose& pose) {
    const double depth_m = pair_.depthM();
    const auto is_near = [&](const Pose& other) {
      return displacementM(pose, other, depth_m) < 0.02 * depth_m;
    };
    if (std::ranges::any_of(reached_, is_near)) return false;
    reached_.push_back(pose);
    return true;
  }

  void finish(const Pose& pose) {
    const Edge edge = alignFinely(pair_, pose);
    if (edge.beats(best)) best = edge;
  }

  const FramePair& pair_;
  std::vector<Pose> reached_;
};

}  // namespace

Edge Edge::assumed(size_t source, size_t target, const Pose& target_from_source, double slack,
                   double depth_m) {
  return {static_cast<uint32_t>(source),
          static_cast<uint32_t>(target),
          target_from_source,
          informationOfSlack(slack, depth_m),
          slack,
          depth_m,
          {}};
}

bool Edge::isPlausible() const {
  const SensorConstants& sensor = of_scans ? kSlam.scan : kSlam.image;
  // The more else there is that fits, the more may have moved.
  const double moving = kSlam.most_moving * (inliers >= kSlam.sure_inliers ? 1 : agreement.overlap);
  const double most_conflict = std::max(sensor.plausible_conflict, moving);
  return agreement.overlap >= kSlam.least_overlap && agreement.conflict <= most_conflict &&
         agreement.likeness >= kSlam.plausible_likeness;
}

bool Edge::isSure() const {
  const SensorConstants& sensor = of_scans ? kSlam.scan : kSlam.image;
  if (!holds() || agreement.likeness < kSlam.sure_likeness) return false;
  return inliers >= kSlam.sure_inliers ? agreement.overlap >= kSlam.least_overlap &&
                                             agreement.conflict <= sensor.plausible_conflict
                                       : agreement.overlap >= kSlam.sure_overlap &&
                                             agreement.conflict <= sensor.sure_conflict;
}

double Edge::score() const {
  // A frame that stays at rest overlaps most, so overlap counts only until there is enough.
  const double overlap = std::min(agreement.overlap / kSlam.sure_overlap, 1.0);
  const auto matched = static_cast<double>(inliers);
  return overlap * (1 + tightness) + matched / (matched + 10) + 0.5 * agreement.likeness -
         4 * agreement.conflict;
}

std::vector<Pose> headingsFor(const FrameSummary& frame) {
  // This rotation's argument is twice the tangent of half its angle.
  const Pose twelfth_turn{smallRotation({0, 0, 0.536}), {}};
  std::vector<Pose> guesses(frame.isScan() ? 12 : 1);
  for (size_t i = 1; i < guesses.size(); ++i) guesses[i] = guesses[i - 1] * twelfth_turn;
  return guesses;
}

Edge findEdge(const FramePair& pair, std::span<const Pose> guesses, Search search) {
  EdgeSearch found(pair);
  if (!guesses.empty()) found.tryGuesses(guesses.first(1));
  if (!found.isDone() && search != Search::kGuesses) found.tryFeatures();
  if (!found.isDone() && guesses.size() > 1) found.tryGuesses(guesses.subspan(1));
  if (!found.best.isSure() && search == Search::kWide)
    found.tryGuesses(guessesAround(guesses.front(), pair));
  return found.best;
}

}  // namespace tsdf
