#include "surface/texture/photo_fitting.h"

#include <utility>

#include "base/parallel.h"
#include "rules/poses/linear_system.h"
#include "volume/cpu/wide_vectors.h"

namespace tsdf {
namespace {

constexpr int kBandShrinks[] = {4, 2};
constexpr int kRoundsPerBand = 3;
/// An outvoted point takes its surroundings with it, to a little past the next points.
constexpr double kSpotRadiusTexels = 5 * kNodeSpacing;

}  // namespace

PhotoFitter::PhotoFitter(const Canvas& canvas, PhotoSet& photo_set, double texel_m,
                         size_t free_bytes)
    : canvas_(canvas),
      photo_set_(photo_set),
      spot_radius_m_(static_cast<float>(kSpotRadiusTexels * texel_m)),
      free_bytes_(free_bytes),
      digests_(photo_set.entries.size()),
      moves_(photo_set.entries.size()),
      samples_(photo_set.entries.size()) {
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
  detail_sums_ = std::vector<DetailSum>(count);
  mean_details_.resize(count);
  vote_ = ColorVote(count);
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
    const uint32_t entry = photos[i]->entry;
    const Digest& digest = digests_[entry].emplace(digestOf(photos[i]->view));
    addDetail(entry, digest, 0);
    for (const Mark& mark : digest.marks)
      samples_[entry].push_back({mark.point, levelsOf(mark.color), mark.weight});
    thinForExposure(samples_[entry]);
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

template <typename Visit>
void PhotoFitter::forEachDetail(const Digest& digest, int band, const Pose& moved_from_given,
                                const Visit& visit) {
  constexpr size_t kBatch = 64;
  const Intrinsics lens = shrunk(digest.view, kBandShrinks[band]).intrinsics;
  const GreyImage& image = digest.bands[band];
  // Each loop does one step for a batch of marks, so that their divisions and loads overlap.
  const auto visit_batch = [&](std::span<const Mark> marks) {
    std::array<Double3, kBatch> points_m;
    std::array<double, kBatch> xs;
    std::array<double, kBatch> ys;
    for (size_t i = 0; i < marks.size(); ++i) {
      const Double3 point_m = points_m[i] = moved_from_given * marks[i].in_camera_m.as<double>();
      xs[i] = lens.fx * point_m.x / point_m.z + lens.cx;
      ys[i] = lens.fy * point_m.y / point_m.z + lens.cy;
    }
    std::array<std::optional<Double3>, kBatch> found;
    for (size_t i = 0; i < marks.size(); ++i) found[i] = image.at(xs[i], ys[i]);
    for (size_t i = 0; i < marks.size(); ++i) {
      if (const std::optional<Double3>& grey = found[i]; grey && points_m[i].z > 0)
        visit(marks[i], points_m[i], Double3{grey->x, grey->y * lens.fx, grey->z * lens.fy});
    }
  };
  withWideVectors([&] {
    for (size_t first = 0; first < digest.marks.size(); first += kBatch)
      visit_batch(
          std::span(digest.marks).subspan(first, std::min(kBatch, digest.marks.size() - first)));
  });
}

/// Takes one step of Gauss-Newton. The unknowns are a turn, and a shift in typical depths.
void PhotoFitter::improvePose(const Digest& digest, int band, Pose& moved_from_given) const {
  constexpr double kOutlierLevels = 8;
  // This holds a photo with little detail at its given pose. It also keeps the photos from drifting
  // off the mesh together, which fitting them to each other cannot see.
  constexpr double kPriorPoints = 100;
  const Intrinsics lens = shrunk(digest.view, kBandShrinks[band]).intrinsics;
  LinearSystem<6> system{};
  forEachDetail(
      digest, band, moved_from_given, [&](const Mark& mark, Double3 point_m, Double3 detail) {
        const Double3 ray = point_m / point_m.z;
        const Double3 slope{detail.y, detail.z, -(detail.y * ray.x + detail.z * ray.y)};
        const Double3 by_turn = cross(ray, slope);
        const Double3 by_shift = slope * (photo_set_.depthM() / point_m.z);
        const double residual = mean_details_[mark.point] - detail.x;
        system.add({by_turn.x, by_turn.y, by_turn.z, by_shift.x, by_shift.y, by_shift.z}, residual,
                   mark.weight / (1 + residual * residual / (kOutlierLevels * kOutlierLevels)));
      });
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

void PhotoFitter::addDetail(uint32_t entry, const Digest& digest, int band) {
  forEachDetail(digest, band, moves_[entry],
                [&](const Mark& mark, Double3 /*point_m*/, Double3 detail) {
                  // Near and steady photos are the sharp ones, and so the others are fitted to
                  // them.
                  const float nearness =
                      std::min(static_cast<float>(photo_set_.depthM()) / mark.in_camera_m.z, 10.0F);
                  const float weight =
                      mark.weight * photo_set_.entries[entry].steadiness * nearness * nearness;
                  detail_sums_[mark.point].detail.add(weight * static_cast<float>(detail.x));
                  detail_sums_[mark.point].weight.add(weight);
                });
}

void PhotoFitter::addVotes(const Digest& digest, Float3 gains) {
  for (const Mark& mark : digest.marks) {
    const Float3 levels = levelsOf(mark.color);
    vote_.add(mark.point, withGains(levels, gains), mark.weight,
              maxMagnitude(levels) >= kClippedLevel);
  }
}

std::vector<Spot> PhotoFitter::outvotedSpotsOf(const Digest& digest, Float3 gains) const {
  std::vector<Spot> spots;
  for (const Mark& mark : digest.marks) {
    if (!vote_.outvotes(mark.point, withGains(levelsOf(mark.color), gains))) continue;
    const auto [x_m, y_m, z_m] = mark.in_camera_m;
    spots.push_back({x_m / z_m, y_m / z_m, spot_radius_m_ / z_m});
  }
  return spots;
}

void PhotoFitter::takeMeanDetails() {
  parallelFor(detail_sums_.size(), 4096, [&](size_t i) {
    auto& [detail, weight] = detail_sums_[i];
    mean_details_[i] = static_cast<float>(detail.take() / std::max(weight.take(), 1e-6));
  });
}

void PhotoFitter::fit(const Observer& observer) {
  constexpr int kRounds = std::size(kBandShrinks) * kRoundsPerBand;
  observer.progress("fitting photos", 0, kRounds);
  const std::vector<Float3> gains = solveGains(std::exchange(samples_, {}));
  photo_set_.shoulder = Shoulder(gains);
  for (int round = 0; round < kRounds; ++round) {
    observer.progress("fitting photos", round, kRounds);
    takeMeanDetails();
    forEachDigest([&](uint32_t entry, const Digest& digest) {
      for (int step = 0; step < 2; ++step)
        improvePose(digest, round / kRoundsPerBand, moves_[entry]);
      if (round + 1 < kRounds) {
        addDetail(entry, digest, (round + 1) / kRoundsPerBand);
        addVotes(digest, gains[entry]);
      } else {
        photo_set_.entries[entry].outvoted = outvotedSpotsOf(digest, gains[entry]);
      }
    });
    if (round + 1 < kRounds) vote_.endRound();
  }
  for (size_t entry = 0; entry < moves_.size(); ++entry) {
    photo_set_.entries[entry].correction = moves_[entry].inverse();
    photo_set_.entries[entry].gains = gains[entry];
  }
  digests_.clear();
}

}  // namespace tsdf
