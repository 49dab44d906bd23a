#include "pipeline/suites/difference_file.h"

#include "io/geometry/grid_file.h"
#include "io/image/encoder_memory.h"
#include "io/image/image_file.h"
#include "io/mesh/mesh_writer.h"
#include "volume/blocks/summary.h"
#include "volume/raycast/ray_scene.h"
#include "volume/store/volume_file.h"

namespace tsdf {

namespace {

/// Reading holds the file, its arrays unpacked, and the grid.
constexpr size_t kCopiesOfGrid = 3;

/// The rays of a picture, and its pixels while they are encoded.
constexpr size_t kPictureBytes = 32 * kMegabyte;

bool isGridFile(const Path& path) { return isGridPath(path) && !isVolumeFile(path); }

size_t voxelsInBox(const VolumeFile& file) {
  const VolumeSettings& settings = file.header().settings;
  const Bounds bounds = summarize(*file.blocks(), settings).bounds;
  const Double3 size = bounds.empty() ? Double3{} : bounds.size() / settings.voxel_size_m;
  return static_cast<size_t>(std::min(size.x * size.y * size.z, 0x1p50));
}

}  // namespace

size_t mostBytesToCompare(std::span<const Path> paths, const Path& diff) {
  size_t bytes = 0;
  size_t blocks = 0;
  size_t least_voxels = SIZE_MAX;
  for (const Path& path : paths) {
    if (isGridFile(path)) {
      const size_t grid_bytes = unpackedBytesOfGrid(path);
      bytes += kCopiesOfGrid * grid_bytes;
      blocks += grid_bytes / sizeof(float) / kBlockVoxels;
      least_voxels = std::min(least_voxels, grid_bytes / sizeof(float));
    } else {
      const VolumeFile file(path);
      blocks += file.blockCount();
      if (isGridPath(diff)) least_voxels = std::min(least_voxels, voxelsInBox(file));
    }
  }
  bytes += blocks * blockBytes(false);
  if (diff.empty()) return bytes;
  if (isGridPath(diff)) return bytes + kCopiesOfGrid * least_voxels * 2 * sizeof(float);
  if (isPicturePath(diff))
    return bytes + raySceneBytes(blocks) + kPictureBytes + kEncoderLibraryBytes;
  // A surface that crosses a block has about a vertex and two triangles for each column of voxels.
  return bytes + blocks * kBlockSide * kBlockSide * meshBytes(1, 2) *
                     (2 + MeshFile(diff, &kWebPage).format().copies);
}

Field openField(const Path& path, const MemoryBudget& memory) {
  if (isGridFile(path)) {
    memory.require(kCopiesOfGrid * unpackedBytesOfGrid(path),
                   concat(path, ": a grid is read whole, and so"));
    return fieldOf(readGrid(path), toText(path));
  }
  const VolumeFile file(path);
  return fieldOf(file.header(), [file] { return file.blocks(); }, file.blockCount());
}

}  // namespace tsdf
