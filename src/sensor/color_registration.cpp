#include "sensor/color_registration.h"

#include <tuple>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sensor/color_registration.cpp"
#include <hwy/foreach_target.h>
// This must come after foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tsdf::HWY_NAMESPACE {

/// The points of one row of a depth image, as the colour camera sees them.
class RowOfPoints {
 public:
  explicit RowOfPoints(const DepthFrame& frame)
      : frame_(frame), ray_xs_(frame.width), raw_(frame.width), xs_(frame.width), ys_(frame.width) {
    for (int column = 0; column < frame.width; ++column)
      ray_xs_[column] = rayOf(frame.intrinsics, column, 0).x;
  }

  /// Moves on to a row. Its depths in the colour camera go to `depths_m`, with 0 for no reading.
  void place(int row, const Pose color_from_depth, double* HWY_RESTRICT depths_m) {
    const DepthView view = readingsOf(frame_);
    for (int column = 0; column < view.width; ++column)
      raw_[column] = rawAt(view, row * view.width + column);
    const double ray_y = rayOf(frame_.intrinsics, 0, row).y;
    const double units_per_m = frame_.units_per_m;
    double* HWY_RESTRICT xs = xs_.data();
    double* HWY_RESTRICT ys = ys_.data();
    for (int column = 0; column < view.width; ++column) {
      const Double3 point_m =
          color_from_depth * (Double3{ray_xs_[column], ray_y, 1} * (raw_[column] / units_per_m));
      xs[column] = point_m.x / point_m.z;
      ys[column] = point_m.y / point_m.z;
      depths_m[column] = point_m.z;
    }
    for (int column = 0; column < view.width; ++column)
      depths_m[column] = isReading(view, raw_[column]) ? depths_m[column] : 0;
  }

  void project(const Projector projector, int32_t* HWY_RESTRICT pixels) const {
    const size_t count = xs_.size();
    if (projector.bends()) {
      for (size_t i = 0; i < count; ++i) pixels[i] = projector.pixelOf({xs_[i], ys_[i], 1});
    } else {
      for (size_t i = 0; i < count; ++i) pixels[i] = projector.pixelAt(xs_[i], ys_[i]);
    }
  }

 private:
  const DepthFrame& frame_;
  std::vector<double> ray_xs_;
  std::vector<float> raw_;
  std::vector<double> xs_;
  std::vector<double> ys_;
};

/// The compiler vectorises the loops itself, once for each instruction set.
HWY_FLATTEN void takeColors(const DepthFrame& frame, const Camera& coarse, const Rgba* stored,
                            const Camera& color_camera, const Pose& color_from_depth,
                            Rgba* colors) {
  // The memory is kept for the thread's next frame: fresh pages cost as much as the work.
  thread_local std::vector<double> kept_depths_m;
  thread_local std::vector<int32_t> kept_cells;
  thread_local std::vector<double> kept_nearest_m;
  const bool stands_apart = !(color_from_depth.translation_m == Double3{});
  kept_depths_m.resize(frame.pixels());
  kept_cells.resize(frame.pixels());
  // The first entry takes the points that fall in no cell.
  kept_nearest_m.assign(stands_apart ? size_t{1} + coarse.width * coarse.height : 1, 1e300);
  double* const nearest_m = kept_nearest_m.data() + 1;

  const Projector to_color(color_camera);
  const Projector to_coarse(coarse);
  RowOfPoints points(frame);
  std::vector<int32_t> sources(frame.width);
  for (int row = 0; row < frame.height; ++row) {
    const size_t start = static_cast<size_t>(row) * frame.width;
    double* depths_m = &kept_depths_m[start];
    points.place(row, color_from_depth, depths_m);
    points.project(to_color, sources.data());
    for (size_t i = 0; i < sources.size(); ++i)
      colors[start + i] = depths_m[i] > 0 && sources[i] >= 0 ? stored[sources[i]] : 0;
    if (!stands_apart) continue;
    int32_t* cells = &kept_cells[start];
    points.project(to_coarse, cells);
    for (size_t i = 0; i < sources.size(); ++i) {
      if (depths_m[i] > 0) nearest_m[cells[i]] = std::min(nearest_m[cells[i]], depths_m[i]);
    }
  }
  if (!stands_apart) return;
  nearest_m[-1] = 1e300;
  const std::span<const double> depths_m = kept_depths_m;
  const int32_t* cells = kept_cells.data();
  for (size_t i = 0; i < depths_m.size(); ++i) {
    if (depths_m[i] > 1.1 * nearest_m[cells[i]]) colors[i] = 0;
  }
}

}  // namespace tsdf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tsdf {

HWY_EXPORT(takeColors);

namespace {

/// For cameras that share their centre, a pixel's colour comes from the same place at any depth.
/// Only on the border of two pixels does the depth matter, through rounding.
class ColorTable {
 public:
  /// A table is made once the same cameras come twice in a row. Returns whether there is one.
  bool prepare(const DepthFrame& frame, const Camera& color_camera, const Pose& color_from_depth) {
    const Camera depth_camera{frame.intrinsics, frame.width, frame.height};
    const Mat3<double>& turn = color_from_depth.rotation;
    if (std::exchange(key_, {depth_camera, color_camera, {turn.x, turn.y, turn.z}}) != key_) {
      sources_.clear();
      return false;
    }
    if (sources_.empty()) fill(frame, Projector(color_camera), turn);
    return 16 * on_borders_.size() < sources_.size();
  }

  /// Gives what takeColors() does.
  void apply(const DepthFrame& frame, const Rgba* stored, const Projector& projector,
             const Pose& color_from_depth, Rgba* colors) const {
    const DepthView view = readingsOf(frame);
    // A mask stands in for a branch, which the holes in a depth image would mislead.
    const auto color_of = [&](float raw, int32_t source) {
      const int is_seen = int{source >= 0} & int{raw >= view.min_raw} & int{raw <= view.max_raw};
      return stored[std::max(source, 0)] & static_cast<Rgba>(-is_seen);
    };
    const auto color_all = [&](const auto* raw) {
      std::transform(raw, raw + sources_.size(), sources_.data(), colors, color_of);
    };
    view.type == DepthType::kUint16 ? color_all(static_cast<const uint16_t*>(view.depth))
                                    : color_all(static_cast<const float*>(view.depth));
    for (const int pixel : on_borders_) {
      const int row = pixel / view.width;
      const Double3 ray = rayOf(frame.intrinsics, pixel % view.width, row);
      const Double3 point_m = color_from_depth * (ray * (rawAt(view, pixel) / frame.units_per_m));
      colors[pixel] = color_of(rawAt(view, pixel), sourceOf(projector, point_m, 0));
    }
  }

 private:
  static int32_t sourceOf(const Projector& projector, Double3 point, double shift) {
    if (!(point.z > 0)) return -1;
    const Double3 ray{point.x / point.z + shift, point.y / point.z + 0.6 * shift, 1};
    return projector.bends() ? projector.pixelOf(ray) : projector.pixelAt(ray.x, ray.y);
  }

  void fill(const DepthFrame& frame, const Projector& projector, const Mat3<double>& turn) {
    constexpr double kBeyondRounding = 1e-9;
    on_borders_.clear();
    sources_.resize(frame.pixels());
    for (int row = 0, pixel = 0; row < frame.height; ++row) {
      for (int column = 0; column < frame.width; ++column, ++pixel) {
        const Double3 ray = turn * rayOf(frame.intrinsics, column, row);
        sources_[pixel] = sourceOf(projector, ray, kBeyondRounding);
        if (sources_[pixel] != sourceOf(projector, ray, -kBeyondRounding))
          on_borders_.push_back(pixel);
      }
    }
  }

  std::tuple<Camera, Camera, std::array<Double3, 3>> key_;
  std::vector<int32_t> sources_;
  std::vector<int> on_borders_;
};

}  // namespace

void registerColor(const DepthFrame& frame, const Camera& depth_camera, const Image& stored,
                   const Camera& color_camera, const Pose& color_from_depth, Image& color) {
  // A camera that stands apart cannot see all that the depth camera does. The nearest depths are
  // kept at half the resolution, so that they have no gaps.
  const Camera coarse =
      color_camera.resized((depth_camera.width + 1) / 2, (depth_camera.height + 1) / 2);
  color.reshape(frame.width, frame.height, ChannelType::kUint8, 4);
  thread_local ColorTable table;
  if (color_from_depth.translation_m == Double3{} &&
      table.prepare(frame, color_camera, color_from_depth)) {
    table.apply(frame, stored.data<Rgba>(), Projector(color_camera), color_from_depth,
                color.data<Rgba>());
    return;
  }
  HWY_DYNAMIC_DISPATCH(takeColors)(frame, coarse, stored.data<Rgba>(), color_camera,
                                   color_from_depth, color.data<Rgba>());
}

}  // namespace tsdf
#endif
