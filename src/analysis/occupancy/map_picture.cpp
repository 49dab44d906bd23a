#include "analysis/occupancy/map_picture.h"

#include "base/percentile.h"

namespace tsdf {
namespace {

constexpr int kWantedSide = 1200;
constexpr int kLongestSide = 4096;

/// A pixel is `shrink` cells wide, or a cell is `zoom` pixels wide.
struct Scale {
  explicit Scale(const OccupancyMap& map)
      : zoom(std::max(1, kWantedSide / std::max(map.width, map.height))),
        shrink(static_cast<int>(divideRoundingUp(std::max(map.width, map.height), kLongestSide))),
        width(static_cast<int>(divideRoundingUp(map.width * zoom, shrink))),
        height(static_cast<int>(divideRoundingUp(map.height * zoom, shrink))) {}

  int zoom;
  int shrink;
  int width;
  int height;
};

size_t bandRows(const OccupancyMap& map) {
  constexpr size_t kBandCells = 1 << 20;
  return std::max<size_t>(1, kBandCells / map.width);
}

void drawCells(const FloorPlan& plan, const Scale& scale, Image& image) {
  constexpr std::array kColors{makeRgba(205, 205, 205), makeRgba(254, 254, 254), makeRgba(0, 0, 0)};
  const OccupancyMap& map = plan.layout();
  auto* pixels = image.data<Rgba>();
  std::fill_n(pixels, size_t{1} * scale.width * scale.height, kColors[1]);
  std::vector<Occupancy> band;
  for (size_t first = 0; std::cmp_less(first, map.height); first += bandRows(map)) {
    band.resize(std::min(bandRows(map), map.height - first) * map.width);
    plan.read(first, band);
    for (size_t i = 0; i < band.size(); ++i) {
      const size_t left = i % map.width * scale.zoom / scale.shrink;
      const size_t top = (map.height - 1 - first - i / map.width) * scale.zoom / scale.shrink;
      for (int part = 0; part < scale.zoom * scale.zoom; ++part) {
        Rgba& pixel = pixels[(top + part / scale.zoom) * scale.width + left + part % scale.zoom];
        pixel = std::min(pixel, kColors.at(static_cast<size_t>(band[i])));
      }
    }
  }
}

void drawDot(Double3 point, int radius, Rgba color, Image& image) {
  for (int down = -radius; down <= radius; ++down) {
    for (int right = -radius; right <= radius; ++right) {
      const Double3 at = floorEach(point) + Int3{right, down, 0}.as<double>();
      if (at.x >= 0 && at.y >= 0 && at.x < image.width() && at.y < image.height())
        image.data<Rgba>()[static_cast<size_t>(at.y * image.width() + at.x)] = color;
    }
  }
}

void drawStops(const FloorPlan& plan, const Scale& scale, Image& image) {
  const FloorPlan::Findings& found = plan.findings();
  std::vector<Double3> points;
  std::vector<double> strides;
  for (const FloorPlan::Stop& stop : found.path) {
    const Double3 point =
        Double3{stop.x, plan.layout().height - stop.y, 0} * (1.0 * scale.zoom / scale.shrink);
    if (!points.empty()) strides.push_back(length(point - points.back()));
    points.push_back(point);
  }
  // The path jumps from one recording to the next.
  const double longest =
      found.path_has_order ? std::min<double>(3 * percentileOf(strides, 0.9), kLongestSide) : 0;
  for (size_t i = 0; i < points.size(); ++i) {
    const auto red = static_cast<uint32_t>(found.path_has_order ? 255 * i / points.size() : 0);
    const Rgba color = makeRgba(red, 40, 255 - red);
    drawDot(points[i], 1, color, image);
    const Double3 way = points[i > 0 ? i - 1 : 0] - points[i];
    for (int step = 1; length(way) <= longest && step < length(way); ++step)
      drawDot(points[i] + way * (step / length(way)), 0, color, image);
  }
}

}  // namespace

size_t mapPictureBytes(const FloorPlan& plan) {
  const OccupancyMap& map = plan.layout();
  const Scale scale(map);
  return sizeof(Rgba) * scale.width * scale.height + sizeof(Occupancy) * bandRows(map) * map.width;
}

Image mapPicture(const FloorPlan& plan) {
  const Scale scale(plan.layout());
  Image image(scale.width, scale.height, ChannelType::kUint8, 4);
  drawCells(plan, scale, image);
  drawStops(plan, scale, image);
  return image;
}

}  // namespace tsdf
