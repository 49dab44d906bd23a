#include "sensor/exposure.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/parallel.h"
#include "base/random.h"

namespace tsdf {
namespace {

struct ExposureConstants {
  /// So many fix a photo's gains to well under a percent.
  static constexpr size_t kSamplesPerPhoto = 256;
  /// The ratio of two levels that are darker than this is mostly noise.
  static constexpr double kDarkLevel = 6;
  /// In each round, a sample that is off by this share counts half.
  static constexpr std::array kOutlierShares{1.0, 0.25, 0.12, 0.08, 0.08};
  /// The pull of a photo's exposure toward 1, as a share of its samples' weight. It keeps small
  /// errors from adding up over more than some 20 views' widths.
  static constexpr double kExposurePull = 3e-4;
  /// The pull of each channel's gain toward that exposure. A tint that adds up shows far sooner, so
  /// white balance is evened out only over a few views' widths.
  static constexpr double kTintPull = 0.03;
  /// A solve ends when the photos' gains, each by itself, would change by less than this share.
  static constexpr double kSettledShare = 1e-5;
  static constexpr int kMostSteps = 300;
  /// Levels below this are never bent, so that all but highlights keep their contrast.
  static constexpr float kLeastKnee = 176;
};

using Vector = std::vector<double>;

/// The samples of all photos, photo by photo and then place by place. A place that only one photo
/// shows is left out.
struct SharedSamples {
  struct Sample {
    /// The places are numbered from 0.
    uint32_t place;
    Float3 levels;
    float weight;
  };

  explicit SharedSamples(std::span<const std::vector<ColorSample>> of_photos) {
    struct Entry {
      uint64_t place;
      uint32_t photo;
      uint32_t number;
    };
    std::vector<Entry> all;
    for (uint32_t photo = 0; photo < of_photos.size(); ++photo) {
      for (uint32_t i = 0; i < of_photos[photo].size(); ++i)
        all.push_back({of_photos[photo][i].place, photo, i});
    }
    std::ranges::stable_sort(all, {}, &Entry::place);
    std::vector<std::vector<Sample>> by_photo(of_photos.size());
    for (size_t first = 0, end = 0; first < all.size(); first = end) {
      while (end < all.size() && all[end].place == all[first].place) ++end;
      if (end - first < 2) continue;
      for (const Entry& entry : std::span(all).subspan(first, end - first)) {
        const ColorSample& color = of_photos[entry.photo][entry.number];
        by_photo[entry.photo].push_back({place_count, color.levels, color.weight});
      }
      ++place_count;
    }
    for (const std::vector<Sample>& some : by_photo) {
      samples.insert(samples.end(), some.begin(), some.end());
      ends.push_back(samples.size());
    }
  }

  /// Calls `visit(photo, first, end)` with the range of each photo's samples.
  template <typename Visit>
  void forEachPhoto(const Visit& visit) const {
    for (size_t i = 0; i < ends.size(); ++i) visit(i, i > 0 ? ends[i - 1] : 0, ends[i]);
  }

  uint32_t place_count = 0;
  std::vector<Sample> samples;
  std::vector<size_t> ends;
};

/// Near log(a / b). Unlike a logarithm, it has the same bits on every machine.
double logRatio(double a, double b) { return 2 * (a - b) / (a + b); }

double dotOf(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// Fits the gains of one mix of the channels, by iteratively reweighted least squares on their
/// logarithms. The true level of each place is eliminated: it is the weighted mean of its samples.
class GainFit {
 public:
  /// The gains start at `expected`, and `pull` draws them back there.
  GainFit(const SharedSamples& shared, Float3 mix, const Vector& expected, double pull)
      : shared_(shared), expected_(expected), pull_(pull), gains_(expected) {
    for (const SharedSamples::Sample& sample : shared.samples) {
      levels_.push_back(dot(sample.levels, mix));
      weights_.push_back(sample.weight);
    }
    sumWeights();
  }

  Vector solve() {
    for (const double outlier_share : ExposureConstants::kOutlierShares) {
      const Vector changes = changesFor(reweigh(outlier_share));
      for (size_t i = 0; i < gains_.size(); ++i) {
        const double change = std::clamp(changes[i], -1.0, 1.0);
        gains_[i] *= (2 + change) / (2 - change);
      }
    }
    return gains_;
  }

 private:
  [[nodiscard]] uint32_t placeOf(size_t sample) const { return shared_.samples[sample].place; }

  void sumWeights() {
    place_weights_.assign(shared_.place_count, 0);
    // A photo that shares no place is held by a token weight.
    photo_weights_.assign(gains_.size(), 1e-3);
    shared_.forEachPhoto([&](size_t photo, size_t first, size_t end) {
      for (size_t i = first; i < end; ++i) {
        place_weights_[placeOf(i)] += weights_[i];
        photo_weights_[photo] += weights_[i];
      }
    });
  }

  /// For each place, the weighted mean of `value_of(photo, sample)`.
  template <typename ValueOf>
  [[nodiscard]] Vector meansOf(const ValueOf& value_of) const {
    Vector means(shared_.place_count);
    shared_.forEachPhoto([&](size_t photo, size_t first, size_t end) {
      for (size_t i = first; i < end; ++i) means[placeOf(i)] += weights_[i] * value_of(photo, i);
    });
    std::ranges::transform(means, place_weights_, means.begin(), std::divides());
    return means;
  }

  /// For each photo, the weighted sum of how far its samples' values lie above their places' means.
  template <typename ValueOf>
  [[nodiscard]] Vector excessOf(const ValueOf& value_of) const {
    const Vector means = meansOf(value_of);
    Vector sums(gains_.size());
    shared_.forEachPhoto([&](size_t photo, size_t first, size_t end) {
      double sum = 0;
      for (size_t i = first; i < end; ++i)
        sum += weights_[i] * (value_of(photo, i) - means[placeOf(i)]);
      sums[photo] = sum;
    });
    return sums;
  }

  /// Sets the weights by how well the samples agree. Returns the normal equations' right side.
  Vector reweigh(double outlier_share) {
    const auto level_of = [&](size_t photo, size_t i) {
      return levels_[i] * gains_[photo] + ExposureConstants::kDarkLevel;
    };
    const Vector means = meansOf(level_of);
    Vector misfits(weights_.size());
    shared_.forEachPhoto([&](size_t photo, size_t first, size_t end) {
      for (size_t i = first; i < end; ++i) {
        misfits[i] = logRatio(means[placeOf(i)], level_of(photo, i));
        const double off = misfits[i] / outlier_share;
        weights_[i] = shared_.samples[i].weight / (1 + off * off);
      }
    });
    sumWeights();
    Vector right = excessOf([&](size_t /*photo*/, size_t i) { return misfits[i]; });
    for (size_t i = 0; i < right.size(); ++i)
      right[i] += pull_ * photo_weights_[i] * logRatio(expected_[i], gains_[i]);
    return right;
  }

  /// Solves the normal equations by conjugate gradients, with the photos' weights to precondition.
  [[nodiscard]] Vector changesFor(Vector residual) const {
    const size_t photos = gains_.size();
    const double settled = ExposureConstants::kSettledShare * ExposureConstants::kSettledShare *
                           std::accumulate(photo_weights_.begin(), photo_weights_.end(), 0.0);
    Vector changes(photos);
    Vector direction(photos);
    Vector scaled(photos);
    double last_size = 1;
    for (int step = 0; step < ExposureConstants::kMostSteps; ++step) {
      for (size_t i = 0; i < photos; ++i) scaled[i] = residual[i] / photo_weights_[i];
      const double size = dotOf(residual, scaled);
      if (size <= settled) break;
      for (size_t i = 0; i < photos; ++i)
        direction[i] = scaled[i] + direction[i] * (size / last_size);
      Vector effect = excessOf([&](size_t photo, size_t /*sample*/) { return direction[photo]; });
      for (size_t i = 0; i < photos; ++i) effect[i] += pull_ * photo_weights_[i] * direction[i];
      const double stride = size / dotOf(direction, effect);
      for (size_t i = 0; i < photos; ++i) {
        changes[i] += stride * direction[i];
        residual[i] -= stride * effect[i];
      }
      last_size = size;
    }
    return changes;
  }

  const SharedSamples& shared_;
  Vector expected_;
  double pull_;
  Vector gains_;
  Vector levels_;
  /// The weight of each sample, and their sums for each place and each photo.
  Vector weights_;
  Vector place_weights_;
  Vector photo_weights_;
};

}  // namespace

void thinForExposure(std::vector<ColorSample>& samples) {
  std::erase_if(samples, [](const ColorSample& sample) {
    const float level = maxMagnitude(sample.levels);
    return level >= kClippedLevel || level < ExposureConstants::kDarkLevel;
  });
  if (samples.size() > ExposureConstants::kSamplesPerPhoto) {
    const auto end = samples.begin() + ExposureConstants::kSamplesPerPhoto;
    std::ranges::nth_element(samples, end, {},
                             [](const ColorSample& sample) { return Random(sample.place).bits(); });
    samples.erase(end, samples.end());
  }
  samples.shrink_to_fit();
}

std::vector<Float3> solveGains(std::span<const std::vector<ColorSample>> of_photos) {
  const SharedSamples shared(of_photos);
  const Vector exposures = GainFit(shared, Float3{1, 1, 1} / 3.0F, Vector(of_photos.size(), 1),
                                   ExposureConstants::kExposurePull)
                               .solve();
  std::array<Vector, 3> channels;
  parallelFor(channels.size(), [&](size_t channel) {
    channels[channel] = GainFit(shared, unitVector<float>(static_cast<int>(channel)), exposures,
                                ExposureConstants::kTintPull)
                            .solve();
  });
  std::vector<Float3> gains(of_photos.size());
  for (size_t i = 0; i < gains.size(); ++i)
    gains[i] = Double3{channels[0][i], channels[1][i], channels[2][i]}.as<float>();
  return gains;
}

Shoulder::Shoulder(std::span<const Float3> gains) {
  float top = 255;
  for (const Float3& gain : gains) top = std::max(top, 255 * maxMagnitude(gain));
  if (top < 255.5F) return;
  knee_ = std::max(255 - (top - 255), ExposureConstants::kLeastKnee);
  bend_ = 1 / (255 - knee_) - 1 / (top - knee_);
}

}  // namespace tsdf
