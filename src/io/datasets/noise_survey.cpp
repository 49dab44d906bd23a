#include "io/datasets/noise_survey.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/percentile.h"
#include "base/platform.h"
#include "volume/frames/frame_size.h"

namespace tsdf {
namespace {

constexpr size_t kPairs = 12;
constexpr int kPointsPerSide = 48;
/// Readings that differ by more than this share of the depth are of different surfaces.
constexpr double kSameSurfaceShare = 0.1;
constexpr size_t kLeastPoints = 100;

struct PosedIndex {
  size_t index;
  Pose world_from_camera;
};

/// Returns false for a frame that cannot be read. Only a run that fuses it is to fail for that.
bool load(FrameJob job, size_t index, LoadedFrame& loaded) {
  job.source = &job.dataset->frames[index];
  try {
    loadFrame(job, loaded, CacheUse::kKeep);
  } catch (const InputError&) {
    return false;
  }
  return loaded.failure.empty();
}

std::optional<Double3> pointAt(const DepthFrame& frame, const DepthView& readings, int column,
                               int row) {
  if (column < 0 || column >= frame.width || row < 0 || row >= frame.height) return std::nullopt;
  const float raw = rawAt(readings, row * frame.width + column);
  if (!isReading(readings, raw)) return std::nullopt;
  return rayOf(frame.intrinsics, column, row) * (raw / frame.units_per_m);
}

/// Of the frames that face the same spot from the same side, the one at the median distance in the
/// list. A neighbour would share this frame's errors, and the farthest may have drifted.
std::optional<size_t> partnerOf(const DepthFrame& frame, size_t index,
                                std::span<const PosedIndex> frames) {
  std::vector<double> depths_m;
  sampleReadings(frame, 16, [&](double depth_m) { depths_m.push_back(depth_m); });
  if (depths_m.empty()) return std::nullopt;
  const Pose& own = frame.world_from_camera;
  const Double3 spot_m = own * Double3{0, 0, medianOf(depths_m)};
  const Double3 own_sight = normalized(spot_m - own.translation_m);
  // The cosines of 25 and 45 degrees come first, and then of 45 and 90.
  for (const auto& [least_facing, least_alike] : {std::pair(0.9, 0.7), std::pair(0.7, 0.0)}) {
    std::vector<std::pair<size_t, size_t>> by_distance;
    for (const auto& [other, pose] : frames) {
      const Double3 sight = normalized(spot_m - pose.translation_m);
      if (other != index && dot(sight, pose.rotation * Double3{0, 0, 1}) > least_facing &&
          dot(sight, own_sight) > least_alike)
        by_distance.emplace_back(std::max(other, index) - std::min(other, index), other);
    }
    std::ranges::sort(by_distance);
    if (!by_distance.empty()) return by_distance[by_distance.size() / 2].second;
  }
  return std::nullopt;
}

/// The distances between two frames' surfaces, each over the sigma that a noise of 1 would give.
std::vector<double> disagreements(const DepthFrame& frame, const DepthFrame& other) {
  const DepthView readings = readingsOf(frame);
  const DepthView other_readings = readingsOf(other);
  const Pose other_from_own = other.world_from_camera.inverse() * frame.world_from_camera;
  const int span = std::max(static_cast<int>(std::fabs(frame.intrinsics.fx) / 100), 3);
  const int stride = std::max(std::min(frame.width, frame.height) / kPointsPerSide, 1);
  std::vector<double> found;
  forEachReadingOnGrid(frame, stride, [&](int column, int row, double depth_m) {
    const auto near = [&](int right, int down) {
      return pointAt(frame, readings, column + right * span, row + down * span);
    };
    const auto left = near(-1, 0);
    const auto right = near(1, 0);
    const auto above = near(0, -1);
    const auto below = near(0, 1);
    const Double3 point_m = other_from_own * (rayOf(frame.intrinsics, column, row) * depth_m);
    const int pixel = pixelToward(point_m, other);
    if (!left || !right || !above || !below || pixel < 0) return;
    const auto seen_m = pointAt(other, other_readings, pixel % other.width, pixel / other.width);
    if (!seen_m || std::fabs(seen_m->z - point_m.z) > kSameSurfaceShare * seen_m->z) return;
    const Double3 normal =
        other_from_own.rotation * normalized(cross(*right - *left, *below - *above));
    const double sigma = length(Double3{depth_m * depth_m, seen_m->z * seen_m->z, 0});
    const double sigmas = std::fabs(dot(*seen_m - point_m, normal)) / sigma;
    // A floor of a part in 10,000 of the depth keeps exact depth from giving 0.
    if (std::isfinite(sigmas)) found.push_back(std::max(sigmas, 1e-4 / depth_m));
  });
  return found;
}

/// Coarse steps keep a small change to a recording from changing every frame's samples.
double toNearestStep(double value) {
  constexpr std::array kSteps{10.0, 15.0, 22.0, 33.0, 47.0, 68.0, 100.0};
  // Powers of ten are exact, so the result is the double nearest to its decimal.
  double up = 1;
  double down = 1;
  while (value * up / down < 10) up *= 10;
  while (value * up / down >= 100) down *= 10;
  const double digits = value * up / down;
  const auto off = [digits](double step) { return std::max(step / digits, digits / step); };
  return std::ranges::min(kSteps, {}, off) * down / up;
}

}  // namespace

std::optional<double> measureNoise(FrameJob job) {
  job.color = false;
  std::vector<PosedIndex> frames;
  for (size_t index = 0; index < job.dataset->frames.size(); ++index) {
    const std::optional<Pose> pose = job.poseOfFrame(index);
    if (pose && job.dataset->frames[index].skip_reason.empty()) frames.push_back({index, *pose});
  }
  std::vector<std::vector<double>> of_pairs(frames.size() > 1 ? std::min(frames.size(), kPairs)
                                                              : 0);
  // Only a few pairs are held at a time, however many threads there are.
  for (size_t first = 0; first < of_pairs.size(); first += 4) {
    parallelFor(std::min<size_t>(4, of_pairs.size() - first), [&](size_t i) {
      const size_t pair = first + i;
      const size_t index = frames[(2 * pair + 1) * frames.size() / (2 * of_pairs.size())].index;
      LoadedFrame own;
      LoadedFrame other;
      if (!load(job, index, own)) return;
      const std::optional<size_t> partner = partnerOf(own.frame, index, frames);
      // A copy of a frame says nothing of its noise.
      if (partner && load(job, *partner, other) && other.frame.depth_hash != own.frame.depth_hash)
        of_pairs[pair] = disagreements(own.frame, other.frame);
    });
  }
  platform::trimHeap();
  std::vector<double> all;
  for (const std::vector<double>& found : of_pairs)
    all.insert(all.end(), found.begin(), found.end());
  if (all.size() < kLeastPoints) return std::nullopt;
  // This turns the median of a normal distribution's magnitudes into its standard deviation.
  constexpr double kSigmaPerMedian = 1.4826;
  return toNearestStep(std::min(kSigmaPerMedian * medianOf(std::move(all)), 1e5));
}

}  // namespace tsdf
