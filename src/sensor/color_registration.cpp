#include "sensor/color_registration.h"

#include <span>
#include <tuple>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sensor/color_registration.cpp"
#include <hwy/foreach_target.h>
// This must come after foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tsdf::HWY_NAMESPACE {

/// Finds where the colour camera sees the points of a depth image, a row at a time.
class RowProjector {
 public:
  RowProjector(const DepthFrame& frame, const Pose& color_from_depth, const Camera& color_camera,
               const Camera& coarse)
      : frame_(frame),
        color_from_depth_(color_from_depth),
        to_color_(color_camera),
        to_coarse_(coarse),
        ray_xs_(frame.width) {
    for (int column = 0; column < frame.width; ++column)
      ray_xs_[column] = rayOf(frame.intrinsics, column, 0).x;
  }

  /// Gives each point's depth in the colour camera, its pixel there, and its cell in the coarse
  /// one. Those two are -1 for no reading, and for a point that is out of view.
  void project(int row, double* depths_m, int32_t* pixels, int32_t* cells) const {
    const auto in_image = [&](const auto* image) HWY_ATTR {
      const auto* raw = image + ptrdiff_t{row} * frame_.width;
      to_color_.bends() ? project<true>(raw, row, depths_m, pixels, cells)
                        : project<false>(raw, row, depths_m, pixels, cells);
    };
    frame_.type == DepthType::kUint16 ? in_image(static_cast<const uint16_t*>(frame_.depth))
                                      : in_image(static_cast<const float*>(frame_.depth));
  }

 private:
  /// With no lens the compiler vectorises this loop, and all else hides behind its divisions.
  template <bool kBends, typename Pixel>
  HWY_NOINLINE HWY_FLATTEN void project(const Pixel* HWY_RESTRICT stored, int row,
                                        double* HWY_RESTRICT depths_m, int32_t* HWY_RESTRICT pixels,
                                        int32_t* HWY_RESTRICT cells) const {
    const DepthView view = readingsOf(frame_);
    const float min_raw = view.min_raw;
    const float max_raw = view.max_raw;
    const int width = view.width;
    const Pose color_from_depth = color_from_depth_;
    const Projector to_color = to_color_;
    const Projector to_coarse = to_coarse_;
    const double* ray_xs = ray_xs_.data();
    const double ray_y = rayOf(frame_.intrinsics, 0, row).y;
    const double units_per_m = frame_.units_per_m;
    const bool stands_apart = !(color_from_depth.translation_m == Double3{});
    for (int i = 0; i < width; ++i) {
      const float raw = stored[i];
      const Double3 point_m =
          color_from_depth * (Double3{ray_xs[i], ray_y, 1} * (raw / units_per_m));
      const Double3 ray{point_m.x / point_m.z, point_m.y / point_m.z, 1};
      const int32_t counts =
          int32_t{raw >= min_raw} & int32_t{raw <= max_raw} & int32_t{point_m.z > 0};
      depths_m[i] = point_m.z;
      if constexpr (kBends) {
        pixels[i] = counts != 0 ? to_color.pixelOf(ray) : -1;
        cells[i] = counts != 0 && stands_apart ? to_coarse.pixelOf(ray) : -1;
      } else {
        pixels[i] = to_color.pixelAt(ray.x, ray.y) | (counts - 1);
        cells[i] = to_coarse.pixelAt(ray.x, ray.y) | (counts - 1);
      }
    }
  }

  const DepthFrame& frame_;
  Pose color_from_depth_;
  Projector to_color_;
  Projector to_coarse_;
  std::vector<double> ray_xs_;
};

/// The least depth of the points in each cell.
class NearestDepths {
 public:
  void reset(size_t cells) { depths_m_.assign(1 + cells, kFarM); }

  /// A point with the cell -1 counts for nothing.
  void add(std::span<const int32_t> cells, const double* depths_m) {
    double* const nearest_m = depths_m_.data() + 1;
    // Neighbours share a cell and would wait for each other, so the points are taken out of order.
    constexpr size_t kStep = 4;
    for (size_t first = 0; first < kStep; ++first) {
#pragma GCC unroll 4
      for (size_t i = first; i < cells.size(); i += kStep)
        nearest_m[cells[i]] = lesser(nearest_m[cells[i]], depths_m[i]);
    }
    nearest_m[-1] = kFarM;
  }

  /// Takes the colours from the points that lie well behind the nearest of their cell.
  void hide(std::span<const int32_t> cells, const double* depths_m,
            Rgba* HWY_RESTRICT colors) const {
    const double* const nearest_m = depths_m_.data() + 1;
    for (size_t i = 0; i < cells.size(); ++i) {
      if (depths_m[i] > 1.1 * nearest_m[cells[i]]) colors[i] = 0;
    }
  }

 private:
  static constexpr double kFarM = 1e300;
  std::vector<double> depths_m_;
};

HWY_FLATTEN void takeColors(const DepthFrame& frame, const Camera& coarse, const Rgba* stored,
                            const Camera& color_camera, const Pose& color_from_depth,
                            Rgba* colors) {
  // The memory is kept for the thread's next frame: fresh pages cost as much as the work.
  thread_local std::vector<double> kept_depths_m;
  thread_local std::vector<int32_t> kept_cells;
  thread_local NearestDepths nearest;
  const bool stands_apart = !(color_from_depth.translation_m == Double3{});
  kept_depths_m.resize(frame.pixels());
  kept_cells.resize(frame.pixels());
  if (stands_apart) nearest.reset(static_cast<size_t>(coarse.width) * coarse.height);

  const RowProjector projector(frame, color_from_depth, color_camera, coarse);
  std::vector<int32_t> sources(frame.width);
  for (int row = 0; row < frame.height; ++row) {
    const size_t start = static_cast<size_t>(row) * frame.width;
    const std::span cells(&kept_cells[start], frame.width);
    projector.project(row, &kept_depths_m[start], sources.data(), cells.data());
    if (stands_apart) nearest.add(cells, &kept_depths_m[start]);
    // A mask stands in for a branch, which the holes in a depth image would mislead. `volatile`
    // keeps the compiler from packing the loads into vectors, which is slower.
    volatile Rgba* out = colors + start;
#pragma GCC unroll 4
    for (const int32_t source : sources) {
      const int32_t is_seen = ~(source >> 31);
      *out++ = stored[source & is_seen] & is_seen;
    }
  }
  if (stands_apart) nearest.hide(kept_cells, kept_depths_m.data(), colors);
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
