#pragma once

#include "io/datasets/dataset.h"
#include "pipeline/demo/scene.h"
#include "sensor/image.h"

namespace tsdf {

/// What a simulated depth camera records.
struct Shot {
  Image depth_mm;
  Image color;
  Camera camera;
  Pose world_from_camera;

  /// The frame points into this shot, and must not outlive it.
  [[nodiscard]] DepthFrame frame(bool with_color = true) const;
};

/// With a seed, the depth is like a structured-light sensor's: its noise grows with the square of
/// the range (Nguyen, Izadi and Lovell 2012), and grazing surfaces drop out. With none it is exact.
Shot takeShot(const Scene& scene, const Camera& camera, const Pose& world_from_camera,
              std::optional<uint64_t> noise_seed = std::nullopt);

/// Writes a shot as frame `number` of a folder in the 7-Scenes layout, with the folder's intrinsics
/// if that is 0.
void writeShot(const Path& folder, size_t number, const Shot& shot);

/// A pose as a 4x4 matrix that reads back exactly.
std::string matrixText(const Pose& pose);

}  // namespace tsdf
