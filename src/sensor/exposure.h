#pragma once

// Gives the photos of a recording one exposure and white balance, by the places that they share.

#include <cstdint>
#include <span>
#include <vector>

#include "rules/vec3.h"

namespace tsdf {

/// From this level on, a channel may have been clipped by the camera.
constexpr float kClippedLevel = 248;

/// The colour that a photo shows at a place.
struct ColorSample {
  /// Any number that names the place in all photos.
  uint64_t place;
  Float3 levels;
  float weight;
};

/// Thins one photo's samples to the few that solveGains() needs. Photos that show the same places
/// keep the same ones.
void thinForExposure(std::vector<ColorSample>& samples);

/// For each photo, the factors for red, green and blue under which all agree best. They lie around
/// 1. All photos are solved at once (Brown and Lowe 2007), and stray samples count
/// little.
std::vector<Float3> solveGains(std::span<const std::vector<ColorSample>> of_photos);

/// A photo is outvoted at a place if it is off the others' level by more than this. The margin is
/// wider than noise, shading and vignetting, and than the others' own deviation.
inline float outvotingMargin(float level, float deviation) {
  constexpr float kNoiseLevels = 8;
  constexpr float kShareOfLevel = 0.08F;
  constexpr float kDeviations = 4;
  return greater(kNoiseLevels + kShareOfLevel * level, kDeviations * deviation);
}

inline Float3 withGains(Float3 levels, Float3 gains) {
  return {levels.x * gains.x, levels.y * gains.y, levels.z * gains.z};
}

/// A tone curve that leaves levels as they are up to a knee, and then bends, so that what gains
/// raise past white is not clipped.
class Shoulder {
 public:
  /// The curve that takes white under the greatest gain to white.
  explicit Shoulder(std::span<const Float3> gains = {});

  /// The brightest channel is bent, and the others keep their ratio to it, and so the hue.
  [[nodiscard]] Float3 operator()(Float3 levels) const {
    // Below the knee the factor is exactly 1. With no branch, a loop over pixels vectorises.
    const float brightest = greater(greater(levels.x, levels.y), greater(levels.z, knee_));
    const float over = brightest - knee_;
    return levels * ((knee_ + over / (1 + over * bend_)) / brightest);
  }

 private:
  float knee_ = 255;
  float bend_ = 0;
};

}  // namespace tsdf
