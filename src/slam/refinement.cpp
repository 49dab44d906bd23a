#include "slam/refinement.h"

#include "slam/fit.h"
#include "slam/path_error.h"

namespace tsdf {
namespace {

constexpr size_t kParts = 10;
constexpr int kPassesPerLevel = 4;
/// The voxels of the levels, in those of the finest.
constexpr double kLevelScales[] = {2, 1};
/// A model is sharpest if its far surfaces have a say too.
constexpr IcpParameters kRefiningIcp{4000, 8, {1.3}};
constexpr IcpParameters kMeasuring{1000, 0, {1.3}};
constexpr size_t kFramesAtOnce = 32;

/// Less of a gain in the score than this comes from the grid, and not from better poses.
constexpr double kLeastGainInPass = 2e-4;
constexpr double kLeastGain = 2e-3;

/// All frames in a map of one resolution.
class Level {
 public:
  Level(const VolumeSettings& settings, const MapOptions& options,
        const DownsampledSource& downsampled_frames, std::vector<Pose>& poses)
      : map_(settings, options), downsampled_frames_(downsampled_frames), poses_(poses) {
    apply(0, poses.size(), Pass::kAdd);
  }

  [[nodiscard]] double score() {
    double sum = 0;
    forEachBatch(0, poses_.size(),
                 [&](size_t /*first*/, std::span<const PosedDownsampledFrame> batch) {
                   for (const Fit& fit : alignEach(batch, kMeasuring, map_)) sum += fit.score;
                 });
    return sum / static_cast<double>(poses_.size());
  }

  /// The cuts between the parts move with `pass`, so that no two frames always go out together.
  void realignAll(int pass) {
    const size_t size = divideRoundingUp(poses_.size(), kParts);
    size_t end = size - size * (pass * 3 % 8) / 8;
    for (size_t first = 0; first < poses_.size(); first = std::exchange(end, end + size))
      realign(first, std::min(end, poses_.size()));
  }

 private:
  template <typename Visit>
  void forEachBatch(size_t first, size_t end, const Visit& visit) {
    for (; first < end; first += kFramesAtOnce) {
      const auto held = downsampled_frames_(first, std::min(kFramesAtOnce, end - first));
      std::vector<PosedDownsampledFrame> batch(held.size());
      for (size_t i = 0; i < held.size(); ++i) batch[i] = {held[i].get(), poses_[first + i]};
      visit(first, batch);
    }
  }

  void apply(size_t first, size_t end, Pass pass) {
    forEachBatch(first, end, [&](size_t /*first*/, std::span<const PosedDownsampledFrame> batch) {
      integrate(batch, pass, false, map_);
    });
  }

  void realign(size_t first, size_t end) {
    apply(first, end, Pass::kRemove);
    forEachBatch(first, end, [&](size_t start, std::span<const PosedDownsampledFrame> batch) {
      const std::vector<Fit> fits = alignEach(batch, kRefiningIcp, map_);
      for (size_t i = 0; i < fits.size(); ++i) {
        if (fits[i].overlap >= 0.3 && fits[i].agreement >= 0.5 &&
            fits[i].leastEigenvalue() >= 2 * kLeastEigenvalue)
          poses_[start + i] = fits[i].world_from_sensor;
      }
    });
    apply(first, end, Pass::kAdd);
  }

  Map map_;
  const DownsampledSource& downsampled_frames_;
  std::vector<Pose>& poses_;
};

/// The median of the typical depths of some frames, and the finest grid, which suits it.
std::pair<double, VolumeSettings> scaleOf(size_t frames,
                                          const DownsampledSource& downsampled_frames) {
  std::vector<double> depths_m;
  bool of_scans = false;
  for (size_t i = 0; i < frames; i += 1 + frames / 16) {
    const auto downsampled = downsampled_frames(i, 1).front();
    if (downsampled->empty()) continue;
    depths_m.push_back(downsampled->typicalDepthM());
    of_scans = downsampled->isScan();
  }
  std::ranges::sort(depths_m);
  const double depth_m = depths_m.empty() ? 1 : depths_m[depths_m.size() / 2];
  return {depth_m, alignmentSettings(depth_m / (of_scans ? 60 : 90))};
}

/// Moves all poses together, so that what they see lies as near as can be to where it was given.
void moveIntoWorldOf(std::span<const Pose> given, double depth_m, std::vector<Pose>& poses) {
  std::vector<Double3> from_m;
  std::vector<Double3> to_m;
  for (size_t i = 0; i < poses.size(); ++i) {
    for (const Double3 arm : {Double3{-1, -1, 1}, {1, 1, 1}, {1, -1, -1}, {-1, 1, -1}}) {
      from_m.push_back(poses[i] * (arm * depth_m));
      to_m.push_back(given[i] * (arm * depth_m));
    }
  }
  const Pose given_from_refined = bestRigidMotion(from_m, to_m);
  for (Pose& pose : poses) pose = given_from_refined * pose;
}

}  // namespace

Refinement refinePoses(std::span<const Pose> given, const DownsampledSource& downsampled_frames,
                       const MapOptions& options,
                       const std::function<void(size_t, size_t)>& progress) {
  Refinement result{{given.begin(), given.end()}};
  std::vector<Pose>& poses = result.poses;
  const auto [depth_m, finest] = scaleOf(given.size(), downsampled_frames);
  result.score_before = Level(finest, options, downsampled_frames, poses).score();
  int pass = 0;
  for (const double scale : kLevelScales) {
    VolumeSettings settings = finest;
    settings.voxel_size_m *= scale;
    settings.truncation_m *= scale;
    Level level(settings, options, downsampled_frames, poses);
    result.score_after = level.score();
    for (int left = kPassesPerLevel; left > 0; --left, ++pass) {
      progress(pass, std::size(kLevelScales) * kPassesPerLevel);
      const std::vector<Pose> before = poses;
      level.realignAll(pass);
      const double score = level.score();

      if (score < result.score_after + kLeastGainInPass) {
        poses = before;
        ++result.passes_undone;
        pass += left;
        break;
      }
      result.score_after = score;
      ++result.passes_kept;
    }
  }
  if (result.score_after < result.score_before + kLeastGain) {
    return {{given.begin(), given.end()},
            result.score_before,
            result.score_before,
            0,
            result.passes_kept + result.passes_undone};
  }
  moveIntoWorldOf(given, 0.45 * depth_m, poses);
  return result;
}

}  // namespace tsdf
