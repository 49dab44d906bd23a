#include "pipeline/posing/dataset_photos.h"

#include "base/parallel.h"
#include "base/spread.h"
#include "io/datasets/photo_pose.h"
#include "slam/slam_frame.h"
#include "slam/twist.h"
#include "surface/texture/grey_image.h"
#include "volume/cpu/wide_vectors.h"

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

/// The sightings of some points, one point after another. They are one thread's task.
struct SightingGroup {
  std::vector<uint32_t> photos;
  std::vector<Double3> points_m;
  /// Where each point's sightings end.
  std::vector<size_t> ends;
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

std::vector<SightingGroup> inGroups(std::span<const std::vector<Sighting>> of_points) {
  std::vector<SightingGroup> groups(divideRoundingUp(of_points.size(), kPointsPerTask));
  parallelFor(groups.size(), [&](size_t i) {
    SightingGroup& group = groups[i];
    const std::span rest = of_points.subspan(i * kPointsPerTask);
    for (const std::vector<Sighting>& of_point :
         rest.first(std::min(rest.size(), kPointsPerTask))) {
      for (const Sighting& sighting : of_point) {
        group.photos.push_back(sighting.photo);
        group.points_m.push_back(sighting.point_m);
      }
      group.ends.push_back(group.photos.size());
    }
  });
  return groups;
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

  Mismatch(const std::vector<GreyPhoto>& photos, std::span<const SightingGroup> groups, int blur)
      : groups_(groups),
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
    std::vector<std::vector<Sums>> parts(groups_.size());
    parallelFor(parts.size(), [&](size_t i) {
      for (const FittedCamera& camera : cameras)
        parts[i].push_back(
            withWideVectors([&] { return sumsOf<kWithSlopes>(groups_[i], camera); }));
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
  [[nodiscard]] FittedCamera moved(const FittedCamera& camera, const double* step,
                                   double times) const {
    const auto [fx, fy, cx, cy] = camera.intrinsics;
    const double zoom = 1 + step[0] * times;
    const Pose move{smallRotation({0, 0, step[3] * times}),
                    Double3{step[4], step[5], step[6]} * (depth_m_ * times)};
    return {{fx * zoom, fy * zoom, cx + fx * step[1] * times, cy + fy * step[2] * times},
            move * camera.color_from_depth};
  }

  /// Where a camera has sightings: as x / z and y / z, with their depths, and in the band's pixels.
  struct Places {
    Array<Double3> rays_and_depths_m;
    Array<double> columns;
    Array<double> rows;
  };

  [[nodiscard]] Places placesOf(std::span<const Double3> points_m, FittedCamera camera) const {
    const size_t count = points_m.size();
    Places places{Array<Double3>(count), Array<double>(count), Array<double>(count)};
    const auto [fx, fy, cx, cy] = camera.intrinsics;
    const double shrink = shrink_;
    for (size_t i = 0; i < count; ++i) {
      const Double3 point_m = camera.color_from_depth * points_m[i];
      const double x = point_m.x / point_m.z;
      const double y = point_m.y / point_m.z;
      places.rays_and_depths_m[i] = {x, y, point_m.z};
      places.columns[i] = (fx * x + cx + 0.5) / shrink - 0.5;
      places.rows[i] = (fy * y + cy + 0.5) / shrink - 0.5;
    }
    return places;
  }

  /// How a grey changes with each of the unknowns.
  struct Slopes {
    double by[kUnknowns];
  };

  [[nodiscard]] Slopes slopesOf(Double3 grey, Double3 ray_and_depth_m,
                                const Intrinsics& lens) const {
    const auto [x, y, depth_m] = ray_and_depth_m;
    const double by_x = grey.y * lens.fx / shrink_;
    const double by_y = grey.z * lens.fy / shrink_;
    const double nearness = depth_m_ / depth_m;
    return {{by_x * x + by_y * y, by_x, by_y, by_y * x - by_x * y, by_x * nearness, by_y * nearness,
             -(by_x * x + by_y * y) * nearness}};
  }

  /// The greys of the sightings that their photos show. The slopes may be left out.
  struct Readings {
    Array<double> greys;
    Array<Slopes> slopes;
    /// Where each point's readings end.
    std::vector<size_t> ends;
  };

  template <bool kWithSlopes>
  [[nodiscard]] Readings read(const SightingGroup& group, const FittedCamera& camera) const {
    // The photos are too large for the caches, so their pixels are asked for so far ahead.
    constexpr size_t kAhead = 16;
    const size_t sightings = group.photos.size();
    const auto [rays_and_depths_m, columns, rows] = placesOf(group.points_m, camera);
    Readings readings{Array<double>(sightings), Array<Slopes>(kWithSlopes ? sightings : 0), {}};
    readings.ends.reserve(group.ends.size());
    size_t count = 0;
    for (size_t i = 0; const size_t end : group.ends) {
      const size_t first = count;
      for (; i < end; ++i) {
        if (const size_t later = i + kAhead; later < sightings)
          bands_[group.photos[later]].prefetch(columns[later], rows[later]);
        const std::optional<Double3> grey = bands_[group.photos[i]].at(columns[i], rows[i]);
        if (!grey || rays_and_depths_m[i].z <= 0) continue;
        if (kWithSlopes)
          readings.slopes[count] = slopesOf(*grey, rays_and_depths_m[i], camera.intrinsics);
        readings.greys[count++] = grey->x;
      }
      // One reading alone has nothing to disagree with.
      if (count < first + 2) count = first;
      if (count > first) readings.ends.push_back(count);
    }
    readings.greys.resize(count);
    return readings;
  }

  /// Each photo's grey is held against the mean of all that show the point.
  template <bool kWithSlopes>
  static void subtractMeans(Readings& readings) {
    for (size_t first = 0; const size_t end : readings.ends) {
      double grey = 0;
      Slopes slopes{};
      for (size_t i = first; i < end; ++i) {
        grey += readings.greys[i];
        for (int k = 0; k < kUnknowns && kWithSlopes; ++k) slopes.by[k] += readings.slopes[i].by[k];
      }
      const double share = 1 / static_cast<double>(end - first);
      for (; first < end; ++first) {
        readings.greys[first] -= grey * share;
        for (int k = 0; k < kUnknowns && kWithSlopes; ++k)
          readings.slopes[first].by[k] -= slopes.by[k] * share;
      }
    }
  }

  /// Each loop does one step for all the sightings, so that it vectorises or its loads overlap.
  template <bool kWithSlopes>
  [[nodiscard]] Sums sumsOf(const SightingGroup& group, const FittedCamera& camera) const {
    constexpr double kOutlierLevels = 12;
    Readings readings = read<kWithSlopes>(group, camera);
    subtractMeans<kWithSlopes>(readings);
    const std::span<const double> residuals = readings.greys;
    Array<double> closeness(residuals.size());
    for (size_t i = 0; i < residuals.size(); ++i)
      closeness[i] = 1 / (1 + residuals[i] * residuals[i] / (kOutlierLevels * kOutlierLevels));
    Sums sums{.count = static_cast<double>(residuals.size())};
    for (size_t i = 0; i < residuals.size(); ++i) {
      if (kWithSlopes)
        sums.system.add(readings.slopes[i].by, -residuals[i], closeness[i] * closeness[i]);
      sums.cost += 1 - closeness[i];
    }
    return sums;
  }

  std::span<const SightingGroup> groups_;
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
  std::vector<SightingGroup> groups = inGroups(sightings);

  const FittedCamera given{photos[0].camera.intrinsics, dataset.color_from_depth};
  FittedCamera camera = given;
  for (const int blur : {4, 2, 1, 0}) {
    const Mismatch mismatch(photos, groups, blur);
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
  groups = inGroups(sightings);
  const Mismatch judge(photos, groups, 0);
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
