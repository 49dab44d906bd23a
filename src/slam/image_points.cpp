// Makes a SlamFrame of a depth image.

#include "base/parallel.h"
#include "base/percentile.h"
#include "slam/features.h"
#include "volume/frames/frame_size.h"

namespace tsdf {
namespace {

/// A live tracker has only one frame at a time, so threads share its rows.
constexpr size_t kRowsPerTask = 12;

/// Each point is the mean of up to 3x3 readings that are spread over its pixels, and lie near the
/// middle one. So cracks close, and outlines stay sharp.
template <typename Pixel>
void shrink(const DepthFrame& image, const DepthView& readings, int stride, SlamFrame& frame) {
  const auto* depths = static_cast<const Pixel*>(image.depth);
  const int step = (stride + 2) / 3;
  const ptrdiff_t to_middle = stride / 2 * (ptrdiff_t{image.width} + 1);
  const auto m_per_unit = static_cast<float>(1 / image.units_per_m);
  const auto per_fx = static_cast<float>(1 / image.intrinsics.fx);
  const auto per_fy = static_cast<float>(1 / image.intrinsics.fy);
  parallelFor(frame.height, kRowsPerTask, [&](size_t row_index) {
    const auto row = static_cast<int>(row_index);
    for (int column = 0; column < frame.width; ++column) {
      const Pixel* first = depths + (ptrdiff_t{row} * image.width + column) * stride;
      auto middle = static_cast<float>(first[to_middle]);
      Float3 sum{};
      float count = 0;
      for (int down = 0; down < stride; down += step) {
        for (int right = 0; right < stride; right += step) {
          const auto raw = static_cast<float>(first[down * image.width + right]);
          if (!isReading(readings, raw)) continue;
          if (!isReading(readings, middle)) middle = raw;
          if (std::fabs(raw - middle) > kSlam.smooth_share * middle) continue;
          sum = sum + Float3{static_cast<float>(right), static_cast<float>(down), 1} * raw;
          ++count;
        }
      }
      if (count == 0) continue;
      const Float3 corner{static_cast<float>(column * stride - image.intrinsics.cx),
                          static_cast<float>(row * stride - image.intrinsics.cy), 0};
      const Float3 mean = (sum + corner * sum.z) * (m_per_unit / count);
      frame.points[row * frame.width + column].position_m = {mean.x * per_fx, mean.y * per_fy,
                                                             mean.z};
    }
  });
}

/// The surface's direction along a row or column, from up to two points to each side. `before` and
/// `after` count the points that the image has there. Returns zero if the point stands alone.
Float3 tangentAt(const OrientedPoint* point, ptrdiff_t step, int before, int after) {
  const float depth_m = point->position_m.z;
  const auto end_toward = [&](ptrdiff_t way, int room) {
    for (int apart = std::min(room, 2); apart > 0; --apart) {
      const Float3& end_m = point[apart * way].position_m;
      if (std::fabs(end_m.z - depth_m) < static_cast<float>(apart) * kSlam.smooth_share * depth_m)
        return end_m;
    }
    return point->position_m;
  };
  return end_toward(step, after) - end_toward(-step, before);
}

/// A normal is the mean of its own and those of its diagonal neighbours that face about the same
/// way.
void addNormals(SlamFrame& frame) {
  constexpr float kLeastCosine = 0.7F;
  const ptrdiff_t width = frame.width + 2;
  std::vector<Float3> rough(width * (frame.height + 2));
  const auto for_each_point = [&](const auto& visit) {
    parallelFor(frame.height, kRowsPerTask, [&](size_t row_index) {
      const auto row = static_cast<int>(row_index);
      for (int column = 0; column < frame.width; ++column) {
        OrientedPoint& point = frame.points[row * frame.width + column];
        if (point.position_m.z > 0)
          visit(point, column, row, &rough[(row + 1) * width + column + 1]);
      }
    });
  };
  for_each_point([&](const OrientedPoint& point, int column, int row, Float3* normal) {
    *normal = normalized(cross(tangentAt(&point, 1, column, frame.width - 1 - column),
                               tangentAt(&point, frame.width, row, frame.height - 1 - row)));
  });
  for_each_point([&](OrientedPoint& point, int /*column*/, int /*row*/, const Float3* normal) {
    Float3 sum = *normal;
    for (const ptrdiff_t step : {-width - 1, -width + 1, width - 1, width + 1})
      sum = sum + normal[step] * (dot(normal[step], *normal) > kLeastCosine ? 1.0F : 0.0F);
    point.setFacingNormal(sum);
  });
}

}  // namespace

SlamFrame slamFrameOf(const DepthFrame& frame, const MountedPhoto& photo) {
  std::vector<double> sample_m;
  sampleReadings(frame, 30, [&](double depth_m) { sample_m.push_back(depth_m); });
  SlamFrame result;
  result.depth_m = sample_m.empty() ? 0 : percentileOf(sample_m, 0.5);
  if (!(result.depth_m > 1e-4 && result.depth_m < 1e6)) return {};

  const auto side =
      std::lround(std::sqrt(static_cast<double>(frame.pixels()) / kSlam.image_points));
  const int stride = std::clamp(static_cast<int>(side), 1, std::min(frame.width, frame.height));
  const auto& [fx, fy, cx, cy] = frame.intrinsics;
  const double middle = 0.5 * (stride - 1);
  result.fx_fy_cx_cy = {static_cast<float>(fx / stride), static_cast<float>(fy / stride),
                        static_cast<float>((cx - middle) / stride),
                        static_cast<float>((cy - middle) / stride)};
  result.width = frame.width / stride;
  result.height = frame.height / stride;
  result.points.resize(static_cast<size_t>(result.width) * result.height);

  DepthFrame near = frame;
  near.range.max_m = std::min(frame.range.max_m, kSlam.image.reach * result.depth_m);
  (frame.type == DepthType::kUint16 ? shrink<uint16_t> : shrink<float>)(frame, readingsOf(near),
                                                                        stride, result);
  addNormals(result);
  if (photo.pixels != nullptr) addFeatures(photo, result);
  result.finish();
  return result;
}

}  // namespace tsdf
