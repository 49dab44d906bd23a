#include "sources/rectify.h"

namespace tsdf {
namespace {

/// Calls `visit(pixel, ray)` with each pixel's ray, whose z is 1.
template <typename Visit>
void forEachRay(const Intrinsics& intrinsics, int width, int height, const Visit& visit) {
  std::vector<double> xs(width);
  for (int column = 0; column < width; ++column)
    xs[column] = (column - intrinsics.cx) / intrinsics.fx;
  for (int row = 0; row < height; ++row) {
    const double y = (row - intrinsics.cy) / intrinsics.fy;
    for (int column = 0; column < width; ++column)
      visit(row * width + column, Double3{xs[column], y, 1});
  }
}

/// The copy's memory is kept for the thread's next frame: fresh pages cost as much as the work.
const Image& copyOf(const Image& image) {
  thread_local Image copy;
  copy.copyFrom(image);
  return copy;
}

/// What a lens shows around the pinhole image of its own size and intrinsics.
struct Overhang {
  /// How far the view reaches beyond each side, as a share of the width or the height, up to 1.
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;
  /// The share of the lens's pixels that lie out there.
  double share = 0;
};

/// A small copy of the camera is measured, which is cheap enough to do for every frame.
Overhang overhangOf(const Camera& camera) {
  constexpr int kSide = 96;
  const Camera coarse = camera.resized(kSide, kSide);
  const Projector projector(coarse);
  const auto& [fx, fy, cx, cy] = coarse.intrinsics;
  enum Place : uint8_t { kUnseen, kOutside, kInside };
  std::vector<Place> places(size_t{kSide} * kSide, kUnseen);
  Overhang found;
  // The reach goes one pixel further, to where the lens was found to see nothing.
  const auto extend = [](double& reach, int pixels) {
    reach = std::clamp((pixels + 1.0) / kSide, reach, 1.0);
  };
  for (int row = -kSide; row < 2 * kSide; ++row) {
    for (int column = -kSide; column < 2 * kSide; ++column) {
      const int source = projector.pixelOf({(column - cx) / fx, (row - cy) / fy, 1});
      if (source < 0) continue;
      const bool is_inside = std::min(row, column) >= 0 && std::max(row, column) < kSide;
      places[source] = std::max(places[source], is_inside ? kInside : kOutside);
      extend(found.left, -column);
      extend(found.top, -row);
      extend(found.right, column + 1 - kSide);
      extend(found.bottom, row + 1 - kSide);
    }
  }
  found.share = static_cast<double>(std::ranges::count(places, kOutside)) / (kSide * kSide);
  return found;
}

/// The pinhole camera that a lens's images are resampled to.
Camera canvasFor(const Camera& camera) {
  constexpr double kMostCroppedShare = 0.1;
  Camera canvas{camera.intrinsics, camera.width, camera.height};
  const Overhang overhang = overhangOf(camera);
  if (overhang.share <= kMostCroppedShare) return canvas;
  const auto margin = [](double share, int side) {
    return std::min(static_cast<int>(std::ceil(share * side)), (kMaxImageSide - side) / 2);
  };
  const int left = margin(overhang.left, camera.width);
  const int top = margin(overhang.top, camera.height);
  canvas.intrinsics.cx += left;
  canvas.intrinsics.cy += top;
  canvas.width += left + margin(overhang.right, camera.width);
  canvas.height += top + margin(overhang.bottom, camera.height);
  return canvas;
}

}  // namespace

size_t clearWhereBelow(const Image& keep, float least, Image& depth) {
  const auto stretched = [](size_t at, size_t from, size_t to) {
    return (2 * at + 1) * to / (2 * from);
  };
  std::vector<size_t> columns(depth.width());
  for (size_t i = 0; i < columns.size(); ++i)
    columns[i] = stretched(i, depth.width(), keep.width());
  size_t lost = 0;
  size_t pixel = 0;
  for (int row = 0; row < depth.height(); ++row) {
    const size_t start = stretched(row, depth.height(), keep.height()) * keep.width();
    for (const size_t column : columns) {
      if (!(keep.valueAt(start + column) >= least) && depth.valueAt(pixel) > 0) {
        depth.setValue(pixel, 0);
        ++lost;
      }
      ++pixel;
    }
  }
  return lost;
}

Intrinsics undistort(const Camera& camera, Image& depth) {
  const Image& stored = copyOf(depth);
  const Camera sized{camera.intrinsics, stored.width(), stored.height(), camera.lens};
  const Projector projector(sized);
  const Camera canvas = canvasFor(sized);
  depth.reshape(canvas.width, canvas.height, stored.type(), 1);
  forEachRay(canvas.intrinsics, canvas.width, canvas.height, [&](int pixel, Double3 ray) {
    const int source = projector.pixelOf(ray);
    depth.setValue(pixel, source >= 0 ? stored.valueAt(source) : 0);
  });
  return canvas.intrinsics;
}

void rangeToDepth(const Intrinsics& intrinsics, Image& depth) {
  const Image& stored = copyOf(depth);
  depth.reshape(stored.width(), stored.height(), ChannelType::kFloat32, 1);
  forEachRay(intrinsics, depth.width(), depth.height(), [&](int pixel, Double3 ray) {
    const float range = stored.valueAt(pixel);
    const bool is_marker = stored.type() == ChannelType::kUint16 && range == UINT16_MAX;
    depth.data<float>()[pixel] = is_marker ? 0 : range / static_cast<float>(length(ray));
  });
}

void registerColor(const DepthFrame& frame, const Camera& depth_camera, const Image& stored,
                   const Camera& color_camera, const Pose& color_from_depth, Image& color) {
  const DepthView view = readingsOf(frame);
  const auto for_each_point = [&](const auto& visit) {
    forEachRay(frame.intrinsics, frame.width, frame.height, [&](int pixel, Double3 ray) {
      const float raw = rawAt(view, pixel);
      if (isReading(view, raw)) visit(pixel, color_from_depth * (ray * (raw / frame.units_per_m)));
    });
  };
  // A camera that stands apart cannot see all that the depth camera does. The nearest depths are
  // kept at half the resolution, so that they have no gaps.
  const bool stands_apart = !(color_from_depth.translation_m == Double3{});
  const Camera coarse =
      color_camera.resized((depth_camera.width + 1) / 2, (depth_camera.height + 1) / 2);
  const Projector to_coarse(coarse);
  std::vector<double> nearest_m(stands_apart ? coarse.width * coarse.height : 0, 1e300);
  if (stands_apart) {
    for_each_point([&](int /*pixel*/, Double3 point_m) {
      if (const int cell = to_coarse.pixelOf(point_m); cell >= 0)
        nearest_m[cell] = std::min(nearest_m[cell], point_m.z);
    });
  }
  const auto is_hidden = [&](Double3 point_m) {
    const int cell = stands_apart ? to_coarse.pixelOf(point_m) : -1;
    return cell >= 0 && point_m.z > 1.1 * nearest_m[cell];
  };

  color.reshape(frame.width, frame.height, ChannelType::kUint8, 4);
  std::fill_n(color.data<Rgba>(), color.pixels(), 0);
  const Projector to_color(color_camera);
  for_each_point([&](int pixel, Double3 point_m) {
    const int source = to_color.pixelOf(point_m);
    if (source >= 0 && !is_hidden(point_m)) color.data<Rgba>()[pixel] = stored.data<Rgba>()[source];
  });
}

}  // namespace tsdf
