#include "analysis/pictures.h"
#include "analysis/planning_maps.h"
#include "cli/grid_output.h"
#include "cli/mesh_output.h"
#include "cli/picture_output.h"
#include "editing/mesh_edits.h"
#include "editing/placement.h"
#include "formats/image/image_file.h"
#include "formats/mesh/mesh_reader.h"
#include "formats/text/text_file.h"
#include "posing/dataset_photos.h"
#include "store/volume_container.h"

namespace tsdf {
namespace {

/// Unknown voxels stay grey, unless all open air is unknown or they count as obstacles.
void showClearance(DenseGrid& slice, Map& map, const ClearanceOptions& options) {
  fillWithClearance(slice, map, options);
  if (!map.header().settings.free_space || options.unknown_is_obstacle) return;
  for (size_t i = 0; i < slice.count(); ++i) {
    if (slice.weights[i] == 0 || slice.weights[i] < options.min_weight)
      slice.distances_m[i] = kUnknownDistance;
  }
}

Image cutPicture(const VolumeFile& file, const Arguments& arguments, Report& report) {
  const OptionValues& options = arguments.options;
  for (const char* name : {"mode", "pose", "eye", "target", "up", "intrinsics", "height"}) {
    if (options.has(name)) throw InputError(concat("--", name, " is not for --slice. Keep one."));
  }
  const std::string text = lowerCase(options.text("slice").value_or("")) + "  ";
  const auto axis = static_cast<int>(std::string_view("xyz").find(text[0]));
  const double at_m = parseNumber(trimmed(text.substr(2))).value_or(std::nan(""));
  if (axis < 0 || text[1] != '=' || !std::isfinite(at_m)) {
    options.refuse("slice", "a plane. Write it like z=1.2");
  }
  const VolumeSettings& settings = file.header().settings;
  const double voxel_m = settings.voxel_size_m;
  const auto side = [&](double in_layer, double beyond_m) {
    const double m = (std::floor(at_m / voxel_m) + in_layer) * voxel_m;
    return Double3{axis == 0 ? m : beyond_m, axis == 1 ? m : beyond_m, axis == 2 ? m : beyond_m};
  };
  const Bounds centres = observedCentres(*file.blocks(), voxel_m,
                                         Bounds{side(0, -Bounds::kFar), side(1, Bounds::kFar)});
  if (centres.empty()) {
    options.refuse("slice", "a plane through the volume. `tsdf_fuse info` shows where that lies");
  }
  const Double3 size = centres.size() / voxel_m + Double3{1, 1, 1};
  const double longest = std::max({size.x, size.y, size.z});
  if (longest > kMaxImageSide) {
    throw InputError(concat("the slice is ", longest,
                            " voxels across, too many for a picture. "
                            "Write a part with `tsdf_fuse export --bounds`."));
  }
  const auto wanted =
      static_cast<double>(options.integer("width", 1, kMaxPictureSide).value_or(960));
  const int zoom = std::max(1, static_cast<int>(wanted / longest));
  // The colour scale below the slice has up to 64 rows. A grid asks for six floats a voxel.
  const double voxels = size.x * size.y * size.z;
  const double pixels = (voxels * zoom + 64 * longest) * zoom;
  Map map = arguments.openMap();
  const size_t field_bytes = options.flag("distance-field") ? bytesForClearance(map, centres) : 0;
  requireMemoryForPicture(
      arguments.memory,
      static_cast<size_t>(pixels * kWritingBytesPerPixel + voxels * 6 * sizeof(float)) +
          field_bytes,
      "a picture of the slice", zoom > 1 ? Message("`render` a smaller picture") : Message());
  DenseGrid slice =
      denseGridOf(*file.blocks(), settings, centres, Bounds::kFar, arguments.memory, "the slice");
  if (const std::optional<ClearanceOptions> clearance = readClearanceOptions(options, settings))
    showClearance(slice, map, *clearance);
  report.line("slice",
              concat("from ", pointText(centres.min_m), " at the bottom left to ",
                     pointText(centres.max_m), ", ", countText(zoom, "pixel"), " a voxel"));
  report.set("slice", {{"min", centres.min_m}, {"max", centres.max_m}, {"zoom", zoom}});
  return slicePicture(slice, axis, zoom);
}

/// The mesh options, without --up, which here is a direction.
ModelOptions readEdits(OptionValues options) {
  options.erase("up");
  return readModelOptions(options);
}

Image pictureOfVolume(const Path& path, const OutputCheck& check, const Arguments& arguments,
                      Report& report, Console& console) {
  const OptionValues& options = arguments.options;
  const ModelOptions edits = readEdits(options);
  const VolumeFile file(arguments.paths[0]);
  PictureOutput output(path, options, file.header().ledger, arguments.memory, report, console);
  if (firstEditOf(edits)) {
    Map map = arguments.openMap();
    map.laterSteps().bytes = output.mostBytes();
    const Observer observer = observerOf(report, console);
    FusionPlan plan;
    if (const std::optional<Path> dataset = options.path("photos"))
      plan = planPhotos(*dataset, {}, map.header(), arguments.memory, observer);
    protectInputs(plan, check);
    const std::unique_ptr<PhotoSource> photos = photosOf(plan);
    const ModelUse use{concat(path, ": not written: ")};
    StreamedMesh mesh = meshOf(map, edits);
    requireSurface(mesh, map, edits, use.where);
    return output.ofMesh(makeModel(mesh, map, edits, photos.get(), use, observer));
  }
  std::optional<Image> image =
      output.ofVolume([&] { return file.blocks(); }, file.blockCount(), file.header(), edits,
                      options.choice<BackendKind>("backend").value_or(BackendKind::kAuto));
  if (image) return *std::move(image);
  throw InputError(concat(arguments.paths[0], ": it has no surface to show. ",
                          edits.min_weight > 0 ? "Lower --min-weight."
                          : edits.bounds       ? "Widen --bounds."
                                               : "Look at it with --slice."));
}

Image pictureOfMeshFile(const Path& path, const OutputCheck& check, const Arguments& arguments,
                        Report& report, Console& console) {
  const Path& input = arguments.paths[0];
  OptionGroup for_volumes = meshOptions();
  for_volumes.options.insert(for_volumes.options.end(), {kPhotosOption, {"slice", "", ""}});
  for (const Option& option : for_volumes.options) {
    if (arguments.options.has(option.name))
      throw InputError(
          concat("--", option.name, " is for a volume, and ", input, " is a mesh. Leave it out."));
  }
  PictureOutput output(path, arguments.options, {}, arguments.memory, report, console);
  arguments.memory.followedBy(output.mostBytes())
      .require(kBytesPerFileByte * InputFile(input).size(), concat(input, ": reading it"));
  StyledMesh model = readModel(input, MeshContent::kWithTexture);
  check.protectWhatWasRead();
  if (model.mesh.triangles.empty())
    throw InputError(concat(input, ": it is a cloud, with no surface to show. Fuse it first."));
  if (model.mesh.vertices[0].normal == Float3{}) computeNormals(model.mesh);
  // Only a GLB file of our own says how it was scanned.
  if (model.style.voxel_size_m == 0)
    model.style.outlook = guessOutlook(model.mesh, model.style.outlook.up);
  report.endStage("load");
  return output.ofMesh(model);
}

ExitStatus runRender(const Arguments& arguments, Console& console) {
  Report report;
  const OptionValues& options = arguments.options;
  const Path path = options.path("output").value_or("view.png");
  const OutputCheck check(std::array{pictureOutput(path)}, arguments.inputs());
  if (options.choice<Mode>("mode") == Mode::kDepth && extensionOf(path) != ".png") {
    throw InputError(concat(path, ": that format cannot hold 16-bit depth. Use .png."));
  }
  for (const Option& option : clearanceOptions().options) {
    if (options.has(option.name) && !options.has("slice"))
      throw InputError(concat("--", option.name, " is for a slice. Add --slice z=1, for example."));
  }
  const Path& input = arguments.paths[0];
  const Image image = isMeshOrCloudPath(input) && !isVolumeFile(input)
                          ? pictureOfMeshFile(path, check, arguments, report, console)
                      : options.has("slice")
                          ? cutPicture(VolumeFile(input), arguments, report)
                          : pictureOfVolume(path, check, arguments, report, console);
  report.endStage("render");
  writeImage(path, image);
  report.endStage("write");
  report.line("image", concat(path, ": ", image.width(), "x", image.height()));
  report.setPath("image", path);
  report.set("width", image.width());
  report.set("height", image.height());
  report.addTimes();
  console.print(report);
  return kDone;
}

}  // namespace

Command renderCommand() {
  return {"render",
          "VOLUME|MESH [-o IMAGE] [options]",
          "Make a picture of a volume or a mesh, or of a slice through a volume.",
          "  tsdf_fuse render kitchen.tsdf -o kitchen.png\n"
          "  tsdf_fuse render kitchen.glb -o model.png\n"
          "  tsdf_fuse render kitchen.tsdf --pose frame-000000.pose.txt --mode depth -o depth.png\n"
          "  tsdf_fuse render kitchen.tsdf --slice z=2 -o slice.png\n"
          "  tsdf_fuse render room.tsdf --slice z=0.5 --distance-field -o distances.png\n",
          1,
          1,
          {{"Picture",
            {{"output", "FILE", ".png or .jpg (default: view.png)", 'o'},
             {"mode", "NAME",
              "shaded, plain, color, normal or depth (default: shaded, if it has colour)"},
             {"slice", "AXIS=M", "show the distances in that plane, such as z=1.2"},
             {"width", "PIXELS", "up to 8192 (default: 960, or with --pose the fused camera's)"},
             {"height", "PIXELS", "up to 8192 (default: 3/4 of the width)"},
             {"samples", "N",
              "N x N rays a pixel, 1 to 4 (default: 2 where the picture has detail; 1 for depth "
              "and normal)"},
             {"depth-scale", "N", "the stored value of one metre (default: 1000)"},
             kPhotosOption}},
           meshOptions(),
           clearanceOptions(),
           {"View (default: one that shows the whole scene)",
            {{"pose", "FILE", "a camera-to-world pose"},
             {"eye", "X,Y,Z", "where the camera is"},
             {"target", "X,Y,Z", "what it faces"},
             {"up", "X,Y,Z", "which way is up (default: as the sensors were held)"},
             {"intrinsics", "FILE|fx,fy,cx,cy", "the camera, in pixels"}}},
           {"Machine (the result is the same)",
            {{"backend", "auto|cpu|cuda", "where to cast rays (default: auto)"},
             {"repeat", "N", "cast N times, and report the median time (default: 1)"}}}},
          runRender,
          {"output", "mode", "slice", "distance-field", "width", "pose", "eye", "target", "up",
           "min-weight", "bounds"}};
}

}  // namespace tsdf
