#include "analysis/pictures.h"

#include "analysis/color_scale.h"
#include "base/parallel.h"

namespace tsdf {
namespace {

constexpr Rgba kPaper = makeRgba(255, 255, 255);
constexpr Rgba kInk = makeRgba(20, 20, 20);
constexpr Rgba kDarkGround = makeRgba(36, 39, 44);
constexpr Rgba kUnobservedColor = makeRgba(70, 70, 70);

constexpr int kDot = 3;
constexpr int kLetterWidth = 4 * kDot;
constexpr int kScaleWidth = 360;
constexpr int kScaleHeight = 60;

void fillBox(Image& image, int left, int top, int width, int height, Rgba color) {
  for (int row = top; row < top + height; ++row) {
    std::fill_n(image.data<Rgba>() + static_cast<size_t>(row) * image.width() + left, width, color);
  }
}

/// Letters of 3x5 dots, with an octal digit for each row: enough for a length.
void drawText(Image& image, int left, int top, std::string_view text) {
  constexpr std::string_view kLetters = "0123456789.-+em";
  constexpr int kShapes[] = {075557, 026227, 071747, 071717, 055711, 074717, 074757, 071111,
                             075757, 075717, 000002, 000700, 002720, 025743, 000775};
  for (const char letter : text) {
    const size_t found = kLetters.find(letter);
    for (int place = 0; place < 15 && found != std::string_view::npos; ++place) {
      if ((kShapes[found] >> (14 - place) & 1) == 0) continue;
      fillBox(image, left + place % 3 * kDot, top + place / 3 * kDot, kDot, kDot, kInk);
    }
    left += kLetterWidth;
  }
}

void drawScale(Image& image, double truncation_m) {
  constexpr int kBarWidth = kScaleWidth - 20;
  const int left = (image.width() - kBarWidth) / 2;
  const int top = image.height() - kScaleHeight + 10;
  fillBox(image, left - 1, top - 1, kBarWidth + 2, 18, kInk);
  for (int i = 0; i < kBarWidth; ++i) {
    fillBox(image, left + i, top, 1, 16, signedColor(2.0 * i / (kBarWidth - 1) - 1));
  }
  const std::string most = concat("+", truncation_m, "m");
  drawText(image, left, top + 24, concat(-truncation_m, "m"));
  drawText(image, left + (kBarWidth - kLetterWidth) / 2, top + 24, "0");
  drawText(image, left + kBarWidth - static_cast<int>(most.size()) * kLetterWidth, top + 24, most);
}

/// Each pixel is the mean of `color_at(column, row)` over its `samples` x `samples` rays.
template <typename ColorAt>
Image meanOfRays(int width, int height, int samples, const ColorAt& color_at) {
  Image image(width, height, ChannelType::kUint8, 4);
  parallelFor(height, 16, [&](size_t row) {
    for (size_t column = 0; column < static_cast<size_t>(width); ++column) {
      ColorVoxel sum{};
      for (int y = 0; y < samples; ++y) {
        for (int x = 0; x < samples; ++x)
          sum.add(color_at(column * samples + x, row * samples + y), 1);
      }
      image.data<Rgba>()[row * width + column] = meanColorOf(sum);
    }
  });
  return image;
}

}  // namespace

Image colorPicture(std::span<const RayPixel> rays, int width, int height, int samples,
                   Rgba background) {
  return meanOfRays(width, height, samples, [&](size_t column, size_t row) {
    const Rgba color = rays[row * width * samples + column].color;
    return isColor(color) ? color : background;
  });
}

Image heightPicture(std::span<const RayPixel> rays, const Viewpoint& view, int samples,
                    Double3 up) {
  const size_t columns = static_cast<size_t>(view.width) * samples;
  const Double3 up_in_camera = view.world_from_camera.rotation.transposed() * up;
  const Intrinsics& lens = view.intrinsics;
  const auto height_m = [&](size_t column, size_t row) {
    const Double3 ray{((static_cast<double>(column) + 0.5) / samples - 0.5 - lens.cx) / lens.fx,
                      ((static_cast<double>(row) + 0.5) / samples - 0.5 - lens.cy) / lens.fy, 1};
    return dot(ray, up_in_camera) * rays[row * columns + column].depth_m;
  };
  std::vector<double> heights_m;
  double farthest_m = 0;
  for (size_t i = 0; i < rays.size(); i += 1 + rays.size() / 50000) {
    if (!isColor(rays[i].color)) continue;
    heights_m.push_back(height_m(i % columns, i / columns));
    farthest_m = std::max<double>(farthest_m, rays[i].depth_m);
  }
  std::ranges::sort(heights_m);
  if (heights_m.empty()) heights_m.push_back(0);
  // The scale ignores strays, and does not stretch the noise of a flat scene over all colours.
  const size_t strays = heights_m.size() / 50;
  const double low_m = heights_m[strays];
  const double span_m =
      std::max({heights_m[heights_m.size() - 1 - strays] - low_m, 0.02 * farthest_m, 1e-12});
  return meanOfRays(view.width, view.height, samples, [&](size_t column, size_t row) {
    const Rgba grey = rays[row * columns + column].color;
    if (!isColor(grey)) return kDarkGround;
    const float light = 0.25F + 0.85F * levelsOf(grey).x / 255;
    return colorOf(levelsOf(heightColor((height_m(column, row) - low_m) / span_m)) * light);
  });
}

Image depthPicture(std::span<const RayPixel> rays, int width, int height, double units_per_m,
                   size_t& too_far) {
  Image image(width, height, ChannelType::kUint16, 1);
  for (size_t pixel = 0; pixel < image.pixels(); ++pixel) {
    const double units = std::round(rays[pixel].depth_m * units_per_m);
    too_far += units > UINT16_MAX ? 1 : 0;
    image.data<uint16_t>()[pixel] = static_cast<uint16_t>(units > UINT16_MAX ? 0 : units);
  }
  return image;
}

void drawPath(std::span<const Double3> points_m, const Viewpoint& view, Image& picture) {
  const Pose camera_from_world = view.world_from_camera.inverse();
  DepthFrame frame;
  frame.width = view.width;
  frame.height = view.height;
  frame.intrinsics = view.intrinsics;
  for (size_t i = 1; i < points_m.size(); ++i) {
    const Double3 from_m = camera_from_world * points_m[i - 1];
    const Double3 way_m = camera_from_world * points_m[i] - from_m;
    const auto red = static_cast<uint32_t>(255 * i / points_m.size());
    const double pixels = length(way_m) / length(from_m) * std::fabs(view.intrinsics.fx);
    const int dots = 1 + static_cast<int>(std::min(2 * pixels, 4.0 * view.width));
    for (int dot = 0; dot < dots; ++dot) {
      const int pixel = pixelToward(from_m + way_m * (static_cast<double>(dot) / dots), frame);
      for (int near = 0; near < 9 && pixel >= 0; ++near) {
        const int column = std::clamp(pixel % view.width + near % 3 - 1, 0, view.width - 1);
        const int row = std::clamp(pixel / view.width + near / 3 - 1, 0, view.height - 1);
        picture.data<Rgba>()[row * view.width + column] = makeRgba(red, 40, 255 - red);
      }
    }
  }
}

Image slicePicture(const DenseGrid& slice, int axis, int zoom) {
  const int columns = slice.size[axis == 0 ? 1 : 0];
  const int rows = slice.size[axis == 2 ? 1 : 2];
  Image image(std::max(columns * zoom, kScaleWidth), rows * zoom + kScaleHeight,
              ChannelType::kUint8, 4);
  fillBox(image, 0, 0, image.width(), image.height(), kPaper);
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      const float distance_m = slice.distances_m[static_cast<size_t>(row) * columns + column];
      fillBox(
          image, column * zoom, (rows - 1 - row) * zoom, zoom, zoom,
          std::isnan(distance_m) ? kUnobservedColor : signedColor(distance_m / slice.truncation_m));
    }
  }
  drawScale(image, slice.truncation_m);
  return image;
}

}  // namespace tsdf
