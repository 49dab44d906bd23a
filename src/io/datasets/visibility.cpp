#include "io/datasets/visibility.h"

#include <atomic>

#include <algorithm>
#include "analysis/surface_index.h"
#include "base/parallel.h"
#include "io/datasets/frame_loader.h"

namespace tsdf {
namespace {

using Marks = std::vector<std::atomic<bool>>;

void markSeen(const DepthFrame& frame, const std::vector<Double3>& points_m, double margin_m,
              Marks& seen) {
  const Pose camera_from_world = frame.world_from_camera.inverse();
  const DepthView readings = readingsOf(frame);
  const auto& [fx, fy, cx, cy] = frame.intrinsics;
  for (size_t i = 0; i < points_m.size(); ++i) {
    if (seen[i]) continue;
    const Double3 in_camera_m = camera_from_world * points_m[i];
    if (in_camera_m.z <= 0 || in_camera_m.z < frame.range.min_m) continue;
    const double u = fx * in_camera_m.x / in_camera_m.z + cx + 0.5;
    const double v = fy * in_camera_m.y / in_camera_m.z + cy + 0.5;
    if (!(u >= 0 && u < frame.width && v >= 0 && v < frame.height)) continue;
    const float raw = rawAt(readings, static_cast<int>(v) * frame.width + static_cast<int>(u));
    if (isReading(readings, raw) && in_camera_m.z <= raw / frame.units_per_m + margin_m) {
      seen[i] = true;
    }
  }
}

void markSeen(const LoadedScan& scan, const std::vector<Double3>& points_m, double margin_m,
              Marks& seen) {
  Mesh returns;
  for (const Float3& point_m : scan.points_m) {
    returns.vertices.push_back({scan.frame.world_from_sensor * point_m.as<double>(), {}, 0});
  }
  const SurfaceIndex index(returns);
  for (size_t i = 0; i < points_m.size(); ++i) {
    if (!seen[i] && index.distanceM(points_m[i], margin_m) < margin_m) seen[i] = true;
  }
}

}  // namespace

Mesh seenPoints(const Mesh& cloud, std::span<const FrameJob> jobs, double margin_m,
                const Counter& count_frames) {
  std::vector<Double3> points_m(cloud.vertices.size());
  std::ranges::transform(cloud.vertices, points_m.begin(), &Vertex::position_m);
  Marks seen(points_m.size());
  parallelForWithOrderedErrors(jobs.size(), [&](size_t i) {
    FrameJob job = jobs[i];
    job.color = false;
    LoadedFrame loaded;
    loadFrame(job, loaded);
    if (loaded.scan) {
      markSeen(*loaded.scan, points_m, margin_m, seen);
    } else {
      markSeen(loaded.frame, points_m, margin_m, seen);
    }
    count_frames(1);
  });
  Mesh kept;
  for (size_t i = 0; i < points_m.size(); ++i) {
    if (seen[i]) kept.vertices.push_back(cloud.vertices[i]);
  }
  return kept;
}

}  // namespace tsdf
