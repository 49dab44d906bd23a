// Turns a raw cloud into a scan: where it was seen from, and which of its points count.

#include <algorithm>

#include "rules/packing.h"
#include "sensor/deskew.h"
#include "sensor/fixed_parts.h"
#include "volume/blocks/summary.h"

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
void placeLoneCloud(const RawFrame& raw, const CloudOptions& reading, Placement& place) {
  const Cloud& cloud = raw.cloud;
  const Path& file = raw.file;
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
    const bool among_many = reading.frame == CloudFrame::kWorld && !raw.is_alone;
    if (!bounds.empty() &&
        (among_many || distance_m > std::max(30 * length(bounds.size()), 100.0))) {
      throw InputError(Message(
          file,
          ": the cloud has no normals, and nothing says where it was seen from; its middle is ",
          distance_m,
          " m from the origin. Pass {poses}, {sensor-position X,Y,Z}, or for an aerial scan "
          "{view-direction 0,0,-1}."));
    }
    place.reading = concat("coordinates as they are, seen from the origin (see ",
                           asFlag({"sensor-position"}), ")");
  }
}

Placement placeCloud(const RawFrame& raw, const CloudOptions& reading) {
  const Pose& pose = raw.world_from_sensor;
  Placement place{
      pose, Viewing::kFromOrigin, {}, "points relative to the sensor, placed by the poses"};
  if (reading.frame == CloudFrame::kViewpoint) {
    place = {pose * viewpointOf(raw.cloud, raw.file),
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
    place.reading = "seen from " + asFlag({"sensor-position"});
  } else if (reading.view_direction) {
    place.viewing = Viewing::kAlongDirection;
    place.reading = "seen from far away, along parallel rays";
  } else if (!reading.has_poses && reading.frame != CloudFrame::kViewpoint) {
    placeLoneCloud(raw, reading, place);
  }
  if (place.viewing != Viewing::kFromOrigin) {
    const Bounds bounds = boundsOf(raw.cloud);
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
std::vector<float> phasesIfAny(const RawFrame& raw, const CloudOptions& reading) {
  try {
    return reading.deskew || !raw.cloud.times.empty() ? phasesOf(raw, reading)
                                                      : std::vector<float>();
  } catch (const InputError&) {
    if (reading.deskew) throw;
    return {};
  }
}

void keepUsablePoints(const Cloud& cloud, std::span<const float> phases, const Placement& place,
                      const Preparation& wanted, LoadedScan& loaded) {
  DepthRange range = place.viewing == Viewing::kFromOrigin ? wanted.range : DepthRange{};
  if (wanted.purpose == Purpose::kClearing) range.max_m = DepthRange{}.max_m;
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
      if (!cloud.colors.empty() && wanted.color) loaded.colors.push_back(cloud.colors[i]);
    }
  }
}

}  // namespace

void prepareScan(RawFrame& raw, const Preparation& wanted, LoadedFrame& result) {
  LoadedScan& loaded = result.scan.emplace();
  result.is_empty = false;
  const CloudOptions& reading = wanted.clouds;
  Cloud& cloud = raw.cloud;
  const bool tracks = wanted.purpose == Purpose::kTracking;
  const size_t fixed = wanted.fixed_parts != nullptr ? wanted.fixed_parts->removeFrom(cloud) : 0;
  std::string notes = reading.deskew && !tracks ? ", " + deskew(raw, reading) : "";
  if (wanted.color && hasBlankColors(cloud)) {
    cloud.colors.clear();
    notes += "; no colour, since the file's is all zero";
  }
  const Placement place = placeCloud(raw, reading);
  keepUsablePoints(cloud, tracks ? phasesIfAny(raw, reading) : std::vector<float>(), place, wanted,
                   loaded);
  // The vehicle's returns count alike, whether its shape or the range leaves them out.
  loaded.counts.invalid -= fixed;
  loaded.counts.out_of_range += fixed;
  loaded.reading = place.reading + notes + cloud.reading;

  ScanFrame& frame = loaded.frame;
  frame.points_m = loaded.points_m.data();
  frame.normals = loaded.normals.empty() ? nullptr : loaded.normals.data();
  frame.colors = loaded.colors.empty() ? nullptr : loaded.colors.data();
  frame.count = loaded.points_m.size();
  frame.viewing = place.viewing;
  if (place.viewing == Viewing::kFromOrigin) frame.range = wanted.range;
  // The rays are long enough to cross the whole cloud, even if that is one point.
  frame.view_m =
      normalized(reading.view_direction.value_or(Double3{})) * (2 * loaded.frame.farthest_m + 1e-9);
  frame.world_from_sensor = {place.world_from_cloud.rotation,
                             place.world_from_cloud * place.origin_m};
  frame.hashContent();
  if (place.viewing != Viewing::kFromOrigin &&
      (wanted.range.min_m > 0 || std::isfinite(wanted.range.max_m))) {
    result.warning =
        "{min-depth} and {max-depth} do nothing without the sensor's position; {bounds} crops the "
        "mesh";
  }
  if (!reading.frame &&
      looksLikeWorldCoordinates(loaded, raw.world_from_sensor.translation_m, cloud)) {
    result.warning =
        "the points lie around the pose's position, not around the origin. If they are in world "
        "coordinates already, pass {cloud-frame world}; if not, {cloud-frame sensor}";
  }
}

}  // namespace tsdf
