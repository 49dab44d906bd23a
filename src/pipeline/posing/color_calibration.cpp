#include "pipeline/posing/dataset_photos.h"

#include "base/parallel.h"
#include "base/spread.h"
#include "io/datasets/photo_pose.h"
#include "slam/slam_frame.h"
#include "slam/twist.h"
#include "surface/texture/grey_image.h"

namespace tsdf {
namespace {

constexpr size_t kMostPhotos = 32;
constexpr size_t kPointsPerPhoto = 500;
constexpr int kGreyWidth = 320;
/// The focal length, cx and cy as shares of the first; roll; and a shift in typical depths. A tilt
/// would do the same as cx and cy.
constexpr int kUnknowns = 7;
constexpr size_t kPointsPerTask = 128;
/// A sensor's two cameras are nearer than this share of what they look at. On an orbit the fit can
/// run away, since a camera that is farther back and zooms in shows much the same.
constexpr double kLongestShiftInDepths = 0.25;

struct GreyPhoto {
  GreyImage grey;
  Camera camera;
  SlamFrame depth;
  Pose world_from_depth;
  /// As motionToPhoto().
  Pose motion;
};

/// A point of the surface, in the depth camera's frame at the time of one photo.
struct Sighting {
  uint32_t photo;
  Double3 point_m;
  /// Whether the point was taken from this photo's depth.
  bool is_own;
};

struct FittedCamera {
  Intrinsics intrinsics;
  Pose color_from_depth;
};

int shrinkOf(const Camera& camera) { return std::max(camera.width / kGreyWidth, 1); }

std::vector<GreyPhoto> readPhotos(std::span<const FrameJob> jobs) {
  std::vector<FrameJob> with_photos;
  std::ranges::copy_if(jobs, std::back_inserter(with_photos), [](const FrameJob& job) {
    return job.color && !job.source->color.empty() && !job.source->video_frame;
  });
  with_photos = spreadEvenly(with_photos, kMostPhotos);
  std::vector<std::optional<GreyPhoto>> read(with_photos.size());
  parallelForWithOrderedErrors(read.size(), [&](size_t i) {
    FrameJob job = with_photos[i];
    job.purpose = Purpose::kPhoto;
    LoadedFrame loaded;
    loadFrame(job, loaded, CacheUse::kKeep);
    if (!loaded.failure.empty() || loaded.is_empty) return;
    read[i] = {GreyImage(loaded.color, shrinkOf(loaded.color_camera)), loaded.color_camera,
               slamFrameOf(loaded.frame, {}), loaded.frame.world_from_camera,
               motionToPhoto(job).value_or(Pose{})};
  });
  std::vector<GreyPhoto> photos;
  for (std::optional<GreyPhoto>& photo : read) {
    if (photo && !photo->depth.empty()) photos.push_back(*std::move(photo));
  }
  return photos;
}

/// For each of some points, the photos whose depth shows it. There are at least two.
std::vector<std::vector<Sighting>> findSightings(const std::vector<GreyPhoto>& photos) {
  std::vector<Double3> points_m;
  std::vector<const GreyPhoto*> sources;
  for (const GreyPhoto& photo : photos) {
    photo.depth.forSamples(kPointsPerPhoto, 0, [&](const OrientedPoint& point) {
      points_m.push_back(photo.world_from_depth * point.position_m.as<double>());
    });
    sources.resize(points_m.size(), &photo);
  }
  std::vector<std::vector<Sighting>> sightings(points_m.size());
  parallelRanges(points_m.size(), kPointsPerTask, [&](size_t begin, size_t end) {
    for (uint32_t number = 0; number < photos.size(); ++number) {
      const Pose depth_from_world = photos[number].world_from_depth.inverse();
      for (size_t i = begin; i < end; ++i) {
        const Double3 point_m = depth_from_world * points_m[i];
        const OrientedPoint* seen = photos[number].depth.partnerOf(point_m.as<float>());
        if (seen != nullptr && std::fabs(seen->position_m.z - point_m.z) < 0.01 * point_m.z)
          sightings[i].push_back(
              {number, photos[number].motion * point_m, sources[i] == &photos[number]});
      }
    }
  });
  std::erase_if(sightings, [](const auto& of_point) { return of_point.size() < 2; });
  return sightings;
}

/// The photos in one band of detail, and how they disagree under a camera.
class Mismatch {
 public:
  struct Sums {
    LinearSystem<kUnknowns> system{};
    double cost = 0;
    double count = 0;

    [[nodiscard]] double meanCost() const { return cost / count; }
    Sums operator+(const Sums& more) const {
      return {system + more.system, cost + more.cost, count + more.count};
    }
  };

  Mismatch(const std::vector<GreyPhoto>& photos, std::span<const std::vector<Sighting>> sightings,
           int blur)
      : sightings_(sightings),
        shrink_(shrinkOf(photos[0].camera)),
        depth_m_(photos[0].depth.depth_m),
        bands_(photos.size()) {
    parallelFor(photos.size(),
                [&](size_t i) { bands_[i] = photos[i].grey.band(blur, 4 * blur + 2); });
  }

  /// The tasks are fixed and added in order, so the sums have the same bits on any threads.
  /// Most cameras are only tried, which needs no slopes and leaves the system empty. Several take
  /// little longer than one, since they read the same parts of the photos.
  template <bool kWithSlopes = false>
  [[nodiscard]] std::vector<Sums> sumsFor(const std::vector<FittedCamera>& cameras) const {
    std::vector<std::vector<Sums>> parts(divideRoundingUp(sightings_.size(), kPointsPerTask));
    parallelFor(parts.size(), [&](size_t task) {
      parts[task].resize(cameras.size());
      const size_t end = std::min((task + 1) * kPointsPerTask, sightings_.size());
      for (size_t point = task * kPointsPerTask; point < end; ++point) {
        for (size_t i = 0; i < cameras.size(); ++i)
          addPoint<kWithSlopes>(sightings_[point], cameras[i], parts[task][i]);
      }
    });
    std::vector<Sums> totals(cameras.size());
    for (const std::vector<Sums>& part : parts)
      std::ranges::transform(totals, part, totals.begin(), std::plus());
    return totals;
  }

  /// Noise in the photos' slopes makes a Gauss-Newton step fall short, so it is doubled while that
  /// helps.
  [[nodiscard]] FittedCamera improved(const FittedCamera& camera) const {
    Sums best = sumsFor<true>({camera})[0];
    LinearSystem<kUnknowns> system = best.system;
    // The damping holds what the views cannot tell apart, such as the focal length and the shift
    // along z.
    system.addToDiagonal(1e-4 * system.matrix[1][1]);
    FittedCamera found = camera;
    if (!system.solve()) return found;
    std::vector<FittedCamera> tried;
    for (const double times : {1.0, 2.0, 4.0, 8.0})
      tried.push_back(moved(camera, system.right, times));
    const std::vector<Sums> sums = sumsFor(tried);
    for (size_t i = 0; i < tried.size() && sums[i].meanCost() < best.meanCost(); ++i) {
      best = sums[i];
      found = tried[i];
    }
    return found;
  }

 private:
  struct Reading {
    double value;
    double slopes[kUnknowns];
  };

  [[nodiscard]] FittedCamera moved(const FittedCamera& camera, const double* step,
                                   double times) const {
    const auto [fx, fy, cx, cy] = camera.intrinsics;
    const double zoom = 1 + step[0] * times;
    const Pose move{smallRotation({0, 0, step[3] * times}),
                    Double3{step[4], step[5], step[6]} * (depth_m_ * times)};
    return {{fx * zoom, fy * zoom, cx + fx * step[1] * times, cy + fy * step[2] * times},
            move * camera.color_from_depth};
  }

  /// Where a camera has a sighting: as x / z and y / z, with its depth, and in the band's pixels.
  struct Place {
    double x;
    double y;
    double depth_m;
    double column;
    double row;
  };

  [[nodiscard]] Place placeOf(const Sighting& sighting, const FittedCamera& camera) const {
    const Double3 point_m = camera.color_from_depth * sighting.point_m;
    const double x = point_m.x / point_m.z;
    const double y = point_m.y / point_m.z;
    const auto& [fx, fy, cx, cy] = camera.intrinsics;
    return {x, y, point_m.z, (fx * x + cx + 0.5) / shrink_ - 0.5,
            (fy * y + cy + 0.5) / shrink_ - 0.5};
  }

  [[nodiscard]] std::optional<Reading> read(const GreyImage& band, const Place& place,
                                            const Intrinsics& lens) const {
    const auto [x, y, depth_m, column, row] = place;
    const auto grey = band.at(column, row);
    if (!grey || depth_m <= 0) return std::nullopt;
    const double by_x = grey->y * lens.fx / shrink_;
    const double by_y = grey->z * lens.fy / shrink_;
    const double nearness = depth_m_ / depth_m;
    return Reading{grey->x,
                   {by_x * x + by_y * y, by_x, by_y, by_y * x - by_x * y, by_x * nearness,
                    by_y * nearness, -(by_x * x + by_y * y) * nearness}};
  }

  /// Each photo's grey is held against the mean of all that show the point.
  template <bool kWithSlopes>
  void addPoint(const std::vector<Sighting>& sightings, const FittedCamera& camera,
                Sums& sums) const {
    constexpr double kOutlierLevels = 12;
    std::array<Reading, kMostPhotos> readings;
    size_t count = 0;
    Reading total{};
    // The photos are too large for the caches, so all their pixels are asked for at once.
    std::array<Place, kMostPhotos> places;
    for (size_t k = 0; k < sightings.size(); ++k) {
      places[k] = placeOf(sightings[k], camera);
      bands_[sightings[k].photo].prefetch(places[k].column, places[k].row);
    }
    for (size_t k = 0; k < sightings.size(); ++k) {
      const std::optional<Reading> reading =
          read(bands_[sightings[k].photo], places[k], camera.intrinsics);
      if (!reading) continue;
      readings[count++] = *reading;
      total.value += reading->value;
      for (int i = 0; i < kUnknowns && kWithSlopes; ++i) total.slopes[i] += reading->slopes[i];
    }
    if (count < 2) return;
    const double share = 1 / static_cast<double>(count);
    for (Reading& reading : std::span(readings).first(count)) {
      const double residual = reading.value - total.value * share;
      const double closeness = 1 / (1 + residual * residual / (kOutlierLevels * kOutlierLevels));
      if constexpr (kWithSlopes) {
        for (int i = 0; i < kUnknowns; ++i) reading.slopes[i] -= total.slopes[i] * share;
        sums.system.add(reading.slopes, -residual, closeness * closeness);
      }
      sums.cost += 1 - closeness;
      ++sums.count;
    }
  }

  std::span<const std::vector<Sighting>> sightings_;
  double shrink_;
  double depth_m_;
  std::vector<GreyImage> bands_;
};

/// The numbers are rounded, so that a user can give the same camera again.
InputOptions asOptions(const FittedCamera& camera) {
  const auto& [fx, fy, cx, cy] = camera.intrinsics;
  const Pose depth_from_color = camera.color_from_depth.inverse();
  const Double3& t = depth_from_color.translation_m;
  const auto [w, q] = quaternionOf(depth_from_color.rotation);
  const auto rounded = [](std::vector<double> numbers, double steps_per_unit) {
    for (double& number : numbers) number = std::round(number * steps_per_unit) / steps_per_unit;
    return numbers;
  };
  InputOptions options;
  options.color_intrinsics = rounded({fx, fy, cx, cy}, 1e2);
  options.color_extrinsic = rounded({t.x, t.y, t.z, q.x, q.y, q.z, w}, 1e5);
  return options;
}

}  // namespace

std::optional<InputOptions> calibrateColor(std::span<const FrameJob> jobs) {
  const Dataset& dataset = *jobs.front().dataset;
  if (dataset.options.color_intrinsics || dataset.options.color_extrinsic) return std::nullopt;
  const std::vector<GreyPhoto> photos = readPhotos(jobs);
  const auto is_like_first = [&](const GreyPhoto& photo) {
    return photo.camera.intrinsics == photos[0].camera.intrinsics && photo.camera.lens == Lens{} &&
           photo.camera.width == photos[0].camera.width;
  };
  // Among views that are all alike, a lag of the photos would pass for a place of the camera.
  const auto is_far_from_first = [&](const GreyPhoto& photo) {
    const double depth_m = photo.depth.depth_m;
    return displacementM(photo.world_from_depth, photos[0].world_from_depth, depth_m) >
           0.5 * depth_m;
  };
  if (photos.size() < kMostPhotos / 2 || !std::ranges::all_of(photos, is_like_first) ||
      std::ranges::none_of(photos, is_far_from_first))
    return std::nullopt;
  std::vector<std::vector<Sighting>> sightings = findSightings(photos);

  const FittedCamera given{photos[0].camera.intrinsics, dataset.color_from_depth};
  FittedCamera camera = given;
  for (const int blur : {4, 2, 1, 0}) {
    const Mismatch mismatch(photos, sightings, blur);
    // The coarse bands need only come near, and the finest is slow to settle.
    for (int step = 0; step < (blur > 0 ? 3 : 12); ++step) camera = mismatch.improved(camera);
  }
  const Pose change = camera.color_from_depth * given.color_from_depth.inverse();
  if (length(change.translation_m) > kLongestShiftInDepths * photos[0].depth.depth_m)
    return std::nullopt;
  // A point lies on a pixel of its own photo, whose noise any shift of the camera would smooth. So
  // only the other photos judge the fit.
  for (std::vector<Sighting>& of_point : sightings)
    std::erase_if(of_point, [](const Sighting& sighting) { return sighting.is_own; });
  const Mismatch judge(photos, sightings, 0);
  const std::vector<Mismatch::Sums> sums = judge.sumsFor({given, camera});
  const Mismatch::Sums& before = sums[0];
  const Mismatch::Sums& after = sums[1];
  const bool is_better = after.count > std::max(2000.0, 0.7 * before.count) &&
                         after.meanCost() < 0.98 * before.meanCost() - 1e-3;
  return is_better ? std::optional(asOptions(camera)) : std::nullopt;
}

std::optional<InputOptions> fitColorCamera(FusionPlan& plan) {
  if (std::exchange(plan.has_checked_color_camera, true) || plan.datasets.size() > 1) return {};
  std::optional<InputOptions> fitted = calibrateColor(plan.jobs);
  if (!fitted) return {};
  const auto calibrated = std::make_shared<Dataset>(*plan.datasets[0]);
  applyColorCamera(*fitted, *calibrated);
  for (FrameJob& job : plan.jobs) {
    job.source = &calibrated->frames[frameIndexOf(job)];
    job.dataset = calibrated.get();
  }
  plan.datasets[0] = calibrated;
  return fitted;
}

}  // namespace tsdf
