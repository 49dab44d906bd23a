#pragma once

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>
#include <vector>

#include "sensor/camera.h"
#include "volume/frames/depth_frame.h"

namespace tsdf {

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

  /// Gives the colours that projecting each pixel would.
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

}  // namespace tsdf
