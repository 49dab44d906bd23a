#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>

namespace tsdf {

/// Where the work runs. It never changes a result.
enum class BackendKind : std::uint8_t { kAuto, kCpu, kCuda };

/// What a volume may take of the machine. Blocks that do not fit go from the GPU to the host, and
/// from there to the disk. A budget never changes a result.
struct VolumeBudget {
  /// The host memory for blocks and for the work on them, from 64 MiB up. Your own arrays, and the
  /// results that calls return, come on top. With 0, blocks spill only when the machine runs short.
  std::size_t memory_bytes = 0;
  /// The GPU memory for blocks and for the work on them, from 128 MiB up.
  std::size_t gpu_memory_bytes = 0;
  /// The folder for spilled blocks, by default the system's for temporary files.
  std::filesystem::path scratch{};
};

/// The rule by which readings become distances and weights.
enum class Weighting : std::uint8_t {
  kConstant,  ///< The textbook rule: every pixel is one full observation.
  kSensor,    ///< By noise, slant and distance from the surface. Its meshes are cleaned.
};

/// How a cloud's point becomes distances.
enum class CloudMethod : std::uint8_t {
  kSurface,  ///< Distance to the plane through the point.
  kRay,      ///< Distance along the ray from the sensor.
};

/// A box along the world's axes.
struct Region {
  std::array<double, 3> min_m{};
  std::array<double, 3> max_m{};
};

/// What decides a volume's content. Two volumes can be added when these agree.
struct VolumeSettings {
  double voxel_size_m = 0.01;
  /// The half-width of the band around a surface, from 1 to 64 voxels. 0 picks 4 voxels.
  double truncation_m = 0.0;
  Weighting weighting = Weighting::kSensor;
  CloudMethod cloud_method = CloudMethod::kSurface;
  /// Only the voxels whose centres lie in this box are fused.
  std::optional<Region> region{};
  /// Also holds the space that frames saw through, which then differs from unknown space, and wears
  /// away what has left it. This takes more blocks.
  bool free_space = false;
};

}  // namespace tsdf
