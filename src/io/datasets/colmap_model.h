#pragma once

// COLMAP's sparse model: its cameras and its images. Failures throw InputError, starting with
// `where`.

#include <map>

#include "sensor/camera.h"
#include "sensor/trajectory.h"

namespace tsdf {

constexpr uint64_t kMaxColmapBytes = uint64_t{16} << 30;

using ColmapCameras = std::map<uint32_t, Camera>;

struct ColmapImage {
  std::string name;
  uint32_t camera = 0;
  ListedPose world_from_camera;
};

ColmapCameras parseColmapCameras(std::string_view file, bool is_binary, const std::string& where);
std::vector<ColmapImage> parseColmapImages(std::string_view file, bool is_binary,
                                           const std::string& where);

}  // namespace tsdf
