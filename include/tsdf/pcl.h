#pragma once

// pcl::PointCloud as a scan. Link PCL's common part yourself: the library does not.

#include <pcl/point_cloud.h>
#include <pcl/point_types.h>

#include "tsdf/frames.h"

namespace tsdf {

/// Points at the cloud's points, and at its normals and colours if the type has them. Set the pose
/// in the result: `sensor_origin_` is not read, since programs disagree on what it means.
template <typename Point>
PointCloud fromPcl(const pcl::PointCloud<Point>& cloud) {
  PointCloud scan;
  if (cloud.empty()) return scan;
  const Point& first = cloud.points.front();
  scan.points_m = &first.x;
  scan.count = cloud.size();
  scan.point_stride_bytes = sizeof(Point);
  if constexpr (pcl::traits::has_normal<Point>::value) {
    scan.normals = &first.normal_x;
    scan.normal_stride_bytes = sizeof(Point);
  }
  if constexpr (pcl::traits::has_color<Point>::value) {
    scan.colors = &first.b;
    scan.color_format = ColorFormat::kBgr;
    scan.color_stride_bytes = sizeof(Point);
  }
  return scan;
}

// A temporary cloud is refused, since the result would point at freed memory.
template <typename Point>
PointCloud fromPcl(const pcl::PointCloud<Point>&& cloud) = delete;

}  // namespace tsdf
