#pragma once

// Small inputs whose right result is known.

#include <map>

#include "base/random.h"
#include "pipeline/demo/depth_camera.h"
#include "volume/blocks/summary.h"
#include "volume/map/map.h"

namespace tsdf {

constexpr Camera kWallCamera{{50, 50, 31.5, 23.5}, 64, 48};
constexpr VolumeSettings kWallSettings{0.02};
/// For tests that count observations, or look deep behind the wall.
constexpr VolumeSettings kConstantWallSettings{0.02, 0, Weighting::kConstant};

/// Every pixel at that depth. Its mesh is a sheet that faces the camera.
Shot wallShot(uint16_t depth_mm = 1000, const Pose& pose = {}, const Camera& camera = kWallCamera);
/// Sets the depth of the pixels [left, right) x [top, bottom).
void paint(Shot& shot, int left, int top, int right, int bottom, uint16_t depth_mm);

constexpr Double3 kSphereCentreM{0.5, 0.2, 0.1};
constexpr double kSphereRadiusM = 0.3;
constexpr VolumeSettings kSphereSettings{0.01};

/// 14 exact views, along the axes and the diagonals. Its mesh is closed.
std::vector<Shot> sphereShots(Double3 centre_m = kSphereCentreM);

Pose shiftedBy(Double3 translation_m);
Pose randomPose(Random& random, double reach_m);

std::vector<DepthFrame> framesOf(const std::vector<Shot>& shots);
void writeShots(const Path& folder, const std::vector<Shot>& shots);

template <typename... Shots>
std::vector<Shot> listOf(Shots... shots) {
  std::vector<Shot> list;
  (list.push_back(std::move(shots)), ...);
  return list;
}

/// Asserts that it runs on the back end asked for.
SparseVolume emptyVolume(BackendKind kind, const VolumeSettings& settings,
                         const BackendOptions& options = {});
SparseVolume fused(BackendKind kind, const VolumeSettings& settings, const std::vector<Shot>& shots,
                   const BackendOptions& options = {});

/// Of geometry and of colour.
std::pair<Hash, Hash> digestsOf(const SparseVolume& volume);
std::pair<Hash, Hash> digestsOf(Map& map);

struct Block {
  std::array<Voxel, kBlockVoxels> voxels{};
  std::array<ColorVoxel, kBlockVoxels> colors{};

  friend bool operator==(const Block&, const Block&) = default;
};
using BlockMap = std::map<BlockKey, Block>;

BlockMap collect(BlockStream& stream);
/// The map must outlive the stream.
std::unique_ptr<BlockStream> streamOf(const BlockMap& blocks, size_t chunk_blocks = 7);

}  // namespace tsdf
