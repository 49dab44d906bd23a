#include "analysis/photo_scores.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "surface/mesh_picture.h"

namespace tsdf {
namespace {

constexpr struct {
  /// A larger photo is shrunk to about this along its longer side, so that the lengths below mean
  /// the same for every camera. They are in pixels.
  int side = 640;
  /// Fine structure is what a Gaussian blur of the first sigma leaves, less what the second does.
  /// That takes away both noise and shading.
  double fine_sigma = 0.8;
  double coarse_sigma = 2.5;
  int patch_side = 32;
  /// A patch is looked for this far away, since a photo's pose is never exact.
  int reach = 8;
  /// A patch with a smaller standard deviation, in grey levels, is too plain to match.
  double least_contrast = 3;
  /// The model must cover this share of a patch and its surroundings, as holes are no fault of
  /// colour.
  double least_cover = 0.98;
  /// A perfect match would have no finite PSNR, so it gets the error of rounding to whole levels.
  double least_square_error = 1.0 / 12;
} kPhotoScore;

/// One value for each pixel, by rows.
struct Plane {
  int width;
  int height;
  std::vector<float> values = std::vector<float>(static_cast<size_t>(width) * height);

  [[nodiscard]] const float* row(int y) const { return &values[static_cast<size_t>(y) * width]; }
  [[nodiscard]] float* row(int y) { return &values[static_cast<size_t>(y) * width]; }
};

/// A photo and the model as its camera sees it, pixel for pixel.
struct PhotoPair {
  std::vector<Float3> photo;
  std::vector<Float3> model;
  /// 1 where both show something, and else 0.
  Plane cover;
};

PhotoPair pairOf(const StyledMesh& model, const PosedPhoto& photo) {
  const Image& image = photo.colors;
  const int longer = std::max(image.width(), image.height());
  const int shrink = std::clamp((longer + kPhotoScore.side / 2) / kPhotoScore.side, 1,
                                std::min(image.width(), image.height()));
  const auto& [fx, fy, cx, cy] = photo.intrinsics;
  const Viewpoint view{
      image.width() / shrink,
      image.height() / shrink,
      {fx / shrink, fy / shrink, (cx + 0.5) / shrink - 0.5, (cy + 0.5) / shrink - 0.5},
      photo.world_from_camera};
  const Array<RayPixel> drawn = drawMesh(model, view, Shading::kColor, 0);

  PhotoPair pair{std::vector<Float3>(drawn.size()),
                 std::vector<Float3>(drawn.size(), {128, 128, 128}),
                 {view.width, view.height}};
  for (size_t i = 0; i < drawn.size(); ++i) {
    const Rgba* corner =
        image.data<Rgba>() + (i / view.width * image.width() + i % view.width) * shrink;
    bool is_shown = drawn[i].depth_m > 0;
    for (int part = 0; part < shrink * shrink; ++part) {
      const Rgba color = corner[part / shrink * image.width() + part % shrink];
      pair.photo[i] = pair.photo[i] + levelsOf(color) / static_cast<float>(shrink * shrink);
      is_shown &= channelOf(color, 3) > 0;
    }
    if (is_shown) pair.model[i] = levelsOf(drawn[i].color);
    pair.cover.values[i] = is_shown ? 1 : 0;
  }
  return pair;
}

/// Returns nothing if the photo does not show the model.
std::optional<double> psnrDbOf(const PhotoPair& pair) {
  double pixels = 0;
  double photo_sum = 0;
  double model_sum = 0;
  for (size_t i = 0; i < pair.photo.size(); ++i) {
    const double cover = pair.cover.values[i];
    pixels += cover;
    photo_sum += cover * sumOfMagnitudes(pair.photo[i]);
    model_sum += cover * sumOfMagnitudes(pair.model[i]);
  }
  if (pixels == 0) return std::nullopt;
  const auto gain = static_cast<float>(model_sum > 0 ? photo_sum / model_sum : 1);
  double squares = 0;
  for (size_t i = 0; i < pair.photo.size(); ++i) {
    const Float3 error = pair.photo[i] - pair.model[i] * gain;
    squares += pair.cover.values[i] * dot(error, error);
  }
  return 10 *
         std::log10(255 * 255 / std::max(squares / (3 * pixels), kPhotoScore.least_square_error));
}

/// Blurs down the columns and transposes the result, so two calls blur both ways.
Plane blurredAndTransposed(const Plane& plane, double sigma) {
  const auto radius = static_cast<int>(4 * sigma);
  std::vector<double> weights;
  for (int dy = -radius; dy <= radius; ++dy)
    weights.push_back(std::exp(-dy * dy / (2 * sigma * sigma)));
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);

  Plane result{plane.height, plane.width};
  for (int y = 0; y < plane.height; ++y) {
    std::vector<float> sums(plane.width);
    for (int dy = -radius; dy <= radius; ++dy) {
      const float* row = plane.row(std::clamp(y + dy, 0, plane.height - 1));
      const auto weight = static_cast<float>(weights[dy + radius] / total);
      for (int x = 0; x < plane.width; ++x) sums[x] += weight * row[x];
    }
    for (int x = 0; x < plane.width; ++x) result.row(x)[y] = sums[x];
  }
  return result;
}

Plane fineStructureOf(const std::vector<Float3>& colors, int width, int height) {
  Plane grey{width, height};
  for (size_t i = 0; i < colors.size(); ++i) grey.values[i] = sumOfMagnitudes(colors[i]) / 3;
  const auto blurred = [&](double sigma) {
    return blurredAndTransposed(blurredAndTransposed(grey, sigma), sigma);
  };
  Plane band = blurred(kPhotoScore.fine_sigma);
  const Plane coarse = blurred(kPhotoScore.coarse_sigma);
  for (size_t i = 0; i < band.values.size(); ++i) band.values[i] -= coarse.values[i];
  return band;
}

/// A square of a plane, by its top left corner.
struct PlanePatch {
  const Plane& plane;
  int x;
  int y;

  [[nodiscard]] const float* row(int dy) const { return plane.row(y + dy) + x; }
};

/// The mean of `term(a, b)` over the pixels of two patches. Each column has its own sum, so the
/// loop vectorises without a change of order.
template <typename Term>
double meanOver(const PlanePatch& a, const PlanePatch& b, const Term& term) {
  constexpr int kSide = kPhotoScore.patch_side;
  std::array<float, kSide> columns{};
  for (int dy = 0; dy < kSide; ++dy) {
    const float* row_a = a.row(dy);
    const float* row_b = b.row(dy);
    for (int dx = 0; dx < kSide; ++dx) columns[dx] += term(row_a[dx], row_b[dx]);
  }
  return std::accumulate(columns.begin(), columns.end(), 0.0) / (kSide * kSide);
}

double meanOfPatch(const PlanePatch& patch) {
  return meanOver(patch, patch, [](float value, float /*same*/) { return value; });
}

double meanProduct(const PlanePatch& a, const PlanePatch& b) {
  return meanOver(a, b, std::multiplies());
}

bool isCovered(const PlanePatch& cover) {
  constexpr int kReach = kPhotoScore.reach;
  constexpr int kSide = kPhotoScore.patch_side + 2 * kReach;
  double sum = 0;
  for (int dy = -kReach; dy < kSide - kReach; ++dy)
    sum = std::accumulate(cover.row(dy) - kReach, cover.row(dy) - kReach + kSide, sum);
  return sum > kPhotoScore.least_cover * kSide * kSide;
}

/// The best normalised cross-correlation within reach, or nothing if the photo's patch is plain.
std::optional<double> bestCorrelation(const PlanePatch& wanted, const Plane& model) {
  const double mean = meanOfPatch(wanted);
  const double variance = meanProduct(wanted, wanted) - mean * mean;
  if (variance <= kPhotoScore.least_contrast * kPhotoScore.least_contrast) return std::nullopt;
  double best = 0;
  for (int dy = -kPhotoScore.reach; dy <= kPhotoScore.reach; ++dy) {
    for (int dx = -kPhotoScore.reach; dx <= kPhotoScore.reach; ++dx) {
      const PlanePatch found{model, wanted.x + dx, wanted.y + dy};
      const double found_mean = meanOfPatch(found);
      const double covariance = meanProduct(wanted, found) - mean * found_mean;
      if (covariance <= 0) continue;
      const double found_variance = meanProduct(found, found) - found_mean * found_mean;
      if (found_variance > 1e-6)
        best = std::max(best, covariance / std::sqrt(variance * found_variance));
    }
  }
  return best;
}

}  // namespace

PhotoTally tallyPhoto(const StyledMesh& model, const PosedPhoto& photo) {
  const PhotoPair pair = pairOf(model, photo);
  const std::optional<double> psnr_db = psnrDbOf(pair);
  if (!psnr_db) return {};
  PhotoTally tally{1, *psnr_db};

  const Plane& cover = pair.cover;
  const Plane wanted = fineStructureOf(pair.photo, cover.width, cover.height);
  const Plane found = fineStructureOf(pair.model, cover.width, cover.height);
  constexpr int kSide = kPhotoScore.patch_side;
  constexpr int kReach = kPhotoScore.reach;
  for (int y = kReach; y + kSide + kReach < cover.height; y += kSide) {
    for (int x = kReach; x + kSide + kReach < cover.width; x += kSide) {
      if (!isCovered({cover, x, y})) continue;
      if (const std::optional<double> correlation = bestCorrelation({wanted, x, y}, found))
        tally += {.patches = 1, .correlation_sum = *correlation};
    }
  }
  return tally;
}

}  // namespace tsdf
