#include "sensor/color_balance.h"

#include "base/parallel.h"
#include "base/percentile.h"
#include "base/random.h"
#include "rules/shading.h"
#include "volume/blocks/key_index.h"
#include "volume/cpu/wide_vectors.h"
#include "volume/frames/frame_size.h"

namespace tsdf {
namespace {

struct BalanceConstants {
  /// A cell is a few times as large as the error of good poses, and smaller than most glare.
  static constexpr double kCellsPerDepth = 20;
  /// So many pixels are looked at along an image's longer side.
  static constexpr int kPixelsPerSide = 160;
  /// A normal is taken from the points so many steps to each side, unless their depths differ by
  /// more than this share, as at an outline.
  static constexpr int kNormalSteps = 2;
  static constexpr double kOutlineShare = 0.15;
  /// A cell needs so many pixels, and has its full weight with so many.
  static constexpr int kLeastPixels = 4;
  static constexpr int kFullPixels = 24;
  static constexpr size_t kMostCellsPerFrame = 1200;
  /// With this range of grey levels a cell counts half, since its mean depends on what is in view.
  static constexpr float kBusyLevels = 40;
  /// It takes so many frames to outvote one.
  static constexpr size_t kLeastVoters = 4;
  /// The cells are voted on in so many slices, to save memory.
  static constexpr int kSliceBits = 6;
};

float greyOf(Float3 levels) { return (levels.x + levels.y + levels.z) / 3; }

/// A frame's readings on a grid of pixels, as points in its camera's frame.
class PointGrid {
 public:
  explicit PointGrid(const DepthFrame& frame)
      : stride(std::max(std::max(frame.width, frame.height) / BalanceConstants::kPixelsPerSide, 1)),
        columns_(stepsAlong(frame.width)),
        rows_(stepsAlong(frame.height)),
        width_(columns_ + 2 * kSteps),
        points_m_(static_cast<size_t>(width_) * (rows_ + 2 * kSteps)) {
    const DepthView view = readingsOf(frame);
    std::vector<double> ray_xs(columns_);
    for (int x = 0; x < columns_; ++x) ray_xs[x] = rayOf(frame.intrinsics, pixelAt(x), 0).x;
    for (int y = 0; y < rows_; ++y) {
      const double ray_y = rayOf(frame.intrinsics, 0, pixelAt(y)).y;
      for (int x = 0; x < columns_; ++x) {
        const float raw = rawAt(view, pixelAt(y) * frame.width + pixelAt(x));
        if (isReading(view, raw))
          points_m_[indexOf(x, y)] = Double3{ray_xs[x], ray_y, 1} * (raw / frame.units_per_m);
      }
    }
  }

  /// Calls `visit(column, row, point_m, normal)` for each reading that is not at an outline. The
  /// normal has any length, and faces the camera.
  template <typename Visit>
  void forEachPoint(const Visit& visit) const {
    for (int y = 0; y < rows_; ++y) {
      for (int x = 0; x < columns_; ++x) {
        const Double3* point_m = &points_m_[indexOf(x, y)];
        const Double3 normal = normalAt(point_m);
        if (normal != Double3{}) visit(pixelAt(x), pixelAt(y), *point_m, normal);
      }
    }
  }

  int stride;

 private:
  static constexpr int kSteps = BalanceConstants::kNormalSteps;

  [[nodiscard]] int stepsAlong(int pixels) const {
    return (pixels - stride / 2 + stride - 1) / stride;
  }
  [[nodiscard]] int pixelAt(int step) const { return step * stride + stride / 2; }
  [[nodiscard]] int indexOf(int x, int y) const { return (y + kSteps) * width_ + x + kSteps; }

  /// It is zero at an outline, and where there is no reading.
  [[nodiscard]] Double3 normalAt(const Double3* point_m) const {
    const auto tangent = [&](ptrdiff_t step) {
      const auto end_m = [&](ptrdiff_t way) { return point_m[point_m[way].z > 0 ? way : 0]; };
      return end_m(step) - end_m(-step);
    };
    const Double3 across_m = tangent(kSteps);
    const Double3 down_m = tangent(ptrdiff_t{kSteps} * width_);
    const double outline_m = BalanceConstants::kOutlineShare * point_m->z;
    if (!(greater(std::fabs(across_m.z), std::fabs(down_m.z)) < outline_m)) return {};
    const Double3 normal = cross(across_m, down_m);
    return dot(normal, *point_m) > 0 ? -normal : normal;
  }

  int columns_;
  int rows_;
  /// The points have a margin of zeros.
  int width_;
  std::vector<Double3> points_m_;
};

/// The normal's main axis and its sign keep the two sides of a board apart.
uint64_t cellOf(Double3 place_in_cells, Double3 normal) {
  // Noise makes the axis hard to foresee, so it is found with no branch.
  const std::array along{normal.x, normal.y, normal.z};
  const double most =
      greater(greater(std::fabs(normal.x), std::fabs(normal.y)), std::fabs(normal.z));
  const auto is_lesser = [&](double part) { return static_cast<int>(std::fabs(part) < most); };
  const int axis = is_lesser(normal.x) * (1 + is_lesser(normal.y));
  uint64_t hash = 2 * axis + (along[axis] < 0 ? 1 : 0);
  const Double3 cube = floorEach(place_in_cells);
  for (const double coordinate : {cube.x, cube.y, cube.z})
    hash = hash * 0x9E3779B97F4A7C15 + static_cast<int64_t>(std::clamp(coordinate, -1e18, 1e18));
  return Random(hash).bits() | 1;
}

/// A cell's pixels so far.
struct CellSums {
  uint64_t cell;
  ColorVoxel colors{};
  /// These are sums of the three channels.
  uint32_t darkest = 3 * 255;
  uint32_t brightest = 0;
  Int3 first{kMaxImageSide, kMaxImageSide, 0};
  Int3 last{};

  void add(Int3 pixel, Rgba color) {
    colors.add(color, 1);
    const uint32_t sum = channelOf(color, 0) + channelOf(color, 1) + channelOf(color, 2);
    darkest = std::min(darkest, sum);
    brightest = std::max(brightest, sum);
    first = lesserEach(first, pixel);
    last = greaterEach(last, pixel);
  }

  /// The box reaches to the pixels beyond that were looked at.
  [[nodiscard]] CellColor finished(int stride, const DepthFrame& frame) const {
    const auto low = greaterEach(first - Int3{stride, stride, 0}, {}).as<uint16_t>();
    const auto high =
        lesserEach(last + Int3{stride + 1, stride + 1, 0}, {frame.width, frame.height, 0})
            .as<uint16_t>();
    return {cell,
            {low.x, low.y, high.x, high.y},
            meanColorOf(colors),
            static_cast<uint8_t>(darkest / 3),
            static_cast<uint8_t>(brightest / 3),
            static_cast<uint8_t>(std::min(colors.weight, 255U)),
            false};
  }
};

std::vector<ColorSample> samplesOf(std::span<const CellColor> cells) {
  std::vector<ColorSample> samples;
  for (const CellColor& cell : cells) {
    const float busy =
        static_cast<float>(cell.brightest - cell.darkest) / BalanceConstants::kBusyLevels;
    const auto pixels =
        static_cast<float>(std::min<int>(cell.pixels, BalanceConstants::kFullPixels));
    if (cell.brightest < kClippedLevel) {
      samples.push_back({cell.cell, levelsOf(cell.mean),
                         pixels / BalanceConstants::kFullPixels / (1 + busy * busy)});
    }
  }
  thinForExposure(samples);
  return samples;
}

/// What one frame says of a cell, in grey levels at the common exposure.
struct Vote {
  CellColor* cell;
  float mean;
  float darkest;
  float brightest;
};

/// A frame that shows only a part of a cell may have another mean than the rest, but no wider a
/// range. So a frame is outvoted only if its range is off too.
void countVotes(std::span<const Vote> votes) {
  const auto clipped = std::ranges::count_if(
      votes, [](const Vote& vote) { return greyOf(levelsOf(vote.cell->mean)) >= kClippedLevel; });
  if (votes.size() < BalanceConstants::kLeastVoters || 2 * clipped >= std::ssize(votes)) return;
  std::vector<float> values(votes.size());
  const auto median_of = [&](const auto& value_of) {
    std::ranges::transform(votes, values.begin(), value_of);
    return percentileOf(values, 0.5);
  };
  const float mean = median_of(&Vote::mean);
  const float darkest = median_of(&Vote::darkest);
  const float brightest = median_of(&Vote::brightest);
  const float deviation = median_of([&](const Vote& vote) { return std::fabs(vote.mean - mean); });
  const float margin = outvotingMargin(mean, deviation);
  for (const Vote& vote : votes) {
    vote.cell->is_outvoted = (vote.mean > mean + margin && vote.brightest > brightest + margin) ||
                             (vote.mean < mean - margin && vote.darkest < darkest - margin);
  }
}

void voteOnSlice(uint64_t slice, std::span<std::vector<CellColor>> of_frames,
                 std::span<const Float3> gains) {
  const auto slice_of = [](const CellColor& cell) {
    return cell.cell >> (64 - BalanceConstants::kSliceBits);
  };
  std::vector<Vote> votes;
  for (size_t frame = 0; frame < of_frames.size(); ++frame) {
    const float gain = greyOf(gains[frame]);
    for (CellColor& cell : std::ranges::equal_range(of_frames[frame], slice, {}, slice_of)) {
      votes.push_back({&cell, greyOf(withGains(levelsOf(cell.mean), gains[frame])),
                       gain * static_cast<float>(cell.darkest),
                       gain * static_cast<float>(cell.brightest)});
    }
  }
  std::ranges::sort(votes, {}, [](const Vote& vote) { return vote.cell->cell; });
  for (size_t first = 0, end = 0; first < votes.size(); first = end) {
    while (end < votes.size() && votes[end].cell->cell == votes[first].cell->cell) ++end;
    countVotes(std::span(votes).subspan(first, end - first));
  }
}

/// The loop vectorises only with copies of the gains and the curve, a mask, and integers to clamp.
void applyCurve(Float3 gains, Shoulder shoulder, std::span<Rgba> colors) {
  const auto level_of = [](float level) { return lesser(roundToInt(level), 255); };
  for (Rgba& color : colors) {
    const Float3 levels = shoulder(withGains(levelsOf(color), gains));
    const Rgba corrected = makeRgba(level_of(levels.x), level_of(levels.y), level_of(levels.z));
    const Rgba mask = isColor(color) ? ~0U : 0U;
    color = (corrected & mask) | (color & ~mask);
  }
}

}  // namespace

void ColorCorrection::applyTo(Image& colors) const {
  withWideVectors([&] { applyCurve(gains, shoulder, {colors.data<Rgba>(), colors.pixels()}); });
  for (const PixelBox& box : outvoted) {
    for (size_t row = box.top; row < box.bottom; ++row)
      std::fill_n(colors.data<Rgba>() + row * colors.width() + box.left, box.right - box.left, 0);
  }
}

std::vector<CellColor> cellColorsOf(const DepthFrame& frame, double typical_depth_m) {
  const double cells_per_m = BalanceConstants::kCellsPerDepth / typical_depth_m;
  const Pose& pose = frame.world_from_camera;
  const PointGrid grid(frame);
  KeyIndex numbers(BalanceConstants::kMostCellsPerFrame);
  std::vector<CellSums> sums;
  const auto add = [&](int column, int row, Double3 point_m, Double3 normal) {
    const Rgba color = frame.colors[row * frame.width + column];
    if (!isColor(color)) return;
    const uint64_t cell = cellOf(pose * point_m * cells_per_m, pose.rotation * normal);
    const uint32_t number = numbers.insert(cell);
    if (number == sums.size()) sums.push_back({cell});
    sums[number].add({column, row, 0}, color);
  };
  withWideVectors([&] { grid.forEachPoint(add); });
  std::erase_if(sums, [](const CellSums& cell) {
    return cell.colors.weight < BalanceConstants::kLeastPixels;
  });
  std::ranges::sort(sums, {}, &CellSums::cell);
  std::vector<CellColor> cells(std::min(sums.size(), BalanceConstants::kMostCellsPerFrame));
  for (size_t i = 0; i < cells.size(); ++i) cells[i] = sums[i].finished(grid.stride, frame);
  return cells;
}

std::vector<ColorCorrection> correctionsFor(std::vector<std::vector<CellColor>> of_frames) {
  std::vector<std::vector<ColorSample>> samples(of_frames.size());
  parallelFor(samples.size(), [&](size_t i) { samples[i] = samplesOf(of_frames[i]); });
  const std::vector<Float3> gains = solveGains(samples);
  parallelFor(size_t{1} << BalanceConstants::kSliceBits,
              [&](size_t slice) { voteOnSlice(slice, of_frames, gains); });

  const Shoulder shoulder(gains);
  std::vector<ColorCorrection> corrections;
  for (size_t frame = 0; frame < of_frames.size(); ++frame) {
    corrections.push_back({gains[frame], shoulder, {}});
    for (const CellColor& cell : of_frames[frame]) {
      if (cell.is_outvoted) corrections.back().outvoted.push_back(cell.box);
    }
  }
  return corrections;
}

}  // namespace tsdf
