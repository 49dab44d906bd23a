#include "sensor/photo_rim.h"

#include <functional>

#include "rules/voxel.h"

namespace tsdf {
namespace {

struct RimLimits {
  /// The mean level of a rim's pixel. JPEG's noise stays below it, and few real things do.
  static constexpr uint32_t kBlackLevel = 4;
  /// A rim takes up at least this share of the border, and covers this share of the readings.
  static constexpr double kLeastShareOfBorder = 0.02;
  static constexpr double kLeastShareOfReadings = 0.002;
  /// Interpolation and JPEG darken the pixels beside it: so many, and one more for each 320 of the
  /// photo's width.
  static constexpr int kMarginPixels = 1;
  static constexpr int kWidthPerMarginPixel = 320;
};

uint32_t sumOfChannels(Rgba color) {
  return channelOf(color, 0) + channelOf(color, 1) + channelOf(color, 2);
}

/// The pixels on the border that pass the test, or none if they are too few for a rim.
std::vector<int> seedsOnBorder(int width, int height, const std::function<bool(int)>& is_black) {
  std::vector<int> seeds;
  for (int column = 0; column < width; ++column)
    seeds.insert(seeds.end(), {column, (height - 1) * width + column});
  for (int row = 1; row + 1 < height; ++row)
    seeds.insert(seeds.end(), {row * width, (row + 1) * width - 1});
  const double least = RimLimits::kLeastShareOfBorder * static_cast<double>(seeds.size());
  std::erase_if(seeds, std::not_fn(is_black));
  if (static_cast<double>(seeds.size()) < least) seeds.clear();
  return seeds;
}

/// Spreads the marks from `front`, for so many steps, to the pixels that `may_enter`. Returns those
/// of `front` and the ones that it marked.
template <typename Test>
std::vector<int> spread(std::vector<int> front, int steps, int width, std::vector<bool>& marks,
                        const Test& may_enter) {
  for (size_t done = 0; steps > 0 && done < front.size(); --steps) {
    for (const size_t end = front.size(); done < end; ++done) {
      const int at = front[done];
      const int column = at % width;
      for (const int other :
           {column > 0 ? at - 1 : at, column + 1 < width ? at + 1 : at, at - width, at + width}) {
        if (other < 0 || other >= std::ssize(marks) || marks[other] || !may_enter(other)) continue;
        marks[other] = true;
        front.push_back(other);
      }
    }
  }
  return front;
}

}  // namespace

double PhotoRim::share() const {
  double pixels = 0;
  for (const Run& run : runs) pixels += run.count;
  return pixels / width / height;
}

void PhotoRim::removeFrom(Image& photo) const {
  if (photo.width() != width || photo.height() != height) return;
  for (const Run& run : runs) std::fill_n(photo.data<Rgba>() + run.first, run.count, 0);
}

void extendColorsOutward(Image& photo) {
  // Calls `visit(at, inner)` from the middle outward, where `inner` is one nearer to the middle.
  const auto outward = [](int count, const auto& visit) {
    for (int at = count / 2; at < count; ++at) visit(at, std::max(at - 1, count / 2));
    for (int at = count / 2 - 1; at >= 0; --at) visit(at, at + 1);
  };
  Rgba* colors = photo.data<Rgba>();
  const int width = photo.width();
  outward(photo.height(), [&](int row, int inner_row) {
    outward(width, [&](int column, int inner_column) {
      Rgba& color = colors[row * width + column];
      if (!isColor(color)) color = colors[inner_row * width + inner_column] & 0xFFFFFF;
    });
  });
}

bool RimFinder::add(const Image& photo) {
  const Rgba* colors = photo.data<Rgba>();
  if (photos_ == 0) {
    width_ = photo.width();
    height_ = photo.height();
  }
  const auto is_black = [&](int pixel) {
    const uint32_t sum = sumOfChannels(colors[pixel]) + (photos_ > 0 ? sums_[pixel] : 0);
    return sum <= 3 * RimLimits::kBlackLevel * (photos_ + 1);
  };
  if (photo.width() != width_ || photo.height() != height_ ||
      seedsOnBorder(width_, height_, is_black).empty())
    return false;
  sums_.resize(photo.pixels());
  for (size_t i = 0; i < sums_.size(); ++i) sums_[i] += sumOfChannels(colors[i]);
  ++photos_;
  return true;
}

std::optional<PhotoRim> RimFinder::rim(std::span<const int> read_pixels) const {
  const auto is_black = [&](int pixel) {
    return sums_[pixel] <= 3 * RimLimits::kBlackLevel * photos_;
  };
  std::vector<int> pixels = seedsOnBorder(width_, height_, is_black);
  std::vector<bool> is_rim(sums_.size());
  for (const int seed : pixels) is_rim[seed] = true;
  pixels = spread(std::move(pixels), INT32_MAX, width_, is_rim, is_black);
  // Photos that are black to their middle are of a dark scene.
  if (pixels.empty() || is_rim[height_ / 2 * width_ + width_ / 2]) return std::nullopt;
  const auto covered =
      std::ranges::count_if(read_pixels, [&](int pixel) { return pixel >= 0 && is_rim[pixel]; });
  if (static_cast<double>(covered) <=
      RimLimits::kLeastShareOfReadings * static_cast<double>(read_pixels.size()))
    return std::nullopt;
  spread(std::move(pixels), RimLimits::kMarginPixels + width_ / RimLimits::kWidthPerMarginPixel,
         width_, is_rim, [](int /*pixel*/) { return true; });

  PhotoRim found{width_, height_, {}};
  for (uint32_t pixel = 0; pixel < is_rim.size(); ++pixel) {
    if (!is_rim[pixel]) continue;
    if (pixel == 0 || !is_rim[pixel - 1]) found.runs.push_back({pixel, 0});
    ++found.runs.back().count;
  }
  return found;
}

}  // namespace tsdf
