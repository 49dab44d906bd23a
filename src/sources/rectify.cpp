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

void undistort(const Camera& camera, Image& depth) {
  const Image& stored = copyOf(depth);
  const Projector projector({camera.intrinsics, depth.width(), depth.height(), camera.lens});
  forEachRay(camera.intrinsics, depth.width(), depth.height(), [&](int pixel, Double3 ray) {
    const int source = projector.pixelOf(ray);
    depth.setValue(pixel, source >= 0 ? stored.valueAt(source) : 0);
  });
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

void registerColor(const DepthFrame& frame, const Image& stored, const Camera& color_camera,
                   const Pose& color_from_depth, Image& color) {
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
  const Camera coarse = color_camera.resized((frame.width + 1) / 2, (frame.height + 1) / 2);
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
