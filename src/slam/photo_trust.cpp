#include "slam/photo_trust.h"

#include "base/parallel.h"

namespace tsdf {

void dropRepeatedPhotos(FrameStore& frames) {
  std::vector<bool> repeats(frames.size());
  for (size_t i = 1; i < frames.size(); ++i) repeats[i] = frames[i].repeatsPhotoOf(frames[i - 1]);
  frames.change(repeats,
                [](const SlamFrame& frame, size_t /*index*/) { return frame.withoutPhoto(); });
}

bool photosContradictDepth(const FrameStore& frames) {
  constexpr size_t kMostPairs = 32;
  constexpr double kLeastPairs = 5;
  std::vector<size_t> photos;
  for (size_t i = 0; i < frames.size(); ++i) {
    if (frames[i].has_features) photos.push_back(i);
  }
  enum Vote : uint8_t { kNone, kAgrees, kContradicts };
  std::vector<Vote> votes(std::min(std::max<size_t>(photos.size(), 1) - 1, kMostPairs));
  parallelFor(votes.size(), [&](size_t k) {
    const size_t at = k * (photos.size() - 1) / votes.size();
    frames.withPair(photos[at + 1], photos[at], [&](const FramePair& pair) {
      const std::span from = pair.source.features;
      const std::span to = pair.target.features;
      const auto by_photos = findConsensus(from, to, matchAnywhere(from, to));
      if (!by_photos || by_photos->inliers.size() < kSlam.sure_inliers) return;
      const Edge by_depth = findEdge({pair.source.withoutPhoto(), pair.target.withoutPhoto()},
                                     {&by_photos->target_from_source, 1}, Search::kWide);
      if (!by_depth.isSure() || by_depth.slack > kSlam.most_slack / 2) return;
      const size_t inliers =
          pair.costAt(by_depth.target_from_source, by_photos->inliers, {}).inliers;
      votes[k] = inliers > 0 ? kAgrees : kContradicts;
    });
  });
  const auto against = static_cast<double>(std::ranges::count(votes, kContradicts));
  const double cast = against + static_cast<double>(std::ranges::count(votes, kAgrees));
  return cast >= kLeastPairs && against > kSlam.most_contradicting * cast;
}

}  // namespace tsdf
