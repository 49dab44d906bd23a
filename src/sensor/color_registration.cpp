#include "sensor/color_registration.h"

#include <span>
#include <utility>

#include "base/array.h"
#include "base/prefetch.h"
#include "sensor/color_table.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sensor/color_registration.cpp"
#include <hwy/foreach_target.h>
// This must come after foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tsdf::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr int kRunPixels = 16;

/// A camera with no lens, in floats. It is twice as quick as Projector, and says when to doubt it.
class QuickProjector {
 public:
  /// Floats come within this share of a sum's terms, which allows for 16 roundings.
  static constexpr float kRounding = 0x1p-20F;

  explicit QuickProjector(const Camera& camera)
      : fx_(static_cast<float>(camera.intrinsics.fx)),
        fy_(static_cast<float>(camera.intrinsics.fy)),
        cx_(static_cast<float>(camera.intrinsics.cx)),
        cy_(static_cast<float>(camera.intrinsics.cy)),
        width_(camera.width),
        height_(camera.height),
        longest_focal_(std::max(std::fabs(fx_), std::fabs(fy_))),
        sure_within_(0.5F - kRounding * (1 + std::max(std::fabs(cx_), std::fabs(cy_)))) {}

  /// As Projector::pixelAt(), for an x and a y that are off by `error` at most. It sets `doubt` if
  /// that may be too near to another pixel.
  int32_t pixelAt(float x, float y, float error, int32_t& doubt) const {
    const float u = fx_ * x + cx_;
    const float v = fy_ * y + cy_;
    // Beyond the range of roundToInt(), the error is over half a pixel.
    const int32_t column = roundToInt(u);
    const int32_t row = roundToInt(v);
    const float off_centre =
        greater(std::fabs(u - static_cast<float>(column)), std::fabs(v - static_cast<float>(row)));
    doubt |= int32_t{!(off_centre + longest_focal_ * error < sure_within_)};
    const int32_t is_inside = int32_t{static_cast<uint32_t>(column) < width_} &
                              int32_t{static_cast<uint32_t>(row) < height_};
    return static_cast<int32_t>(row * width_ + column) | (is_inside - 1);
  }

 private:
  float fx_;
  float fy_;
  float cx_;
  float cy_;
  uint32_t width_;
  uint32_t height_;
  float longest_focal_;
  float sure_within_;
};

/// Finds where the colour camera sees the points of a depth image, a row at a time. Doubles decide
/// that, but floats tell the same for all but a few runs of pixels.
class RowProjector {
 public:
  RowProjector(const DepthFrame& frame, const Pose& color_from_depth, const Camera& color_camera,
               const Camera& coarse)
      : frame_(frame),
        color_from_depth_(color_from_depth),
        to_color_(color_camera),
        to_coarse_(coarse),
        quickly_to_color_(color_camera),
        quickly_to_coarse_(coarse) {
    for (int column = 0; column < width_; ++column) {
      ray_xs_[column] = rayOf(frame.intrinsics, column, 0).x;
      float_ray_xs_[column] = static_cast<float>(ray_xs_[column]);
    }
  }

  [[nodiscard]] int runs() const { return width_ / kRunPixels; }

  /// Fills the arrays below for a whole row.
  void project(int row) {
    read(row, 0, frame_.width);
    findDepths(0, width_, depths_m_.data());
    if (to_color_.bends()) return projectThroughLens(0, width_);
    estimate(pixels_.data(), cells_.data(), doubts_.data());
    for (int first = 0; first < width_; first += kRunPixels) {
      int32_t doubt = 0;
      for (int i = first; i < first + kRunPixels; ++i) doubt |= doubts_[i];
      if (doubt != 0) projectRun(first);
    }
  }

  /// Fills them for the run that starts at column `first`.
  void project(int row, int first) {
    read(row, first, std::min(first + kRunPixels, frame_.width));
    findDepths(first, first + kRunPixels, depths_m_.data());
    to_color_.bends() ? projectThroughLens(first, first + kRunPixels) : projectRun(first);
  }

  /// Each point's depth in the colour camera, its pixel there, and its cell in the coarse one.
  /// Those two are -1 for no reading, for a point that is out of view, and beyond the image's
  /// width.
  [[nodiscard]] const double* depthsM() const { return depths_m_.data(); }
  [[nodiscard]] const int32_t* pixels() const { return pixels_.data(); }
  [[nodiscard]] const int32_t* cells() const { return cells_.data(); }

 private:
  void read(int row, int first, int end) {
    ray_y_ = rayOf(frame_.intrinsics, 0, row).y;
    const auto from = [&](const auto* image) HWY_ATTR {
      const auto* stored = image + ptrdiff_t{row} * frame_.width;
      const DepthView view = view_;
      float* const readings = readings_.data();
      for (int i = first; i < end; ++i) {
        const float raw = stored[i];
        readings[i] = isReading(view, raw) ? raw : 0.0F;
      }
    };
    frame_.type == DepthType::kUint16 ? from(static_cast<const uint16_t*>(frame_.depth))
                                      : from(static_cast<const float*>(frame_.depth));
  }

  [[nodiscard]] Double3 pointAt(int column) const {
    return color_from_depth_ *
           (Double3{ray_xs_[column], ray_y_, 1} * (readings_[column] / frame_.units_per_m));
  }
  [[nodiscard]] int32_t counts(int column, double depth_m) const {
    return int32_t{readings_[column] > 0} & int32_t{depth_m > 0};
  }

  HWY_NOINLINE HWY_FLATTEN void findDepths(int first, int end,
                                           double* HWY_RESTRICT depths_m) const {
    for (int i = first; i < end; ++i) depths_m[i] = pointAt(i).z;
  }

  HWY_NOINLINE HWY_FLATTEN void estimate(int32_t* HWY_RESTRICT pixels, int32_t* HWY_RESTRICT cells,
                                         int32_t* HWY_RESTRICT doubts) const {
    const auto& [turn, shift_m] = color_from_depth_;
    const Mat3<float> per_unit = (turn * (1 / frame_.units_per_m)).as<float>();
    const Float3 shift = shift_m.as<float>();
    const auto ray_y = static_cast<float>(ray_y_);
    const Float3 widest{std::max(std::fabs(float_ray_xs_[0]), std::fabs(float_ray_xs_.back())),
                        std::fabs(ray_y), 1};
    const auto terms_of = [&](Float3 row) { return dot(greaterEach(row, -row), widest); };
    const float error_per_unit =
        QuickProjector::kRounding * std::max(terms_of(per_unit.x), terms_of(per_unit.y));
    const float error_of_shift = QuickProjector::kRounding * maxMagnitude(shift);
    const QuickProjector to_color = quickly_to_color_;
    const QuickProjector to_coarse = quickly_to_coarse_;
    for (int i = 0, width = width_; i < width; ++i) {
      const float raw = readings_[i];
      const Float3 point = per_unit * Float3{float_ray_xs_[i], ray_y, 1} * raw + shift;
      const float per_depth = 1 / static_cast<float>(depths_m_[i]);
      const float x = point.x * per_depth;
      const float y = point.y * per_depth;
      const float error = (error_per_unit * raw + error_of_shift) * std::fabs(per_depth);
      const int32_t none = (int32_t{raw > 0} & int32_t{per_depth > 0}) - 1;
      int32_t doubt = 0;
      pixels[i] = to_color.pixelAt(x, y, error, doubt) | none;
      cells[i] = to_coarse.pixelAt(x, y, error, doubt) | none;
      doubts[i] = doubt & int32_t{raw > 0};
    }
  }

  HWY_NOINLINE HWY_FLATTEN void projectRun(int first) {
    int32_t pixels[kRunPixels];
    int32_t cells[kRunPixels];
    for (int i = 0; i < kRunPixels; ++i) {
      const auto [x, y, z] = pointAt(first + i);
      pixels[i] = to_color_.pixelAt(x / z, y / z) | (counts(first + i, z) - 1);
      cells[i] = to_coarse_.pixelAt(x / z, y / z) | (counts(first + i, z) - 1);
    }
    std::ranges::copy(pixels, &pixels_[first]);
    std::ranges::copy(cells, &cells_[first]);
  }

  void projectThroughLens(int first, int end) {
    const bool stands_apart = !(color_from_depth_.translation_m == Double3{});
    for (int i = first; i < end; ++i) {
      const auto [x, y, z] = pointAt(i);
      const Double3 ray{x / z, y / z, 1};
      pixels_[i] = counts(i, z) != 0 ? to_color_.pixelOf(ray) : -1;
      cells_[i] = counts(i, z) != 0 && stands_apart ? to_coarse_.pixelOf(ray) : -1;
    }
  }

  DepthFrame frame_;
  DepthView view_ = readingsOf(frame_);
  Pose color_from_depth_;
  Projector to_color_;
  Projector to_coarse_;
  QuickProjector quickly_to_color_;
  QuickProjector quickly_to_coarse_;
  int width_ = static_cast<int>(roundUp(frame_.width, kRunPixels));
  std::vector<double> ray_xs_ = std::vector<double>(width_);
  std::vector<float> float_ray_xs_ = std::vector<float>(width_);
  // These describe the current row. A pixel with no reading has 0.
  double ray_y_ = 0;
  std::vector<float> readings_ = std::vector<float>(width_);
  std::vector<double> depths_m_ = std::vector<double>(width_);
  std::vector<int32_t> pixels_ = std::vector<int32_t>(width_);
  std::vector<int32_t> cells_ = pixels_;
  std::vector<int32_t> doubts_ = pixels_;
};

/// Finds the points that lie well behind the nearest of their cell, which the colour camera does
/// not see. Those are few, so it keeps only a summary of each run, and projects a suspect one
/// again.
class Occlusions {
 public:
  void reset(size_t cells) {
    nearest_m_.assign(1 + cells + kMostSpan, kFarM);
    runs_.clear();
  }

  void addRow(const RowProjector& row) {
    const int32_t* const cells = row.cells();
    const double* const depths_m = row.depthsM();
    double* const nearest_m = &nearest_m_[1];
    const int width = row.runs() * kRunPixels;
    // Neighbours share a cell and would wait for each other, so the points are taken out of order.
    constexpr int kStep = 4;
    for (int first = 0; first < kStep; ++first) {
#pragma GCC unroll 4
      for (int i = first; i < width; i += kStep)
        nearest_m[cells[i]] = lesser(nearest_m[cells[i]], depths_m[i]);
    }
    nearest_m[-1] = kFarM;
    for (int first = 0; first < width; first += kRunPixels)
      runs_.push_back(summaryOf(cells + first, depths_m + first));
  }

  /// Takes the colours from the hidden points, once all rows are added.
  void hide(RowProjector& projector, int width, Rgba* colors) const {
    const double* const nearest_m = &nearest_m_[1];
    for (int row = 0, run = 0; run < std::ssize(runs_); ++row, colors += width) {
      for (int first = 0; first < width; first += kRunPixels) {
        if (!mayBeHidden(runs_[run++])) continue;
        projector.project(row, first);
        for (int i = first; i < std::min(first + kRunPixels, width); ++i) {
          const bool is_hidden = projector.depthsM()[i] > kBehind * nearest_m[projector.cells()[i]];
          colors[i] = is_hidden ? 0 : colors[i];
        }
      }
    }
  }

 private:
  static constexpr double kBehind = 1.1;
  static constexpr double kFarM = 1e300;
  /// The cells of a run that is not on an outline mostly lie this close together.
  static constexpr int kMostSpan = 16;

  struct Run {
    uint32_t first_cell = UINT32_MAX;
    int32_t last_cell = -1;
    /// Positive doubles sort as their bits do, and the compiler vectorises only such a search.
    int64_t farthest_bits = 0;
  };

  static Run summaryOf(const int32_t* cells, const double* depths_m) {
    Run run;
#pragma GCC unroll 1
    for (int i = 0; i < kRunPixels; ++i) {
      run.first_cell = lesser<uint32_t>(run.first_cell, cells[i]);
      run.last_cell = greater(run.last_cell, cells[i]);
      run.farthest_bits = greater(run.farthest_bits, std::bit_cast<int64_t>(depths_m[i]));
    }
    return run;
  }

  [[nodiscard]] bool mayBeHidden(const Run& run) const {
    if (run.last_cell < 0) return false;
    const auto last = static_cast<int>(run.last_cell - run.first_cell);
    const double* const nearest_m = &nearest_m_[1 + run.first_cell];
    int64_t is_behind{last >= kMostSpan};
#pragma GCC unroll 1
    for (int64_t i = 0; i < kMostSpan; ++i) {
      is_behind |= int64_t{i <= last} &
                   int64_t{std::bit_cast<double>(run.farthest_bits) > kBehind * nearest_m[i]};
    }
    return is_behind != 0;
  }

  /// A spare cell comes first, for the points that have none.
  std::vector<double> nearest_m_;
  std::vector<Run> runs_;
};

/// Fills a row of `color`. A source of -1 gives no colour.
void fetchColors(const Image& stored, const int32_t* sources, int row, Image& color) {
  // Both images have left the cache by now, so their later rows are asked for.
  const auto prefetch = [](const Image& image, ptrdiff_t pixel) {
    constexpr int kRowsAhead = 3;
    prefetchLine(image.data<Rgba>() +
                 std::min<size_t>(pixel + kRowsAhead * image.width(), image.pixels() - 1));
  };
  const hn::ScalableTag<int32_t> d;
  const size_t width = color.width();
  int32_t* const colors = color.data<int32_t>() + row * width;
  size_t i = 0;
  for (; i + hn::Lanes(d) <= width; i += hn::Lanes(d)) {
    prefetch(stored, sources[i]);
    prefetch(color, row * width + i);
    const auto source = hn::LoadU(d, sources + i);
    const auto unseen = hn::BroadcastSignBit(source);
    const auto found = hn::GatherIndex(d, stored.data<int32_t>(), hn::AndNot(unseen, source));
    hn::StoreU(hn::AndNot(unseen, found), d, colors + i);
  }
  for (; i < width; ++i) colors[i] = sources[i] >= 0 ? stored.data<int32_t>()[sources[i]] : 0;
}

HWY_FLATTEN void takeColors(const DepthFrame& frame, const Camera& coarse, const Image& stored,
                            const Camera& color_camera, const Pose& color_from_depth,
                            Image& color) {
  // The memory is kept for the thread's next frame: fresh pages cost as much as the work.
  thread_local Occlusions occlusions;
  const bool stands_apart = !(color_from_depth.translation_m == Double3{});
  if (stands_apart) occlusions.reset(static_cast<size_t>(coarse.width) * coarse.height);
  RowProjector projector(frame, color_from_depth, color_camera, coarse);
  for (int row = 0; row < frame.height; ++row) {
    projector.project(row);
    if (stands_apart) occlusions.addRow(projector);
    fetchColors(stored, projector.pixels(), row, color);
  }
  if (stands_apart) occlusions.hide(projector, frame.width, color.data<Rgba>());
}

}  // namespace tsdf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tsdf {

HWY_EXPORT(takeColors);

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
  HWY_DYNAMIC_DISPATCH(takeColors)(frame, coarse, stored, color_camera, color_from_depth, color);
}

}  // namespace tsdf
#endif
