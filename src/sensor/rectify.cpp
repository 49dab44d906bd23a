#include "sensor/rectify.h"
#include "sensor/image_sampling.h"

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

/// Calls `visit(pixel, value)` for each pixel of `over`, with the nearest value of `image`.
template <typename Visit>
void forEachStretched(const Image& image, const Image& over, const Visit& visit) {
  const auto stretched = [](size_t at, size_t from, size_t to) {
    return (2 * at + 1) * to / (2 * from);
  };
  std::vector<size_t> columns(over.width());
  for (size_t i = 0; i < columns.size(); ++i)
    columns[i] = stretched(i, over.width(), image.width());
  size_t pixel = 0;
  for (int row = 0; row < over.height(); ++row) {
    const size_t start = stretched(row, over.height(), image.height()) * image.width();
    for (const size_t column : columns) visit(pixel++, image.valueAt(start + column));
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

/// Where each pixel of a lens's canvas comes from.
struct LensTable {
  Camera camera;
  Camera canvas;
  /// Pixels of the stored image, or -1.
  std::vector<int32_t> sources;
};

/// Most datasets have one camera, so each thread keeps the table of its last.
const LensTable& tableOf(const Camera& camera) {
  thread_local LensTable table;
  if (table.camera == camera) return table;
  const Camera canvas = canvasFor(camera);
  table.sources.resize(static_cast<size_t>(canvas.width) * canvas.height);
  const Projector projector(camera);
  forEachRay(canvas.intrinsics, canvas.width, canvas.height,
             [&](int pixel, Double3 ray) { table.sources[pixel] = projector.pixelOf(ray); });
  table.camera = camera;
  table.canvas = canvas;
  return table;
}

template <typename Value>
void resample(const Image& stored, std::span<const int32_t> sources, Image& image) {
  const Value* from = stored.data<Value>();
  std::ranges::transform(sources, image.data<Value>(),
                         [from](int32_t source) { return source >= 0 ? from[source] : Value{}; });
}

}  // namespace

size_t clearWhereBelow(const Image& keep, float least, Image& depth) {
  size_t lost = 0;
  forEachStretched(keep, depth, [&](size_t pixel, float value) {
    if (value >= least || !(depth.valueAt(pixel) > 0)) return;
    depth.setValue(pixel, 0);
    ++lost;
  });
  return lost;
}

Image sharesOfFull(const Image& confidence, double full, const Image& depth) {
  Image shares(depth.width(), depth.height(), ChannelType::kUint8, 1);
  forEachStretched(confidence, depth, [&](size_t pixel, float value) {
    const double share = value > 0 ? std::min(value / full, 1.0) : 0;
    shares.data<uint8_t>()[pixel] = static_cast<uint8_t>(std::lrint(share * kFullConfidence));
  });
  return shares;
}

Intrinsics undistort(const Camera& camera, Image& depth) {
  const Image& stored = copyOf(depth);
  const auto& [sized, canvas, sources] =
      tableOf({camera.intrinsics, stored.width(), stored.height(), camera.lens});
  depth.reshape(canvas.width, canvas.height, stored.type(), 1);
  if (stored.type() == ChannelType::kUint8) resample<uint8_t>(stored, sources, depth);
  if (stored.type() == ChannelType::kUint16) resample<uint16_t>(stored, sources, depth);
  if (stored.type() == ChannelType::kFloat32) resample<float>(stored, sources, depth);
  return canvas.intrinsics;
}

void undistortColors(const Camera& camera, Image& colors) {
  const Image& stored = copyOf(colors);
  const Projector projector(camera);
  const Intrinsics& lens = camera.intrinsics;
  forEachRay(lens, camera.width, camera.height, [&](int pixel, Double3 ray) {
    const std::optional<Double3> bent = projector.bentRayOf(ray);
    const int source = bent ? projector.pixelAt(bent->x, bent->y) : -1;
    colors.data<Rgba>()[pixel] =
        bent && source >= 0 && isColor(stored.data<Rgba>()[source])
            ? colorOf(levelsAt(stored, static_cast<float>(lens.fx * bent->x + lens.cx),
                               static_cast<float>(lens.fy * bent->y + lens.cy)))
            : 0;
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

}  // namespace tsdf
