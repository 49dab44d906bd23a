#pragma once

// What a robot asks of a volume that keeps changing.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace tsdf {

/// What is known of a point. Open air is kFree only with VolumeSettings::free_space.
// NOLINTNEXTLINE(performance-enum-size): a Clearance is five words with no padding.
enum class Occupancy : std::int32_t { kUnknown, kFree, kOccupied };

struct ClearanceOptions {
  /// Distances are cut off here. It may be up to 250 voxels, and a shorter one is quicker.
  double max_distance_m = 2;
  /// Whether distances are measured to unknown space too. This needs VolumeSettings::free_space.
  bool unknown_is_obstacle = false;
  /// Voxels that fewer than about so many frames saw count as unknown. With 0, any weight counts.
  double min_weight = 0;
};

/// How far a point is from the nearest surface, in a straight line.
struct Clearance {
  /// Negative inside an obstacle, and within plus or minus `max_distance_m`. It is NaN for a point
  /// that is not finite.
  float distance_m;
  /// The way out, in world axes. Its length is about 1, less midway between two surfaces, and 0
  /// where the distance is cut off.
  float gradient[3];
  Occupancy state;
};

/// A distance field on the GPU as your own kernels read it: pass it to them by value, and include
/// tsdf/device.cuh. It is valid until the volume is changed, destroyed or next asked for distances.
struct ClearanceView {
  /// Private to the library, and different from one release to the next.
  alignas(8) unsigned char opaque[256] = {};
};

struct PatchVertex {
  std::array<double, 3> position_m;
  std::array<float, 3> normal;
  /// Red, green, blue and 255. It is grey where no frame had colour.
  std::array<std::uint8_t, 4> color;
};

/// The triangles of one block of 8x8x8 voxels, with their own vertices.
struct MeshPatch {
  /// The block's position, counted in blocks.
  std::array<int, 3> key;
  const PatchVertex* vertices;
  std::size_t vertex_count;
  /// Anticlockwise, as seen from free space.
  const std::array<std::uint16_t, 3>* triangles;
  std::size_t triangle_count;
};

struct MeshUpdates {
  /// Each takes the place of the earlier patch with its key, if there was one.
  std::vector<MeshPatch> changed;
  /// The keys of earlier patches that have no triangles now.
  std::vector<std::array<int, 3>> vanished;
  /// The patches point into this, whatever happens to the volume.
  std::shared_ptr<const void> memory;
};

}  // namespace tsdf
