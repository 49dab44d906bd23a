#pragma once

#include <cstdint>

namespace tsdf {

/// Where the work runs. It never changes a result.
enum class BackendKind : std::uint8_t { kAuto, kCpu, kCuda };

/// How much a depth pixel counts.
enum class Weighting : std::uint8_t {
  kConstant,  ///< Every pixel is one full observation.
  kSensor,    ///< Less when far, oblique or behind the surface.
};

/// How a cloud's point becomes distances.
enum class CloudMethod : std::uint8_t {
  kSurface,  ///< Distance to the plane through the point.
  kRay,      ///< Distance along the ray from the sensor.
};

/// What decides a volume's content. Two volumes can be added when these agree.
struct VolumeSettings {
  double voxel_size_m = 0.01;
  /// From 1 to 64 voxels; 0 means 4 voxels.
  double truncation_m = 0.0;
  Weighting weighting = Weighting::kConstant;
  CloudMethod cloud_method = CloudMethod::kSurface;
};

}  // namespace tsdf
