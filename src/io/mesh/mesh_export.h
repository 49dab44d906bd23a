#pragma once

#include "io/mesh/mesh_writer.h"
#include "surface/model_making.h"

namespace tsdf {

/// What was written.
struct MeshExport {
  /// There is none if the mesh was written in parts.
  std::optional<MadeModel> model;
  uint64_t vertices = 0;
  uint64_t triangles = 0;
  PieceCounts pieces;
  /// Both are in the world, before any scale. Only a closed mesh has a volume.
  double area_m2 = 0;
  std::optional<double> volume_m3;
  /// The warnings of the formats that had to round coordinates.
  std::vector<std::string> roundings;
};

/// Names the option or the format that needs the whole mesh in memory, if there is one.
Message whatNeedsWholeMesh(const ModelOptions& options, std::span<const MeshFile> files);

/// Whether any of the files can hold a texture.
bool holdsTexture(std::span<const MeshFile> files);
/// Throws InputError if the options ask for a texture that none of the files can hold.
void requirePlaceForTexture(const ModelOptions& options, std::span<const MeshFile> files);

/// All that exportMesh() may write.
std::vector<Output> outputsOf(const ModelOptions& options, std::span<const MeshFile> files);

/// Writes the result of meshOf() to each file, by way of makeModel() if it needs the whole mesh. If
/// a file cannot be made, the others still are, and the observer is told of those before the error
/// is thrown.
MeshExport exportMesh(StreamedMesh& mesh, Map& map, const ModelOptions& options,
                      const ModelFrames& frames, std::span<const MeshFile> files,
                      const Observer& observer = {});

}  // namespace tsdf
