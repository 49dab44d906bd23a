// Turns a cloud file into a scan: where it was seen from, and which of its points count.

#include <algorithm>

#include "blocks/key_index.h"
#include "blocks/summary.h"
#include "formats/geometry/cloud_file.h"
#include "rules/packing.h"
#include "sources/deskew.h"
#include "sources/frame_loader.h"

namespace tsdf {
namespace {

/// Where a cloud was seen from, in its own coordinates, and where those lie in the world.
struct Placement {
  Pose world_from_cloud;
  Viewing viewing = Viewing::kFromOrigin;
  /// The sensor, or with none the middle of the cloud.
  Double3 origin_m{};
  std::string reading;
};

Bounds boundsOf(const Cloud& cloud) {
  Bounds bounds;
  for (const Double3& point_m : cloud.points) {
    if (isMeasured(point_m)) bounds.take(point_m);
  }
  return bounds;
}

Pose viewpointOf(const Cloud& cloud, const Path& file) {
  if (!cloud.viewpoint)
    throw InputError(Message(file, ": there is no VIEWPOINT to take the pose from. Pass {poses}."));
  requireRigid(*cloud.viewpoint, concat(file, ": VIEWPOINT"));
  return *cloud.viewpoint;
}

/// Decides where a cloud was seen from, when there is nothing to go by but its own file.
void placeLoneCloud(const Cloud& cloud, const FrameJob& job, Placement& place) {
  const CloudOptions reading = job.dataset->scans.value_or(CloudOptions{});
  const Path& file = job.source->file;
  const Double3 viewpoint_m = cloud.viewpoint.value_or(Pose{}).translation_m;
  const auto with_normals =
      static_cast<size_t>(std::ranges::count_if(cloud.normals, isMeasured<float>));
  if (2 * with_normals >
      static_cast<size_t>(std::ranges::count_if(cloud.points, isMeasured<double>))) {
    place.viewing = Viewing::kUnknown;
    place.reading = "coordinates as they are; the file's normals tell front from back";
  } else if (isMeasured(viewpoint_m) && !reading.frame) {
    throw InputError(Message(
        file, ": VIEWPOINT puts the sensor at (", viewpoint_m.x, ", ", viewpoint_m.y, ", ",
        viewpoint_m.z,
        "), and the file does not say what the points are relative to. Pass {cloud-frame world} if "
        "they are in world coordinates, or {cloud-frame viewpoint} if they are relative to that "
        "pose."));
  } else if (reading.frame == CloudFrame::kWorld && isMeasured(viewpoint_m)) {
    place.origin_m = viewpoint_m;
    place.reading = "points in world coordinates, seen from each file's VIEWPOINT";
  } else {
    const Bounds bounds = boundsOf(cloud);
    const double distance_m = length(bounds.centre());
    const bool among_many = reading.frame == CloudFrame::kWorld && job.dataset->frames.size() > 1;
    if (!bounds.empty() &&
        (among_many || distance_m > std::max(30 * length(bounds.size()), 100.0))) {
      throw InputError(Message(
          file,
          ": the cloud has no normals, and nothing says where it was seen from; its middle is ",
          distance_m,
          " m from the origin. Pass {poses}, {sensor-position X,Y,Z}, or for an aerial scan "
          "{view-direction 0,0,-1}."));
    }
    place.reading = "coordinates as they are, seen from the origin (see --sensor-position)";
  }
}

Placement placeCloud(const Cloud& cloud, const FrameJob& job) {
  const CloudOptions reading = job.dataset->scans.value_or(CloudOptions{});
  const Pose& pose = job.source->world_from_sensor;
  Placement place{
      pose, Viewing::kFromOrigin, {}, "points relative to the sensor, placed by the poses"};
  if (reading.frame == CloudFrame::kViewpoint) {
    place = {pose * viewpointOf(cloud, job.source->file),
             Viewing::kFromOrigin,
             {},
             "points relative to each file's VIEWPOINT"};
  } else if (reading.frame == CloudFrame::kWorld) {
    place = {{},
             Viewing::kFromOrigin,
             pose.translation_m,
             "points in world coordinates, seen from the poses"};
  }
  if (reading.sensor_position_m) {
    place.origin_m = *reading.sensor_position_m;
    place.reading = "seen from --sensor-position";
  } else if (reading.view_direction) {
    place.viewing = Viewing::kAlongDirection;
    place.reading = "seen from far away, along parallel rays";
  } else if (!reading.has_poses && reading.frame != CloudFrame::kViewpoint) {
    placeLoneCloud(cloud, job, place);
  }
  if (place.viewing != Viewing::kFromOrigin) {
    const Bounds bounds = boundsOf(cloud);
    place.origin_m = bounds.empty() ? Double3{} : bounds.centre();
    place.reading += "; no range applies";
  }
  return place;
}

/// A sensor sits among its points, so points that lie around its pose are in world coordinates.
bool looksLikeWorldCoordinates(const LoadedScan& scan, Double3 sensor_m, const Cloud& cloud) {
  size_t nearer = 0;
  size_t looked_at = 0;
  for (size_t i = 0; i < cloud.points.size(); i += 16) {
    if (!isMeasured(cloud.points[i])) continue;
    ++looked_at;
    nearer += 2 * length(cloud.points[i] - sensor_m) < length(cloud.points[i]) ? 1 : 0;
  }
  return scan.frame.viewing == Viewing::kFromOrigin && length(sensor_m) > 10 &&
         10 * nearer > 7 * looked_at;
}

/// Drivers of sensors with no camera often write a colour field, and leave it zero.
bool hasBlankColors(const Cloud& cloud) {
  return !cloud.colors.empty() && std::ranges::all_of(cloud.colors, [](Rgba color) {
    return channelOf(color, 0) + channelOf(color, 1) + channelOf(color, 2) == 0;
  });
}

/// Times that make no sense are an error only if the user asked for de-skewing.
std::vector<float> phasesIfAny(const Cloud& cloud, const FrameJob& job, bool required) {
  try {
    return required || !cloud.times.empty() ? phasesOf(cloud, job) : std::vector<float>();
  } catch (const InputError&) {
    if (required) throw;
    return {};
  }
}

void keepUsablePoints(const Cloud& cloud, std::span<const float> phases, const Placement& place,
                      const FrameJob& job, LoadedScan& loaded) {
  DepthRange range = place.viewing == Viewing::kFromOrigin ? job.range : DepthRange{};
  if (job.purpose == Purpose::kClearing) range.max_m = DepthRange{}.max_m;
  loaded.counts = {cloud.points.size() + cloud.rejected_points, cloud.rejected_points, 0};
  loaded.frame.farthest_m = 0;
  loaded.points_m.reserve(cloud.points.size());
  for (size_t i = 0; i < cloud.points.size(); ++i) {
    const Double3 from_origin_m = cloud.points[i] - place.origin_m;
    const double distance_m = length(from_origin_m);
    if (!isMeasured(cloud.points[i]) || (!phases.empty() && !std::isfinite(phases[i])) ||
        (place.viewing == Viewing::kUnknown && !isMeasured(cloud.normals[i]))) {
      ++loaded.counts.invalid;
    } else if (!isInRange(distance_m, range.min_m, range.max_m)) {
      ++loaded.counts.out_of_range;
    } else {
      loaded.frame.farthest_m = std::max(loaded.frame.farthest_m, distance_m);
      loaded.points_m.push_back(from_origin_m.as<float>());
      if (!phases.empty()) loaded.phases.push_back(phases[i]);
      if (!cloud.normals.empty()) loaded.normals.push_back(cloud.normals[i]);
      if (!cloud.colors.empty() && job.color) loaded.colors.push_back(cloud.colors[i]);
    }
  }
}

}  // namespace

void loadScan(const FrameJob& job, LoadedFrame& result, CacheUse use) {
  LoadedScan& loaded = result.scan.emplace();
  result.is_empty = false;
  const CloudOptions reading = job.dataset->scans.value_or(CloudOptions{});
  Cloud cloud;
  try {
    job.dataset->options.cache->read(*job.dataset->files, job.source->file, use, cloud);
  } catch (const EmptyCloud&) {
    // A blocked sensor gives such scans now and then.
    if (job.dataset->frames.size() == 1) throw;
    loaded.frame.world_from_sensor = job.source->world_from_sensor;
    result.is_empty = true;
    result.warning = "the cloud has no points, so it adds nothing";
    return;
  }
  const bool tracks = job.purpose == Purpose::kTracking;
  std::string notes = reading.deskew && !tracks ? ", " + deskew(cloud, job) : "";
  if (job.color && hasBlankColors(cloud)) {
    cloud.colors.clear();
    notes += "; no colour, since the file's is all zero";
  }
  const Placement place = placeCloud(cloud, job);
  keepUsablePoints(cloud, tracks ? phasesIfAny(cloud, job, reading.deskew) : std::vector<float>(),
                   place, job, loaded);
  loaded.reading = place.reading + notes + cloud.reading;

  ScanFrame& frame = loaded.frame;
  frame.points_m = loaded.points_m.data();
  frame.normals = loaded.normals.empty() ? nullptr : loaded.normals.data();
  frame.colors = loaded.colors.empty() ? nullptr : loaded.colors.data();
  frame.count = loaded.points_m.size();
  frame.viewing = place.viewing;
  if (place.viewing == Viewing::kFromOrigin) frame.range = job.range;
  // The rays are long enough to cross the whole cloud, even if that is one point.
  frame.view_m =
      normalized(reading.view_direction.value_or(Double3{})) * (2 * loaded.frame.farthest_m + 1e-9);
  frame.world_from_sensor = {place.world_from_cloud.rotation,
                             place.world_from_cloud * place.origin_m};
  frame.hashContent();
  if (place.viewing != Viewing::kFromOrigin &&
      (job.range.min_m > 0 || std::isfinite(job.range.max_m))) {
    result.warning =
        "{min-depth} and {max-depth} do nothing without the sensor's position; {bounds} crops the "
        "mesh";
  }
  if (!reading.frame &&
      looksLikeWorldCoordinates(loaded, job.source->world_from_sensor.translation_m, cloud)) {
    result.warning =
        "the points lie around the pose's position, not around the origin. If they are in world "
        "coordinates already, pass {cloud-frame world}; if not, {cloud-frame sensor}";
  }
}

double voxelSizeForSpacing(const LoadedScan& scan, bool is_sweep) {
  // Neither repeated points, such as dual returns, nor a few far strays say anything of spacing.
  std::vector<Float3> points_m = scan.points_m;
  std::ranges::sort(points_m, [](Float3 a, Float3 b) {
    return std::pair(dot(a, a), a) < std::pair(dot(b, b), b);
  });
  points_m.erase(std::unique(points_m.begin(), points_m.end()), points_m.end());
  points_m.resize(points_m.size() - points_m.size() / 100);
  if (points_m.size() < 2) return 0.01;
  const double reach_m = length(points_m.back());

  KeyIndex cells;
  const auto cells_of = [&](double side_m) {
    cells.reset(points_m.size());
    for (const Float3& point_m : points_m)
      cells.insert(packKey(floorToInt(point_m / static_cast<float>(side_m))));
    return static_cast<double>(cells.size());
  };
  double voxel_m = roundUpNicely(std::max(reach_m / 20000, 1e-6));
  const auto coarsen_while = [&](const auto& is_too_fine) {
    while (voxel_m < reach_m / 8 && is_too_fine()) voxel_m = roundUpNicely(1.5 * voxel_m);
  };
  // The least size at which points start to share voxels: then the surfels of neighbours overlap.
  constexpr double kMostVoxelsPerPoint = 0.85;
  coarsen_while([&] {
    return cells_of(voxel_m) > kMostVoxelsPerPoint * static_cast<double>(points_m.size());
  });
  // A dense clump, such as the returns from a car's own roof, ends that search while most voxels
  // still lie alone. They then make no surface.
  const auto voxels_per_patch = [&] { return cells_of(voxel_m) / cells_of(4 * voxel_m); };
  if (voxels_per_patch() < 2.1) coarsen_while([&] { return voxels_per_patch() < 2.6; });
  // Rings that do not meet have four voxels to a patch, and a surface has sixteen.
  if (is_sweep) coarsen_while([&] { return voxel_m < reach_m / 400 && voxels_per_patch() < 6; });
  return voxel_m;
}

}  // namespace tsdf
