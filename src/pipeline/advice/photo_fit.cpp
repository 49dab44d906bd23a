#include "pipeline/advice/view_agreement.h"

namespace tsdf {
namespace {

/// The focal lengths that are tried differ from the given one by up to this many steps.
constexpr int kSteps = 10;
constexpr double kStep = 0.02;
constexpr size_t kLeastPoints = 300;

/// The brightness where a camera with `zoom` times the focal length would have seen the point, or
/// nothing if the frame has no colour there.
std::optional<double> brightnessAt(const DepthFrame& frame, Double3 point_m, double zoom) {
  const int pixel = pixelToward({point_m.x * zoom, point_m.y * zoom, point_m.z}, frame);
  if (pixel < 0 || !isColor(frame.colors[pixel])) return std::nullopt;
  const Rgba color = frame.colors[pixel];
  return channelOf(color, 0) + channelOf(color, 1) + channelOf(color, 2);
}

/// For each zoom, how much the two photos of each pair differ at the points that both show.
struct Misfits {
  std::array<double, 2 * kSteps + 1> by_zoom{};
  size_t points = 0;

  static double zoomOf(size_t index) { return 1 + kStep * (static_cast<double>(index) - kSteps); }

  /// A point counts only if every zoom has a colour for it, so that all are judged alike.
  void add(const SharedPoint& point) {
    decltype(by_zoom) differences{};
    for (size_t i = 0; i < differences.size(); ++i) {
      const auto first = brightnessAt(*point.frames[0], point.in_cameras_m[0], zoomOf(i));
      const auto second = brightnessAt(*point.frames[1], point.in_cameras_m[1], zoomOf(i));
      if (!first || !second) return;
      differences[i] = std::fabs(*first - *second);
    }
    for (size_t i = 0; i < differences.size(); ++i) by_zoom[i] += differences[i];
    ++points;
  }
};

}  // namespace

Message checkPhotoFit(const ViewPairs& pairs) {
  Misfits misfits;
  pairs.forEachSharedPoint([&](const SharedPoint& point) {
    if (point.frames[0]->colors != nullptr && point.frames[1]->colors != nullptr)
      misfits.add(point);
  });
  const auto best =
      static_cast<size_t>(std::ranges::min_element(misfits.by_zoom) - misfits.by_zoom.begin());
  const double zoom = Misfits::zoomOf(best);
  // A difference of a few grey levels is noise.
  const double noise = 6 * static_cast<double>(misfits.points);
  if (misfits.points < kLeastPoints || std::fabs(zoom - 1) < 2.5 * kStep ||
      misfits.by_zoom[best] + noise > 0.9 * (misfits.by_zoom[kSteps] + noise))
    return {};
  const Intrinsics given = pairs.first().color_camera.intrinsics;
  return Message("the photos match each other better with a focal length about ",
                 fixedText(zoom, 2), " times as long, so the colours will smear. Try ",
                 Setting{"color-intrinsics", concat(given.fx * zoom, ",", given.fy * zoom, ",",
                                                    given.cx, ",", given.cy)},
                 ", or the colour camera's own calibration.");
}

}  // namespace tsdf
