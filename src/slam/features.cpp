// Oriented binary features, after ORB (Rublee et al. 2011). They need no sine and no sum whose
// order may change, so their bits repeat on every machine.

#include "slam/features.h"

#include <memory>
#include <utility>

#include "base/random.h"
#include "slam/grey_plane.h"
#include "volume/cpu/wide_vectors.h"

namespace tsdf {
namespace {

/// A descriptor looks at a disc of this radius, in pixels.
constexpr int kRadius = 14;
/// Each tile of this side gives its best corner, so that dim parts of a photo have some too.
constexpr int kTile = 18;
constexpr int kBits = 256;

struct Corner {
  float strength;
  size_t level;
  int x;
  int y;
  Float3 position_m;
};

/// The pixels that a descriptor compares: bit `i` is of those at `i` and `i + kBits`.
struct Pattern {
  std::array<float, size_t{2} * kBits> along{};
  std::array<float, size_t{2} * kBits> across{};

  /// A pair lies across the patch's direction. Along it, nearly all patches would give one bit.
  Pattern() {
    Random random(1);
    const auto draw = [&](double spread) { return static_cast<float>(spread * random.noise()); };
    const auto fits = [&](int i) {
      return along[i] * along[i] + across[i] * across[i] < 13.4F * 13.4F;
    };
    for (int i = 0, j = kBits; i < kBits;) {
      along[i] = draw(7);
      along[j] = along[i] + draw(2);
      across[i] = draw(6);
      across[j] = draw(6);
      const int is_good = fits(i) && fits(j) && std::fabs(across[i] - across[j]) > 3 ? 1 : 0;
      i += is_good;
      j += is_good;
    }
  }
};

/// The unit vector toward the centroid of the greys in the disc.
Float3 directionAt(const GreyPlane& grey, int x, int y) {
  Float3 moment{};
  for (int down = -kRadius; down <= kRadius; down += 2) {
    const int reach = static_cast<int>(std::sqrt(kRadius * kRadius - down * down));
    const float* row = grey[y + down] + x;
    float sum = 0;
    float lean = 0;
    for (int right = -reach; right <= reach; right += 2) {
      sum += row[right];
      lean += row[right] * static_cast<float>(right);
    }
    moment = moment + Float3{lean, sum * static_cast<float>(down), 0};
  }
  return normalized(moment + Float3{1e-3F, 0, 0});
}

Descriptor describe(const GreyPlane& grey, int x, int y) {
  static const Pattern pattern;
  const Float3 way = directionAt(grey, x, y);
  const auto width = static_cast<float>(grey.width());
  std::array<int32_t, size_t{2} * kBits> offsets;
  for (size_t i = 0; i < offsets.size(); ++i) {
    const int down = roundToInt(pattern.along[i] * way.y + pattern.across[i] * way.x);
    offsets[i] = roundToInt(static_cast<float>(down) * width) +
                 roundToInt(pattern.along[i] * way.x - pattern.across[i] * way.y);
  }
  const float* centre = grey[y] + x;
  Descriptor descriptor{};
  for (int word = 0; word < kBits / 64; ++word) {
    uint64_t bits = 0;
    for (int i = 64 * word + 63; i >= 64 * word; --i)
      bits = 2 * bits + uint64_t{centre[offsets[i]] < centre[offsets[i + kBits]]};
    descriptor[word] = bits;
  }
  return descriptor;
}

/// How far from the middle of three values their parabola peaks.
float peakOf(float before, float middle, float after) {
  return 0.5F * (after - before) / (2 * middle - before - after + 1e-9F);
}

/// Calls `visit(x, y, fine_x, fine_y, strength)` for the best corner of each tile from row `top` to
/// `bottom`. The ring holds their cornerness, and that of one row to each side.
template <typename Visit>
void forEachCornerInRows(const GreyPlane& ring, int top, int bottom, const Visit& visit) {
  const auto row_at = [&](int y) { return ring[y % ring.height()]; };
  const int width = ring.width();
  std::vector<float> column_best(width);
  for (int y = top; y < bottom; ++y)
    std::transform(column_best.begin(), column_best.end(), row_at(y), column_best.begin(),
                   [](float best, float own) { return greater(best, own); });
  for (int left = kRadius; left < width - kRadius; left += kTile) {
    const auto tile = std::span(column_best).subspan(left, std::min(kTile, width - kRadius - left));
    const int x = left + static_cast<int>(std::ranges::max_element(tile) - tile.begin());
    const float best = column_best[x];
    if (best < kSlam.least_corner * kSlam.least_corner) continue;
    int y = top;
    while (row_at(y)[x] != best) ++y;
    const float* at = row_at(y) + x;
    const float above = row_at(y - 1)[x];
    const float below = row_at(y + 1)[x];
    // A peak that lies in the next tile is that tile's.
    if (std::max({at[-1], at[1], above, below}) > best) continue;
    visit(x, y, static_cast<float>(x) + peakOf(at[-1], best, at[1]),
          static_cast<float>(y) + peakOf(above, best, below), best);
  }
}

template <typename Visit>
void forEachCorner(const GreyPlane& grey, const Visit& visit) {
  const int end = grey.height() - kRadius;
  std::vector<float> rows(size_t{kTile + 2} * grey.width());
  GreyPlane ring(rows.data(), grey.width(), kTile + 2);
  int top = kRadius;
  grey.findCornerness(ring, [&](int y) {
    if (y > top && y == std::min(top + kTile, end))
      forEachCornerInRows(ring, std::exchange(top, y), y, visit);
  });
}

/// Goes between a photo's rays and the surface of its depth image.
class Lifter {
 public:
  Lifter(const MountedPhoto& photo, const SlamFrame& frame)
      : photo_(photo),
        frame_(frame),
        projector_(photo.camera),
        depth_from_color_(photo.color_from_depth.inverse()) {}

  /// The place in the photo that shows a point, in shares of its width and height.
  [[nodiscard]] std::optional<Double3> placeOf(Float3 point_m) const {
    const auto ray = projector_.bentRayOf(photo_.color_from_depth * point_m.as<double>());
    if (!ray) return std::nullopt;
    const Intrinsics& k = photo_.camera.intrinsics;
    return Double3{(k.fx * ray->x + k.cx + 0.5) / photo_.camera.width,
                   (k.fy * ray->y + k.cy + 0.5) / photo_.camera.height, 0};
  }

  /// The point of the surface that a pixel of the photo shows, if the surface is smooth there.
  [[nodiscard]] std::optional<Float3> pointAt(double column, double row) const {
    const Double3 bent = rayOf(photo_.camera.intrinsics, column, row);
    Double3 ray = bent;
    for (int step = 0; projector_.bends() && step < 8; ++step)
      ray = ray + (bent - projector_.bentRayOf(ray).value_or(bent));
    const Float3 way = (depth_from_color_.rotation * ray).as<float>();
    const Float3 eye_m = depth_from_color_.translation_m.as<float>();
    auto along_m = static_cast<float>(frame_.depth_m);
    const OrientedPoint* last = nullptr;
    // Each step meets the ray with the plane of the point that the last step led to.
    for (int step = 0; step < 4; ++step) {
      const OrientedPoint* point = frame_.partnerOf(eye_m + way * along_m);
      if (point == nullptr || !(dot(point->normal(), way) < -0.15F)) return std::nullopt;
      if (point == last) break;
      along_m = dot(point->normal(), point->position_m - eye_m) / dot(point->normal(), way);
      last = point;
    }
    const Float3 point_m = eye_m + way * along_m;
    return isSmoothAround(point_m) ? std::optional(point_m) : std::nullopt;
  }

 private:
  /// A corner where an outline crosses the background is no point of the scene.
  [[nodiscard]] bool isSmoothAround(Float3 point_m) const {
    const int pixel = frame_.pixelToward(point_m);
    return pixel >= 0 &&
           std::ranges::none_of(std::array{0, -1, 1, -frame_.width, frame_.width}, [&](int step) {
             if (pixel + step < 0 || pixel + step >= std::ssize(frame_.points)) return false;
             const float depth_m = frame_.points[pixel + step].position_m.z;
             return depth_m > 0 && std::fabs(depth_m - point_m.z) > 0.06F * point_m.z;
           });
  }

  const MountedPhoto& photo_;
  const SlamFrame& frame_;
  Projector projector_;
  Pose depth_from_color_;
};

/// The blurred levels, each three quarters as wide as the last.
struct Pyramid {
  /// The heap keeps one piece for the next photo, where it would hand several back to the system.
  std::unique_ptr<float[]> values;
  std::vector<GreyPlane> levels;
};

/// A small photo is enlarged first.
Pyramid pyramidOf(const MountedPhoto& photo, int shrink) {
  int width = photo.camera.width / shrink;
  int height = photo.camera.height / shrink;
  const int growth = 3 * std::max(width, height) < 2 * kSlam.photo_side ? 2 : 1;
  // The levels take under 16 / 7 times as much as the first, and a level before its blur follows.
  const size_t first_pixels = static_cast<size_t>(width) * height * growth * growth;
  const size_t all_pixels = first_pixels * 16 / 7;
  Pyramid pyramid{std::make_unique_for_overwrite<float[]>(all_pixels + first_pixels), {}};
  float* const spare = &pyramid.values[all_pixels];
  float* next = pyramid.values.get();

  GreyPlane grey(growth > 1 ? next : spare, width, height);
  grey.takeGreys(photo.pixels, photo.camera.width, shrink);
  width *= growth;
  height *= growth;
  while (std::ssize(pyramid.levels) < kSlam.pyramid_levels) {
    GreyPlane sharp(spare, width, height);
    if (grey[0] != spare) sharp.takeResized(grey);
    grey = pyramid.levels.emplace_back(next, width, height);
    grey.takeBlurred(sharp);
    next = grey[height];
    width = width * 3 / 4;
    height = height * 3 / 4;
  }
  return pyramid;
}

void addGreys(const GreyPlane& grey, const Lifter& lifter, std::vector<OrientedPoint>& points) {
  for (OrientedPoint& point : points) {
    const std::optional<Double3> place = lifter.placeOf(point.position_m);
    if (!place || !(place->x >= 0 && place->x < 1 && place->y >= 0 && place->y < 1)) continue;
    const float value =
        grey[static_cast<int>(place->y * grey.height())][static_cast<int>(place->x * grey.width())];
    point.grey_or_phase = static_cast<uint8_t>(std::clamp(roundToInt(value), 1, 255));
  }
}

}  // namespace

void addFeatures(const MountedPhoto& photo, SlamFrame& frame) {
  const Camera& camera = photo.camera;
  const int shrink = std::max(
      (std::max(camera.width, camera.height) + kSlam.photo_side / 2) / kSlam.photo_side, 1);
  if (std::min(camera.width, camera.height) / shrink < 2 * kRadius) return;
  const Pyramid pyramid = pyramidOf(photo, shrink);
  const std::vector<GreyPlane>& levels = pyramid.levels;
  const GreyPlane& least = levels.back();
  frame.photo_hash = hashBytes(least[0], sizeof(float) * least.width() * least.height()).low;
  const Lifter lifter(photo, frame);
  addGreys(least, lifter, frame.points);

  const int used_width = camera.width / shrink * shrink;
  const int used_height = camera.height / shrink * shrink;
  std::vector<Corner> corners;
  for (size_t level = 0; level < levels.size(); ++level) {
    const GreyPlane& grey = levels[level];
    forEachCorner(grey, [&](int x, int y, float fine_x, float fine_y, float strength) {
      if (const auto point_m = lifter.pointAt((fine_x + 0.5) * used_width / grey.width() - 0.5,
                                              (fine_y + 0.5) * used_height / grey.height() - 0.5))
        corners.push_back({strength, level, x, y, *point_m});
    });
  }
  std::ranges::stable_sort(corners, std::greater(), &Corner::strength);
  corners.resize(std::min(corners.size(), kSlam.features));
  frame.features.reserve(corners.size());
  for (const Corner& corner : corners) {
    const GreyPlane& grey = levels[corner.level];
    const double pixel_rad = used_width / (grey.width() * std::fabs(camera.intrinsics.fx));
    frame.features.push_back({withWideVectors([&] { return describe(grey, corner.x, corner.y); }),
                              corner.position_m, static_cast<float>(pixel_rad)});
  }
}

}  // namespace tsdf
