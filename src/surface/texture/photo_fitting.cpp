#include "surface/texture/photo_fitting.h"

#include "base/parallel.h"
#include "rules/poses/linear_system.h"

namespace tsdf {
namespace {

constexpr int kBandShrinks[] = {4, 2};
constexpr int kRoundsPerBand = 3;
constexpr float kSumSteps = 1 << 12;

/// The detail at a point in the camera's frame, and its slopes along the image's x / z and y / z.
std::optional<Double3> detailAt(const GreyImage& band, const Intrinsics& lens, Double3 point_m) {
  if (point_m.z <= 0) return std::nullopt;
  const std::optional<Double3> found =
      band.at(lens.fx * point_m.x / point_m.z + lens.cx, lens.fy * point_m.y / point_m.z + lens.cy);
  if (!found) return std::nullopt;
  return Double3{found->x, found->y * lens.fx, found->z * lens.fy};
}

void addSteps(std::atomic<int64_t>& sum, float value) {
  sum.fetch_add(static_cast<int64_t>(value * kSumSteps), std::memory_order_relaxed);
}

}  // namespace

PhotoFitter::PhotoFitter(const Canvas& canvas, PhotoSet& photo_set, size_t free_bytes)
    : canvas_(canvas),
      photo_set_(photo_set),
      free_bytes_(free_bytes),
      digests_(photo_set.entries.size()),
      moves_(photo_set.entries.size()) {
  int count = 0;
  for (size_t chart = 0; chart < canvas.charts.size(); ++chart) {
    const int columns = nodesAlong(canvas.charts[chart].width);
    std::vector<NodeBundle>& chosen = points_.emplace_back();
    for (const NodeBundle& nodes : canvas.panels[chart].nodes) {
      for (int i = 0; i < nodes.count; ++i) {
        const auto [number, place, normal] = nodes.at(i);
        // One node in eight is enough. They lie as the dark squares of a chessboard do.
        if (number / columns % 2 == 1 && (number % columns + number / columns) % 4 == 2)
          addNode({count++, place, normal}, chosen);
      }
    }
  }
  sums_ = std::vector<Sums>(count);
  means_.resize(count);
}

PhotoFitter::Digest PhotoFitter::digestOf(const PhotoView& photo) const {
  Digest digest{photo.view(), {}, {}};
  for (size_t number = 0; number < points_.size(); ++number) {
    const Chart& chart = canvas_.charts[number];
    if (points_[number].empty() || !photo.mayShow(chart)) continue;
    const PhotoView::ChartView view(photo, chart);
    for (const NodeBundle& points : points_[number]) {
      Sights sights;
      if (!view.find(points.places, sights)) continue;
      const Bundle<float> cosines = view.cosinesAt(points);
      const Float3Bundle levels = photo.broadLevelsAt(sights);
      for (int i = 0; i < points.count; ++i) {
        const float weight = sights.trust[i] * cosines[i];
        if (!(weight >= 0.1F)) continue;
        const Double3 point_m =
            rayOf(digest.view.intrinsics, sights.x[i], sights.y[i]) * double{sights.depth_m[i]};
        digest.marks.push_back({static_cast<uint32_t>(points.numbers[i]), point_m.as<float>(),
                                weight, colorOf(levels.at(i))});
      }
    }
  }
  for (const int shrink : kBandShrinks)
    digest.bands.push_back(GreyImage(photo.colors(), shrink).band(shrink / 4, 3));
  return digest;
}

void PhotoFitter::add(std::span<const PhotoSet::Open* const> photos) {
  parallelFor(photos.size(), [&](size_t i) {
    addToSums(photos[i]->entry, digests_[photos[i]->entry].emplace(digestOf(photos[i]->view)), 0);
  });
  for (const PhotoSet::Open* photo : photos) {
    std::optional<Digest>& digest = digests_[photo->entry];
    const size_t bytes =
        photo->view.colors().bytes() / 3 + (digest ? digest->marks.capacity() * sizeof(Mark) : 0);
    if (bytes > free_bytes_) digest.reset();
    free_bytes_ -= std::min(bytes, free_bytes_);
  }
}

void PhotoFitter::forEachDigest(const std::function<void(uint32_t, const Digest&)>& visit) {
  parallelFor(digests_.size(), [&](size_t entry) {
    if (const auto& digest = digests_[entry]) visit(static_cast<uint32_t>(entry), *digest);
  });
  std::vector<uint32_t> not_kept = photo_set_.all();
  std::erase_if(not_kept, [&](uint32_t entry) { return digests_[entry].has_value(); });
  photo_set_.forEachBatch(
      "reading photos again", not_kept, [&](std::span<const PhotoSet::Open* const> photos) {
        parallelFor(photos.size(),
                    [&](size_t i) { visit(photos[i]->entry, digestOf(photos[i]->view)); });
      });
}

/// Takes one step of Gauss-Newton. The unknowns are a turn, and a shift in typical depths.
void PhotoFitter::improvePose(const Digest& digest, int band, Pose& moved_from_given) const {
  constexpr double kOutlierLevels = 8;
  // This holds a photo with little detail at its given pose.
  constexpr double kPriorPoints = 50;
  const Intrinsics lens = shrunk(digest.view, kBandShrinks[band]).intrinsics;
  LinearSystem<6> system{};
  for (const Mark& mark : digest.marks) {
    const Double3 point_m = moved_from_given * mark.in_camera_m.as<double>();
    const std::optional<Double3> detail = detailAt(digest.bands[band], lens, point_m);
    if (!detail) continue;
    const Double3 ray = point_m / point_m.z;
    const Double3 slope{detail->y, detail->z, -(detail->y * ray.x + detail->z * ray.y)};
    const Double3 by_turn = cross(ray, slope);
    const Double3 by_shift = slope * (photo_set_.depthM() / point_m.z);
    const double residual = means_[mark.point].detail - detail->x;
    system.add({by_turn.x, by_turn.y, by_turn.z, by_shift.x, by_shift.y, by_shift.z}, residual,
               mark.weight / (1 + residual * residual / (kOutlierLevels * kOutlierLevels)));
  }
  const double stiffness = kPriorPoints * lens.fx * lens.fx;
  const Double3 turned = quaternionOf(moved_from_given.rotation).xyz * 2.0;
  const Double3 shifted = moved_from_given.translation_m / photo_set_.depthM();
  system.addToDiagonal(stiffness);
  for (int i = 0; i < 6; ++i) system.right[i] -= stiffness * (i < 3 ? turned[i] : shifted[i - 3]);
  if (!system.solve()) return;
  // Noise in the slopes makes a step fall short.
  constexpr double kStretch = 1.8;
  const double* step = system.right;
  moved_from_given = Pose{smallRotation(Double3{step[0], step[1], step[2]} * kStretch),
                          Double3{step[3], step[4], step[5]} * (kStretch * photo_set_.depthM())} *
                     moved_from_given;
}

Float3 PhotoFitter::gainsOf(const Digest& digest) const {
  // A little grey on both sides keeps a dark or empty photo as it is.
  Double3 wanted{500, 500, 500};
  Double3 shown = wanted;
  for (const Mark& mark : digest.marks) {
    if (maxMagnitude(levelsOf(mark.color)) > 250) continue;
    wanted = wanted + (means_[mark.point].levels * mark.weight).as<double>();
    shown = shown + (levelsOf(mark.color) * mark.weight).as<double>();
  }
  return Double3{wanted.x / shown.x, wanted.y / shown.y, wanted.z / shown.z}.as<float>();
}

void PhotoFitter::addToSums(uint32_t entry, const Digest& digest, int band) {
  const PhotoSet::Entry& photo = photo_set_.entries[entry];
  const Intrinsics lens = shrunk(digest.view, kBandShrinks[band]).intrinsics;
  for (const Mark& mark : digest.marks) {
    Sums& sums = sums_[mark.point];
    for (int i = 0; i < 3; ++i)
      addSteps(sums.levels[i], mark.weight * photo.gains[i] * levelsOf(mark.color)[i]);
    addSteps(sums.weight, mark.weight);
    const std::optional<Double3> detail =
        detailAt(digest.bands[band], lens, moves_[entry] * mark.in_camera_m.as<double>());
    if (!detail) continue;
    // Near and steady photos are the sharp ones, and so the others are fitted to them.
    const float nearness =
        std::min(static_cast<float>(photo_set_.depthM()) / mark.in_camera_m.z, 10.0F);
    const float weight = mark.weight * photo.steadiness * nearness * nearness;
    addSteps(sums.detail, weight * static_cast<float>(detail->x));
    addSteps(sums.detail_weight, weight);
  }
}

void PhotoFitter::takeMeans() {
  parallelFor(sums_.size(), 4096, [&](size_t i) {
    const auto take = [](std::atomic<int64_t>& sum) { return static_cast<float>(sum.exchange(0)); };
    Sums& sums = sums_[i];
    means_[i] = {take(sums.detail) / std::max(take(sums.detail_weight), 1.0F),
                 Float3{take(sums.levels[0]), take(sums.levels[1]), take(sums.levels[2])} /
                     std::max(take(sums.weight), 1.0F)};
  });
}

void PhotoFitter::fit(const Observer& observer) {
  constexpr int kRounds = std::size(kBandShrinks) * kRoundsPerBand;
  for (int round = 0; round < kRounds; ++round) {
    observer.progress("fitting photos", round, kRounds);
    takeMeans();
    forEachDigest([&](uint32_t entry, const Digest& digest) {
      for (int step = 0; step < 2; ++step)
        improvePose(digest, round / kRoundsPerBand, moves_[entry]);
      photo_set_.entries[entry].gains = gainsOf(digest);
      if (round + 1 < kRounds) addToSums(entry, digest, (round + 1) / kRoundsPerBand);
    });
  }
  for (size_t entry = 0; entry < moves_.size(); ++entry)
    photo_set_.entries[entry].correction = moves_[entry].inverse();
  digests_.clear();
}

}  // namespace tsdf
