#include "surface/model_making.h"

#include "surface/editing/borders.h"
#include "surface/editing/decimation.h"
#include "surface/editing/fringes.h"
#include "surface/editing/hole_filling.h"
#include "surface/editing/mesh_edits.h"
#include "surface/editing/placement.h"
#include "surface/editing/watertight.h"
#include "surface/model_memory.h"
#include "surface/object/isolation.h"
#include "surface/object/legs.h"
#include "surface/object/mending.h"
#include "volume/blocks/stream_adapters.h"
#include "volume/frames/observations.h"
#include "volume/frames/settings.h"
#include "volume/mesh/mesh_components.h"
#include "volume/mesh/mesh_measures.h"
#include "volume/mesh/mesher.h"

namespace tsdf {
namespace {

Message explainEmptyMesh(const VolumeSummary& summary, const VolumeHeader& header,
                         double min_weight) {
  if (summary.voxels == 0) return "the volume is empty. Fuse some frames into it.";
  if (leastWeightFor(min_weight, header) > summary.max_weight) {
    return Message(Setting{"min-weight", toText(min_weight)},
                   " removed everything: the volume has ", countText(header.frameCount(), "frame"),
                   ", and the greatest weight is ", summary.max_weight / double{kFullWeight},
                   ". Lower it, or fuse more frames.");
  }
  if (header.settings.region) {
    return Message(
        "no surface passes between observed voxels. A surface on a face of {region} is left "
        "out, so widen the box by a few voxels.");
  }
  return Message(
      "no surface passes between observed voxels. ",
      min_weight > 0 ? Message("Lower {min-weight}, or try") : Message("Try"),
      " a voxel size other than ", header.settings.voxel_size_m,
      " m: it must be smaller than the scene and larger than the gaps in the data.",
      header.carved ? Message(" Carving may also have removed all that was in range.") : Message(),
      header.hasScans() ? Message(" A flat cloud seen edge-on has no front: see {sensor-position} "
                                  "and {view-direction}.")
                        : Message());
}

/// A refusal advises a budget for all steps, although their sizes can only be estimated here.
Mesh joinMesh(StreamedMesh& mesh, Map& map, const ModelOptions& options, const ModelUse& use) {
  const double voxel_m = map.header().settings.voxel_size_m;
  const FinishingBytes rest(mesh.bytes(), voxel_m, options, use);
  size_t most_bytes = std::max(rest.editing, rest.texturing);
  if (options.watertight) {
    const auto [closing, after] = bytesFromClosingOn(map.boundsWithin(boundsOf(options.bounds)),
                                                     mesh.bytes(), voxel_m, options, use);
    most_bytes = std::max(closing, after);
  }
  map.makeRoomFor(mesh.bytesToJoin(rest.editing));
  return mesh.joined(map.memory().followedBy(most_bytes - rest.editing), rest.editing,
                     Message(use.where, use.need),
                     options.bounds ? Message("write plain .ply, or a smaller box")
                                    : Message("write plain .ply, or a part with {bounds}"));
}

size_t meshBytesOf(const Mesh& mesh) {
  return meshBytes(mesh.vertices.size(), mesh.triangles.size());
}

/// An object is looked for in any box that the volume or its mesh was limited to.
SearchSpace searchSpaceOf(const VolumeHeader& header, const ModelOptions& options) {
  std::vector<Pose> poses;
  poses.reserve(header.ledger.size());
  for (const auto& [frame, entry] : header.ledger) poses.push_back(frame.pose());
  const std::optional<Bounds> region = boundsOf(header.settings.region);
  const std::optional<Bounds> crop = boundsOf(options.bounds);
  if (!region || !crop) return {region ? region : crop, poses};
  return {Bounds{greaterEach(region->min_m, crop->min_m), lesserEach(region->max_m, crop->max_m)},
          poses};
}

/// What a selected surface came from.
struct SurfaceOrigin {
  /// The surface is some pieces of this volume's mesh, with no vertex moved.
  BlockSource blocks;
  /// The planes that an object was cut from.
  std::vector<Backdrop> backdrops;
};

void cutOutObject(MadeModel& model, SurfaceOrigin& origin, Map& map, const ModelOptions& options) {
  Mesh& mesh = model.mesh;
  const VolumeHeader& header = map.header();
  origin.backdrops = isolateObject(mesh, header, searchSpaceOf(header, options));
  Mending mending =
      mendObject(mesh, origin.backdrops, origin.blocks, surfaceRule(header, options.min_weight),
                 header.settings.truncation_m, map.memory());
  origin.blocks = std::move(mending.blocks);
  model.added_bars_m = std::move(mending.added_bars_m);
  if (header.hasColor()) spreadColors(mesh);
}

void warnOfMissingLeg(const Mesh& mesh, std::span<const Backdrop> backdrops, double voxel_size_m,
                      const Observer& observer) {
  if (mesh.triangles.empty()) return;
  const std::optional<Backdrop> support = nearestBackdrop(backdrops, mesh);
  if (support && lacksALeg(mesh, *support, voxel_size_m)) {
    observer.warn(
        Message("the object would not stand firmly, so a leg may be missing. Scan its legs from "
                "nearer and from more sides"));
  }
}

/// Takes away all that is not wanted.
SurfaceOrigin selectSurface(MadeModel& model, Map& map, const ModelOptions& options,
                            const DepthSource& depths, const ModelUse& use,
                            const Observer& observer) {
  Mesh& mesh = model.mesh;
  const VolumeHeader& header = map.header();
  SurfaceOrigin origin{[&map] { return map.blocks(); }, {}};
  if (const std::optional<Bounds> crop = boundsOf(options.bounds))
    origin.blocks = croppedTo(*crop, header.settings.voxel_size_m, origin.blocks);
  const auto require_some = [&](const Message& cause) {
    if (mesh.triangles.empty()) throw InputError(Message(use.where, cause));
  };
  if (options.drop_ghosts) {
    const double before_m2 = areaM2Of(mesh);
    dropGhosts(mesh, depths, header, observer);
    // An object's thin parts have little weight too, and a scan's weights count in another way.
    if (!options.isolate && !header.hasScans()) dropFringes(mesh, *origin.blocks(), header);
    model.ghost_area_m2 = before_m2 - areaM2Of(mesh);
    require_some(
        "the frames saw through everything. Check their poses, or leave out {drop-ghosts}.");
  }
  observer.progress("cleaning", 0, 0);
  if (options.isolate)
    withErrorsStarting(use.where, [&] { cutOutObject(model, origin, map, options); });
  if (options.min_component > 0) dropSmallComponents(mesh, options.min_component);
  if (options.largest_piece) keepLargestComponent(mesh);
  require_some("{min-component} removed everything. Lower it.");
  return origin;
}

ViewDirections directionsOf(const Mesh& mesh, std::span<const Backdrop> backdrops,
                            const VolumeHeader& header, const ModelOptions& options) {
  // The scene is needed only to tell whether clouds came from a camera.
  const SensorHabits sensors(header.ledger,
                             header.hasScans() ? spreadOver(mesh) : std::vector<Double3>(),
                             directionOf(options.up.value_or(UpAxis())));
  if (const std::optional<Double3> up = normalOfSupport(mesh, backdrops, sensors))
    return {*up, sensors.held().facing};
  return uprightDirections(mesh, sensors, options.up ? findBases(mesh) : std::vector<Facet>());
}

/// Closing makes small bodies of noise, and of the shreds along a ragged rim.
void dropCrumbsOfSolid(Mesh& mesh, const ModelOptions& options, const Observer& observer) {
  constexpr uint32_t kCrumbsInLargest = 200;
  constexpr size_t kNotablePercent = 10;
  if (mesh.vertices.empty()) return;
  const uint32_t largest = std::ranges::max(componentSizeByVertex(mesh));
  if (const size_t loose_percent = 100 - size_t{100} * largest / mesh.triangles.size();
      options.isolate && !options.largest_piece && loose_percent > kNotablePercent) {
    observer.warn(Message(loose_percent,
                          "% of the object is not joined to its body, and is left out. Scan the "
                          "joints from more sides, or use a larger {voxel}"));
  }
  if (options.largest_piece || options.isolate) return keepLargestComponent(mesh);
  uint32_t least = options.min_component > 0 ? options.min_component : largest / kCrumbsInLargest;
  // Smoothing would flatten a speck.
  if (options.min_component == 0 || options.smooth > 0) least = std::max(least, kSpeckTriangles);
  dropSmallComponents(mesh, std::min(least, largest));
}

void closeUp(Mesh& mesh, const SurfaceOrigin& origin, Map& map, const ModelOptions& options,
             const ModelUse& use, const Observer& observer) {
  const VolumeSettings& settings = map.header().settings;
  const auto [closing, after] =
      bytesFromClosingOn(boundsOf(mesh), meshBytesOf(mesh), settings.voxel_size_m, options, use);
  map.makeRoomFor(closing);
  mesh = closeSurface(mesh, origin.backdrops, *origin.blocks(),
                      {settings.voxel_size_m, leastWeightFor(options.min_weight, map.header())},
                      settings.truncation_m,
                      map.memory().followedBy(after - std::min(after, closing)));
  const FinishingBytes rest(meshBytesOf(mesh), settings.voxel_size_m, options, use);
  map.makeRoomFor(rest.editing);
  map.memory()
      .followedBy(rest.texturing)
      .require(rest.editing, Message(use.where, "the closed mesh"), "use a larger {voxel}");
  dropCrumbsOfSolid(mesh, options, observer);
  if (map.header().hasColor()) spreadColors(mesh);
}

void smooth(Mesh& mesh, std::span<const Backdrop> backdrops, double voxel_size_m,
            const ModelOptions& options) {
  const Array<Vertex> before = backdrops.empty() ? Array<Vertex>() : mesh.vertices;
  smoothMesh(mesh, options.smooth);
  keepOn(backdrops, before, voxel_size_m, mesh);
  if (!options.smooth_borders) return;
  smoothBorders(mesh);
  keepOn(backdrops, {}, voxel_size_m, mesh);
}

MadeModel::Decimation decimate(Mesh& mesh, double voxel_size_m, const ModelOptions& options,
                               const Observer& observer) {
  std::optional<double> max_error_m = options.max_error_m;
  if (options.max_error_voxels)
    max_error_m =
        std::min(max_error_m.value_or(Bounds::kFar), *options.max_error_voxels * voxel_size_m);
  const size_t before = mesh.triangles.size();
  size_t wanted = options.triangles.value_or(options.decimate ? UINT32_MAX : 0);
  if (options.decimate)
    wanted = std::min(wanted, static_cast<size_t>(*options.decimate * static_cast<double>(before)));
  const double error_m =
      decimateMesh(mesh, {wanted, max_error_m, !options.texture}, [&](size_t left) {
        // With only an error to go by, the count that will be left is not known.
        observer.progress("decimating", wanted > 0 ? before - left : 0,
                          wanted > 0 ? before - std::min(before, wanted) : 0);
      });
  if (!max_error_m && mesh.triangles.size() > wanted) {
    observer.warn(Message(
        countText(mesh.triangles.size(), "triangle"), " are left, not ", groupedText(wanted),
        ", since every piece and hole is kept. {min-component} drops the small pieces"));
  }
  if (max_error_m && wanted > 0 && mesh.triangles.size() > wanted) {
    observer.warn(Message(countText(mesh.triangles.size(), "triangle"), " are left, not ",
                          groupedText(wanted), ", within ",
                          Setting{options.max_error_m ? "max-error" : "max-error-voxels"}));
  }
  return {before, error_m, max_error_m.has_value()};
}

void addTexture(MadeModel& model, const PhotoSource& photos, double texel_m,
                const MemoryBudget& memory, const Observer& observer) {
  model.style.texture = std::make_shared<Texture>(
      makeTexture(model.mesh, photos, texel_m, memory, observer, model.texturing));
  if (model.texturing.seen_share < 0.1) {
    observer.warn(
        Message("the photos colour under a tenth of the texture. Check their poses and camera, "
                "or use a smaller {texel}"));
  }
  observer.end_stage("texture");
}

void place(MadeModel& model, const ModelOptions& options) {
  ViewDirections& directions = model.style.directions;
  const Double3 up = directionOf(options.up.value_or(UpAxis()));
  Pose motion;
  if (options.up) {
    motion.rotation = rotationBetween(directions.up, up);
    directions = {up, motion.rotation * directions.facing};
  }
  if (options.center) {
    Bounds bounds;
    double lowest_m = Bounds::kFar;
    for (const Vertex& vertex : model.mesh.vertices) {
      const Double3 turned_m = motion.rotation * vertex.position_m;
      bounds.take(turned_m);
      lowest_m = std::min(lowest_m, dot(turned_m, up));
    }
    motion.translation_m =
        up * (options.up ? dot(bounds.centre(), up) - lowest_m : 0) - bounds.centre();
  }
  moveMesh(model.mesh, motion, options.scale);
  model.mesh_from_world = {motion.rotation * options.scale, motion.translation_m * options.scale};
  model.style.scale = options.scale;
  model.style.voxel_size_m *= options.scale;
}

}  // namespace

std::optional<Setting> firstEditOf(const ModelOptions& options) {
  const std::pair<const char*, bool> edits[] = {
      {"texture", options.texture},
      {"watertight", options.watertight},
      {"decimate", options.decimate.has_value()},
      {"triangles", options.triangles.has_value()},
      {"max-error", options.max_error_m.has_value()},
      {"max-error-voxels", options.max_error_voxels.has_value()},
      {"isolate", options.isolate},
      {"drop-ghosts", options.drop_ghosts},
      {"smooth-borders", options.smooth_borders},
      {"fill-holes", options.fill_holes_m > 0},
      {"smooth", options.smooth > 0},
      {"largest-piece", options.largest_piece},
      {"up", options.up.has_value()},
      {"center", options.center},
      {"scale", options.scale != 1},
      {"min-component", options.min_component > 1}};
  for (const auto& [name, is_set] : edits) {
    if (is_set) return Setting{name};
  }
  return std::nullopt;
}

Crumbs crumbsOf(const ModelOptions& options) {
  return options.min_component > 0 ? Crumbs::kKeep : Crumbs::kDrop;
}

StreamedMesh meshOf(Map& map, const ModelOptions& options) {
  return map.mesh(options.min_weight, boundsOf(options.bounds), crumbsOf(options));
}

void requireSurface(const StreamedMesh& mesh, Map& map, const ModelOptions& options,
                    const Message& where) {
  if (mesh.triangles() > 0) return;
  const VolumeSummary& summary = map.summary();
  if (options.bounds && summary.voxels > 0) {
    throw InputError(Message(where, "there is no surface within {bounds}. The volume reaches from ",
                             pointText(summary.bounds.min_m), " to ",
                             pointText(summary.bounds.max_m), "."));
  }
  throw InputError(Message(
      where, "the mesh is empty: ", explainEmptyMesh(summary, map.header(), options.min_weight)));
}

MadeModel makeModel(StreamedMesh& mesh, Map& map, const ModelOptions& options,
                    const ModelFrames& frames, const ModelUse& use, const Observer& observer) {
  if (options.texture && !frames.photos)
    throw InputError(Message("{texture} needs colour images. Give them as {photos}."));
  if (options.drop_ghosts && frames.depths.count == 0) {
    throw InputError(Message(
        "{drop-ghosts} needs the depth images that were fused. Name their dataset with {photos}."));
  }

  MadeModel model;
  model.style = {map.summary().colored_blocks > 0, map.header().settings.voxel_size_m};
  model.mesh = joinMesh(mesh, map, options, use);
  const double voxel_m = model.style.voxel_size_m;
  const SurfaceOrigin origin = selectSurface(model, map, options, frames.depths, use, observer);
  const std::vector<Backdrop>& backdrops = origin.backdrops;
  model.style.is_object = options.isolate;
  model.style.directions = directionsOf(model.mesh, backdrops, map.header(), options);
  if (options.isolate) model.object_space.emplace(model.mesh, backdrops, voxel_m);

  if (options.watertight) {
    observer.progress("closing", 0, 0);
    closeUp(model.mesh, origin, map, options, use, observer);
  }
  warnOfMissingLeg(model.mesh, backdrops, voxel_m, observer);
  const size_t texturing_bytes =
      FinishingBytes(meshBytesOf(model.mesh), voxel_m, options, use).texturing;
  // The cut comes down first, or filling would cap a thin leg above the floor.
  if (!options.watertight) extendBordersTo(backdrops, voxel_m, model.mesh);
  if (options.fill_holes_m > 0) model.holes_filled = fillHoles(model.mesh, options.fill_holes_m);
  smooth(model.mesh, backdrops, voxel_m, options);
  if (model.style.colored && (options.texture || options.fill_holes_m > 0))
    spreadColors(model.mesh, options.texture ? INFINITY : options.fill_holes_m / voxel_m);
  if (decimates(options)) model.decimation = decimate(model.mesh, voxel_m, options, observer);
  if (firstEditOf(options)) observer.end_stage("edit");
  const auto texture = [&] {
    if (!options.texture) return;
    platform::trimHeap();
    map.makeRoomFor(texturing_bytes);
    addTexture(model, *frames.photos, options.texel_m, map.memory(), observer);
  };
  if (use.texturing_failure != nullptr) {
    use.texturing_failure->attempt(texture);
  } else {
    texture();
  }
  const StopScope to_the_end;
  if (movesMesh(options)) place(model, options);
  return model;
}

}  // namespace tsdf
