#pragma once

// From a map's mesh to what is handed over. The program, C++ and Python all come through here.

#include "base/stopping.h"
#include "surface/editing/ghosts.h"
#include "surface/object/object_space.h"
#include "surface/styled_mesh.h"
#include "surface/texture/texturing.h"
#include "tsdf/model.h"
#include "volume/map/map.h"

namespace tsdf {

/// A model, and what was done on the way to it.
struct MadeModel : StyledMesh {
  struct Decimation {
    size_t triangles_before;
    double error_m;
    /// If not, the error is an estimate.
    bool is_bound;
  };

  /// There is none unless ghosts were looked for.
  std::optional<double> ghost_area_m2{};
  /// It is in the frame of the poses. There is none unless an object was cut out.
  std::optional<ObjectSpace> object_space{};
  /// The lengths of the bars that complete the object's legs.
  std::vector<double> added_bars_m{};
  size_t holes_filled = 0;
  std::optional<Decimation> decimation{};
  TexturingFacts texturing{};
  /// It includes the scale.
  Pose mesh_from_world{};
};

struct OptionGroup;
/// The options of a mesh's shape and texture, and those that move and scale it.
OptionGroup shapeRows(ModelOptions& options);
OptionGroup placementRows(ModelOptions& options);

/// The first option that needs the whole mesh in memory, if there is one.
std::optional<Setting> firstEditOf(const ModelOptions& options);
inline bool movesMesh(const ModelOptions& options) {
  return options.up || options.center || options.scale != 1;
}

/// Meshes the map, by the options that choose its voxels.
StreamedMesh meshOf(Map& map, const ModelOptions& options);
/// A least size of pieces takes the place of the rule for crumbs.
Crumbs crumbsOf(const ModelOptions& options);
/// Throws InputError, with `where` and the reason, if that mesh is empty.
void requireSurface(const StreamedMesh& mesh, Map& map, const ModelOptions& options,
                    const Message& where);

/// What a model takes from the frames that its volume was fused from.
struct ModelFrames {
  /// It may be null unless there is to be a texture.
  std::shared_ptr<const PhotoSource> photos{};
  /// It may be empty unless ghosts are to be dropped.
  DepthSource depths{};
};

/// What a model is made for.
struct ModelUse {
  /// Errors start with this, such as "room.glb: not written: ".
  std::string where{};
  /// What needs the whole mesh.
  Message need = "a model";
  /// This takes as much memory as so many more copies of the mesh.
  size_t copies = 0;
  /// If set, this takes a failure to texture, and the model is finished with no texture.
  FirstFailure* texturing_failure = nullptr;
};

/// Joins the mesh, and takes it through the other options' steps. Throws InputError if nothing is
/// left, and ResourceError if a step does not fit.
MadeModel makeModel(StreamedMesh& mesh, Map& map, const ModelOptions& options,
                    const ModelFrames& frames, const ModelUse& use, const Observer& observer = {});

}  // namespace tsdf
