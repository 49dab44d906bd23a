#pragma once

#include "io/mesh/mesh_export.h"
#include "pipeline/call.h"
#include "pipeline/reporting.h"

namespace tsdf {

/// The ways to be rid of loose pieces that suit this volume, and that were not given yet.
std::vector<Message> curesForSpecks(const VolumeHeader& header, const GivenOptions& given);

/// Throws InputError if an option of a texture was given, and there is to be none.
void requireTextureForItsOptions(const ModelOptions& model, const GivenOptions& given);

/// Drops a preset's texture with a warning, or in silence if colours were turned off. For the
/// user's own it throws InputError.
void doWithoutPhotos(const Message& reason, const InputOptions& input, ModelOptions& model,
                     const GivenOptions& given, Call& call);

/// The same for the search for ghosts, but a preset's is dropped in silence.
void doWithoutDepths(const Message& reason, ModelOptions& model, const GivenOptions& given);

/// What the model needs of the plan's frames, as far as they have it.
ModelFrames framesOf(const FusionPlan& plan, const ModelOptions& model, Call& call);

/// The meshes that the user asked for. Making this checks the formats.
class MeshOutput {
 public:
  MeshOutput(const std::vector<Path>& paths, const ModelOptions& wanted, GivenOptions given);

  [[nodiscard]] std::vector<Output> outputs() const { return outputsOf(model, files_); }
  [[nodiscard]] Message whatCannotStream() const { return whatNeedsWholeMesh(model, files_); }

  /// Writes the result of meshOf() to every file. The result has the model only if the mesh had an
  /// edit. Throws InputError, with the reason, if it is empty.
  MeshExport write(StreamedMesh& mesh, Map& map, const ModelFrames& frames, Call& call) const;

  /// These lack a preset's texture if no file can hold it.
  ModelOptions model;

 private:
  void reportFiles(const MeshExport& done, Report& report) const;

  std::vector<MeshFile> files_;
  GivenOptions given_;
  bool wants_texture_;
};

}  // namespace tsdf
