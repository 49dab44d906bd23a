#include "analysis/clearance_grid.h"
#include "analysis/pictures.h"
#include "io/image/image_file.h"
#include "io/mesh/mesh_reader.h"
#include "io/text/text_file.h"
#include "pipeline/calls/shared_steps.h"
#include "pipeline/mesh_output.h"
#include "pipeline/picture_output.h"
#include "pipeline/posing/dataset_photos.h"
#include "surface/editing/mesh_edits.h"
#include "surface/editing/placement.h"
#include "volume/blocks/stream_adapters.h"
#include "volume/frames/observations.h"
#include "volume/store/volume_container.h"

namespace tsdf {
namespace {

/// Unknown voxels stay grey, unless all open air is unknown or they count as obstacles.
void showClearance(DenseGrid& slice, Map& map, const ClearanceOptions& options) {
  fillWithClearance(slice, map, options);
  if (!map.header().settings.free_space || options.unknown_is_obstacle) return;
  const float least =
      static_cast<float>(leastWeightFor(options.min_weight, map.header())) / kFullWeight;
  for (size_t i = 0; i < slice.count(); ++i) {
    if (slice.weights[i] < least) slice.distances_m[i] = kUnknownDistance;
  }
}

Image cutPicture(const Path& input, const SlicePlane& plane, const RenderOptions& options,
                 Call& call) {
  for (const char* name : {"mode", "pose", "eye", "target", "up", "intrinsics", "height"}) {
    if (options.given.has(name))
      throw InputError(Message(Setting{name}, " is not for {slice}. Keep one."));
  }
  const VolumeFile file(input);
  Report& report = call.report;
  const int axis = plane.axis;
  const double at_m = plane.at_m;
  const VolumeSettings& settings = file.header().settings;
  const double voxel_m = settings.voxel_size_m;
  const auto side = [&](double in_layer, double beyond_m) {
    const double m = (std::floor(at_m / voxel_m) + in_layer) * voxel_m;
    return Double3{axis == 0 ? m : beyond_m, axis == 1 ? m : beyond_m, axis == 2 ? m : beyond_m};
  };
  const Bounds centres = observedCentres(*file.blocks(), voxel_m,
                                         Bounds{side(0, -Bounds::kFar), side(1, Bounds::kFar)});
  if (centres.empty()) {
    throw InputError(
        Message("{slice}: this is not a plane through the volume. `tsdf_fuse info` shows where "
                "that lies."));
  }
  const Double3 size = centres.size() / voxel_m + Double3{1, 1, 1};
  const double longest = std::max({size.x, size.y, size.z});
  if (longest > kMaxImageSide) {
    throw InputError(concat("the slice is ", longest,
                            " voxels across, too many for a picture. "
                            "Write a part with `tsdf_fuse export --bounds`."));
  }
  const auto wanted = static_cast<double>(options.width.value_or(960));
  const int zoom = std::max(1, static_cast<int>(wanted / longest));
  // The colour scale below the slice has up to 64 rows. A grid asks for six floats a voxel.
  const double voxels = size.x * size.y * size.z;
  const double pixels = (voxels * zoom + 64 * longest) * zoom;
  Map map(file, {.backend = BackendKind::kCpu, .memory = call.memory});
  call.watch(map);
  const size_t field_bytes = options.distance_field ? bytesForClearance(map, centres) : 0;
  requireMemoryForPicture(
      call.memory,
      static_cast<size_t>(pixels * kWritingBytesPerPixel + voxels * 6 * sizeof(float)) +
          field_bytes,
      "a picture of the slice", zoom > 1 ? Message("`render` a smaller picture") : Message());
  DenseGrid slice =
      denseGridOf(*file.blocks(), settings, centres, Bounds::kFar, call.memory, "the slice");
  if (const std::optional<ClearanceOptions> clearance =
          clearanceFor(options.distance_field, options.clearance, options.model.min_weight,
                       options.given, settings))
    showClearance(slice, map, *clearance);
  report.line("slice",
              concat("from ", pointText(centres.min_m), " at the bottom left to ",
                     pointText(centres.max_m), ", ", countText(zoom, "pixel"), " a voxel"));
  report.set("slice", {{"min", centres.min_m}, {"max", centres.max_m}, {"zoom", zoom}});
  return slicePicture(slice, axis, zoom);
}

Image pictureOfVolume(const Path& input, const RenderOptions& options, const OutputCheck& check,
                      Call& call) {
  const ModelOptions& edits = options.model;
  requireTextureForItsOptions(edits, options.given);
  const VolumeFile file(input);
  PictureOutput output(options.picture, options, file.header().ledger, call.memory, call.report,
                       call.observer);
  if (firstEditOf(edits)) {
    Map map(file, {.backend = BackendKind::kCpu, .memory = call.memory});
    call.watch(map);
    map.laterSteps().bytes = output.mostBytes();
    const FusionPlan plan = options.photos.empty() ? FusionPlan()
                                                   : planPhotos(options.photos, {}, {}, map,
                                                                edits.texture, call.observer);
    protectInputs(plan, check);
    const ModelFrames frames = framesOf(plan, edits, call);
    const ModelUse use{concat(options.picture, ": not written: ")};
    StreamedMesh mesh = meshOf(map, edits);
    requireSurface(mesh, map, edits, use.where);
    return output.ofMesh(makeModel(mesh, map, edits, frames, use, call.observer));
  }
  const auto blocks = [&] {
    return counted(file.blocks(), call.observer.count("drawing", file.blockCount()));
  };
  std::optional<Image> image =
      output.ofVolume(blocks, file.blockCount(), file.header(), edits, options.backend);
  if (image) return *std::move(image);
  throw InputError(Message(input, ": it has no surface to show. ",
                           edits.min_weight > 0 ? Message("Lower {min-weight}.")
                           : edits.bounds       ? Message("Widen {bounds}.")
                                                : Message("Look at it with {slice}.")));
}

Image pictureOfMeshFile(const Path& input, const RenderOptions& options, const OutputCheck& check,
                        Call& call) {
  ModelOptions any;
  OptionGroup for_volumes = shapeRows(any);
  for (const char* name : {"photos", "slice"}) for_volumes.options.emplace_back().name = name;
  if (const auto misplaced = firstGiven(for_volumes, options.given))
    throw InputError(
        Message(*misplaced, " is for a volume, and ", input, " is a mesh. Leave it out."));
  Report& report = call.report;
  PictureOutput output(options.picture, options, {}, call.memory, report, call.observer);
  call.memory.followedBy(output.mostBytes())
      .require(kBytesPerFileByte * InputFile(input).size(), concat(input, ": reading it"));
  StyledMesh model = readModel(input, MeshContent::kWithTexture);
  check.protectWhatWasRead();
  if (model.mesh.triangles.empty())
    throw InputError(concat(input, ": it is a cloud, with no surface to show. Fuse it first."));
  if (model.mesh.vertices[0].normal == Float3{}) computeNormals(model.mesh);
  // Only a GLB file of our own says how it was scanned.
  if (model.style.voxel_size_m == 0)
    model.style.directions = guessViewDirections(model.mesh, model.style.directions.up);
  report.endStage("load");
  return output.ofMesh(model);
}

void writePicture(const Path& input, RenderOptions& options, Call& call) {
  Report& report = call.report;
  const Path& path = options.picture;
  Output picture = pictureOutput(path);
  // Depths are grey themselves, and all modes share the default name.
  if (options.mode == PictureMode::kDepth || path == RenderOptions().picture)
    picture.kind.excludes = {};
  const OutputCheck check({&picture, 1}, inputsOf(options, {input}));
  if (options.mode == PictureMode::kDepth && extensionOf(path) != ".png")
    throw InputError(concat(path, ": that format cannot hold 16-bit depth. Use .png."));
  const auto for_slice =
      firstGiven(clearanceRows(options.distance_field, options.clearance), options.given);
  if (for_slice && !options.slice)
    throw InputError(Message(*for_slice, " is for a slice. Add {slice z=1}, for example."));

  call.begin("drawing");
  const Image image = isMeshOrCloudPath(input) && !isVolumeFile(input)
                          ? pictureOfMeshFile(input, options, check, call)
                      : options.slice ? cutPicture(input, *options.slice, options, call)
                                      : pictureOfVolume(input, options, check, call);
  report.endStage("render");
  writeImage(path, image);
  report.endStage("write");
  report.line("image", concat(path, ": ", image.width(), "x", image.height()));
  report.setPath("image", path);
  report.set("width", image.width());
  report.set("height", image.height());
  report.addTimes();
}

}  // namespace

Summary render(const Path& file, RenderOptions options, const RunObserver& observer) {
  return perform(options, observer, [&](Call& call) {
    writePicture(file, options, call);
    return call.summary();
  });
}

}  // namespace tsdf
