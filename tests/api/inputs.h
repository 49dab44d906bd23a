#pragma once

// The scenes of the other tests, as a user of the library would hold them.

#include "support/scenes.h"
#include "support/testing.h"
#include "tsdf/volume.h"

namespace tsdf {

using Points = std::vector<std::array<double, 3>>;

/// These point into the shots.
DepthImage imageOf(const Shot& shot);
std::vector<DepthImage> imagesOf(const std::vector<Shot>& shots);

/// Asserts that it runs on the back end asked for.
Volume volumeOf(BackendKind kind, const VolumeSettings& settings,
                const std::vector<Shot>& shots = {});

/// Of geometry and of colour.
std::pair<std::string, std::string> digestsOf(const Volume& volume);

/// Up to `reach_m` from the centre on each axis.
Points pointsAround(Double3 centre_m, double reach_m, size_t count);
bool sameBits(const std::vector<Sample>& a, const std::vector<Sample>& b);

/// A point as sensors' drivers lay it out.
struct WidePoint {
  Float3 position_m;
  float intensity;
  Float3 normal;
  std::array<uint8_t, 4> bgra;
};

/// A coloured plane at z = 1, from -0.5 to 0.5 m. Every seventh point is NaN, zero or 90 m away.
std::vector<WidePoint> planePoints(int points_per_side = 80);
/// With a range of 50 m. It points at `points`, which may be in device memory.
PointCloud cloudOf(const WidePoint* points, size_t count);

}  // namespace tsdf
