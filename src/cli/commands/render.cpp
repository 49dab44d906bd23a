#include "cli/commands/shared_steps.h"

#include "analysis/pictures.h"
#include "datasets/camera_file.h"
#include "datasets/pose_file.h"
#include "formats/image/image_file.h"
#include "formats/module_loader.h"
#include "formats/text/text_file.h"
#include "mesh/mesher.h"
#include "raycast/ray_casting.h"
#include "store/volume_file.h"

namespace tsdf {
namespace {

/// The first four modes match the enumerators of Shading, in order.
enum class Mode : uint8_t { kShaded, kPlain, kColor, kNormal, kDepth };

constexpr std::array<std::string_view, 5> namesOf(Mode) {
  return {"shaded", "plain", "color", "normal", "depth"};
}

bool isData(Mode mode) { return mode == Mode::kNormal || mode == Mode::kDepth; }

constexpr int kMaxSide = 8192;
constexpr float kCutawayVoxels = 10;
/// Writing holds the picture, a copy in the encoder's order, and the file's bytes twice.
constexpr size_t kWritingBytesPerPixel = 4 + 3 + 2 * 3;
constexpr size_t kGpuDriverBytes = 384 * kMegabyte;

/// With --pose, the default camera is one that the volume was fused from.
Viewpoint chooseCameraModel(const OptionValues& options, const Ledger& ledger) {
  const auto width = options.integer("width", 1, kMaxSide);
  const auto height = options.integer("height", 1, kMaxSide);
  const auto fused = std::ranges::find_if(
      ledger, [](const auto& entry) { return entry.first.kind != FrameKind::kScan; });
  Viewpoint view;
  if (options.has("pose") && !width && !height && fused != ledger.end()) {
    const FrameRecord& frame = fused->first;
    requireImageSize(frame.width, frame.height, "the volume's camera");
    const auto [fx, fy, cx, cy] = frame.intrinsics;
    view = {static_cast<int>(frame.width), static_cast<int>(frame.height), {fx, fy, cx, cy}, {}};
  } else {
    const int64_t columns = width.value_or(height.value_or(720) * 4 / 3);
    view = usualCamera(static_cast<int>(columns),
                       static_cast<int>(height.value_or((columns * 3 + 3) / 4)));
  }
  if (!options.has("intrinsics")) return view;
  DatasetOptions given;
  given.intrinsics = options.text("intrinsics");
  Dataset notes;
  const Camera camera = chooseCamera(given, {}, std::nullopt, notes);
  view.intrinsics = camera.intrinsics;
  if (camera.width > 0 && !width && !height)
    return {camera.width, camera.height, view.intrinsics, {}};
  return view;
}

Pose choosePose(const OptionValues& options, const RayScene& scene, const Ledger& ledger,
                const Viewpoint& lens) {
  const std::optional<Double3> eye_m = options.point("eye");
  const std::optional<Double3> target_m = options.point("target");
  if (const std::optional<Path> file = options.path("pose")) {
    if (eye_m || target_m || options.has("up")) {
      throw InputError("--pose says it all. Leave out --eye, --target and --up.");
    }
    const ListedPose listed = readPose(*file);
    if (!listed.valid) throw InputError(concat(*file, ": the pose is not finite. Take another."));
    return listed.pose;
  }
  const Double3 up = options.point("up").value_or(upOf(ledger));
  if (!(length(up) > 0)) options.refuse("up", "a direction. Write it like 0,0,1");
  if (!eye_m && !target_m) return overviewPose(scene, ledger, lens, up);
  if (!eye_m || !target_m || !(length(*eye_m - *target_m) > 0)) {
    throw InputError("--eye and --target go together. Give both, at different points.");
  }
  return lookAt(*eye_m, *target_m, normalized(up));
}

/// The same view with `samples` x `samples` rays for each pixel.
Viewpoint subdivided(const Viewpoint& view, int samples) {
  const auto& [fx, fy, cx, cy] = view.intrinsics;
  return {view.width * samples,
          view.height * samples,
          {fx * samples, fy * samples, (cx + 0.5) * samples - 0.5, (cy + 0.5) * samples - 0.5},
          view.world_from_camera};
}

void reportView(const Viewpoint& view, Report& report) {
  const Pose& pose = view.world_from_camera;
  report.line("view", concat("from ", pointText(pose.translation_m), " along ",
                             pointText(pose.rotation * Double3{0, 0, 1})));
  Json rows = Json::array();
  for (int row = 0; row < 3; ++row) {
    const Double3 turn = pose.rotation.transposed() * unitVector<double>(row);
    rows.push_back({turn.x, turn.y, turn.z, pose.translation_m[row]});
  }
  report.set("world_from_camera", std::move(rows));
  const auto& [fx, fy, cx, cy] = view.intrinsics;
  report.set("intrinsics", {fx, fy, cx, cy});
}

int chooseSamples(const OptionValues& options) {
  // Depths and normals take one ray a pixel, since a mean across an edge belongs to no surface.
  const bool is_data = isData(options.choice<Mode>("mode").value_or(Mode::kPlain));
  const auto samples = static_cast<int>(options.integer("samples", 1, 4).value_or(is_data ? 1 : 2));
  if (is_data && samples > 1) options.refuse("samples", "1, as depths and normals need");
  return samples;
}

/// The encoder's libraries are loaded first, so that the budget sees their memory.
void requireMemoryForPicture(const MemoryBudget& memory, size_t bytes, const Message& what,
                             const Message& other_cure) {
  (void)imageCodecs();
  memory.require(bytes, what, other_cure);
}

/// The surface and the rays are asked for at once, so that a refusal names a budget for both.
/// Returns the bytes that they need.
size_t requireMemoryForView(const Path& picture, uint64_t blocks, const Ledger& ledger,
                            const OptionValues& options, const MemoryBudget& memory) {
  const Viewpoint view = chooseCameraModel(options, ledger);
  const size_t samples = chooseSamples(options);
  const size_t picture_bytes =
      static_cast<size_t>(view.width) * view.height *
      std::max(samples * samples * sizeof(RayPixel) + sizeof(Rgba), kWritingBytesPerPixel);
  const size_t surface_bytes = raySceneBytes(blocks);
  requireMemoryForPicture(memory, surface_bytes + picture_bytes,
                          Message(picture, ": not written: a picture of ", view.width, "x",
                                  view.height, ", with the whole surface,"),
                          surface_bytes > picture_bytes
                              ? Message("look at the mesh, or at a {slice}")
                              : Message("`render` a smaller picture"));
  return surface_bytes + picture_bytes;
}

Viewpoint chooseView(const OptionValues& options, const RayScene& scene, const Ledger& ledger) {
  Viewpoint view = chooseCameraModel(options, ledger);
  view.world_from_camera = choosePose(options, scene, withCameraClouds(ledger, scene), view);
  return view;
}

Image castPicture(const RayScene& scene, const Viewpoint& view, const VolumeHeader& header,
                  BackendKind backend, const OptionValues& options, Report& report,
                  Console& console) {
  const Mode mode =
      options.choice<Mode>("mode").value_or(header.hasColor() ? Mode::kShaded : Mode::kPlain);
  const int samples = chooseSamples(options);
  const double units_per_m = options.number("depth-scale", Sign::kPositive).value_or(1000);

  RayCamera camera =
      makeRayCamera(scene, subdivided(view, samples),
                    mode == Mode::kDepth ? Shading::kColor : static_cast<Shading>(mode));
  if (!options.has("pose") && !options.has("eye")) camera.cutaway = kCutawayVoxels;

  const std::unique_ptr<RayCaster> caster = makeRayCaster(backend, scene);
  std::span<const RayPixel> rays;
  std::vector<double> seconds(options.integer("repeat", 1, 10000).value_or(1));
  for (double& cast_s : seconds) {
    const Stopwatch watch;
    rays = caster->cast(camera);
    cast_s = watch.seconds();
  }
  std::ranges::sort(seconds);
  const double median_s = seconds[(seconds.size() - 1) / 2];
  const auto hits = std::ranges::count_if(rays, [](RayPixel ray) { return isColor(ray.color); });
  if (hits == 0) console.warn("no surface faces the camera. Check the pose, or give none.");
  reportView(view, report);
  report.line("rays", concat(groupedText(rays.size()), " in ", fixedText(1000 * median_s, 3),
                             " ms on ", nameOf(caster->kind())));
  report.set("backend", nameOf(caster->kind()));
  report.set("rays", rays.size());
  report.set("hits", hits);
  report.set("ray_cast_seconds", median_s);

  if (mode != Mode::kDepth) {
    return colorPicture(rays, view.width, view.height, samples,
                        isData(mode) ? makeRgba(0, 0, 0) : makeRgba(255, 255, 255));
  }
  size_t too_far = 0;
  Image depth = depthPicture(rays, view.width, view.height, units_per_m, too_far);
  if (too_far > 0) {
    console.warn(concat(countText(too_far, "pixel"), " beyond ", UINT16_MAX / units_per_m,
                        " m did not fit in 16 bits and became 0. Lower --depth-scale."));
  }
  return depth;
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
  const auto wanted = static_cast<double>(options.integer("width", 1, kMaxSide).value_or(960));
  const int zoom = std::max(1, static_cast<int>(wanted / longest));
  // The colour scale below the slice has up to 64 rows. A grid asks for six floats a voxel.
  const double voxels = size.x * size.y * size.z;
  const double pixels = (voxels * zoom + 64 * longest) * zoom;
  requireMemoryForPicture(
      arguments.memory,
      static_cast<size_t>(pixels * kWritingBytesPerPixel + voxels * 6 * sizeof(float)),
      "a picture of the slice", zoom > 1 ? Message("`render` a smaller picture") : Message());
  const DenseGrid slice =
      denseGridOf(*file.blocks(), settings, centres, Bounds::kFar, arguments.memory, "the slice");
  report.line("slice",
              concat("from ", pointText(centres.min_m), " at the bottom left to ",
                     pointText(centres.max_m), ", ", countText(zoom, "pixel"), " a voxel"));
  report.set("slice", {{"min", centres.min_m}, {"max", centres.max_m}, {"zoom", zoom}});
  return slicePicture(slice, axis, zoom);
}

ExitStatus runRender(const Arguments& arguments, Console& console) {
  Report report;
  const OptionValues& options = arguments.options;
  const Path path = options.path("output").value_or("view.png");
  requirePicturePath(path);
  if (options.choice<Mode>("mode") == Mode::kDepth && extensionOf(path) != ".png") {
    throw InputError(concat(path, ": that format cannot hold 16-bit depth. Use .png."));
  }
  requireDistinct({path}, arguments.paths);
  const VolumeFile file(arguments.paths[0]);

  Image image;
  if (options.has("slice")) {
    image = cutPicture(file, arguments, report);
  } else {
    const double min_weight = options.number("min-weight", Sign::kNotNegative).value_or(0);
    const size_t bytes = requireMemoryForView(path, file.blockCount(), file.header().ledger,
                                              options, arguments.memory);
    BackendKind backend = options.choice<BackendKind>("backend").value_or(BackendKind::kAuto);
    if (backend == BackendKind::kAuto && arguments.memory.freeBytes(bytes) < kGpuDriverBytes)
      backend = BackendKind::kCpu;
    const RayScene scene =
        makeRayScene(*file.blocks(), meshRule(file.header().settings, min_weight));
    if (scene.blocks.empty()) {
      throw InputError(concat(arguments.paths[0], ": it has no surface to show. ",
                              min_weight > 0 ? "Lower --min-weight." : "Look at it with --slice."));
    }
    report.endStage("load");
    image = castPicture(scene, chooseView(options, scene, file.header().ledger), file.header(),
                        backend, options, report, console);
  }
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

void requirePicturePath(const Path& path) {
  const std::string extension = extensionOf(path);
  if (extension != ".png" && extension != ".jpg" && extension != ".jpeg") {
    throw InputError(concat(path, ": the extension is not that of a picture. Use .png or .jpg."));
  }
  requireWritable(path);
}

void requireMemoryToRender(const Path& picture, uint64_t blocks, const MemoryBudget& memory) {
  requireMemoryForView(picture, blocks, {}, {}, memory);
}

void writePreview(const Path& path, BlockStream& blocks, const VolumeHeader& header,
                  BackendKind backend, std::span<const Double3> sensor_path_m, Report& report,
                  Console& console) {
  const RayScene scene = makeRayScene(blocks, meshRule(header.settings, 0));
  if (scene.blocks.empty()) {
    console.warn(concat(path, ": not written, since the volume has no surface to show."));
    return;
  }
  Report details;
  const Viewpoint view = chooseView({}, scene, header.ledger);
  Image picture = castPicture(scene, view, header, backend, {}, details, console);
  drawPath(sensor_path_m, view, picture);
  writeImage(path, picture);
  report.line("preview", toText(path));
  report.setPath("preview", path);
}

Command renderCommand() {
  return {"render",
          "VOLUME [-o IMAGE] [options]",
          "Make a picture of a volume's surface, or of a slice through it.",
          "  tsdf_fuse render kitchen.tsdf -o kitchen.png\n"
          "  tsdf_fuse render kitchen.tsdf --pose frame-000000.pose.txt --mode depth -o depth.png\n"
          "  tsdf_fuse render kitchen.tsdf --slice z=2 -o slice.png\n",
          1,
          1,
          {{"Picture",
            {{"output", "FILE", ".png or .jpg (default: view.png)", 'o'},
             {"mode", "NAME",
              "shaded, plain, color, normal or depth (default: shaded, if it has colour)"},
             {"slice", "AXIS=M", "show the distances in that plane, such as z=1.2"},
             {"width", "PIXELS", "up to 8192 (default: 960, or with --pose the fused camera's)"},
             {"height", "PIXELS", "up to 8192 (default: 3/4 of the width)"},
             {"samples", "N", "N x N rays a pixel, 1 to 4 (default: 2; 1 for depth and normal)"},
             {"depth-scale", "N", "the stored value of one metre (default: 1000)"},
             {"min-weight", "N", "leave out voxels with fewer full observations"}}},
           {"View (default: one that shows the whole scene)",
            {{"pose", "FILE", "a camera-to-world pose"},
             {"eye", "X,Y,Z", "where the camera is"},
             {"target", "X,Y,Z", "what it faces"},
             {"up", "X,Y,Z", "which way is up (default: as the sensors were held)"},
             {"intrinsics", "FILE|fx,fy,cx,cy", "the camera, in pixels"}}},
           {"Machine (the result is the same)",
            {{"backend", "auto|cpu|cuda", "where to cast rays (default: auto)"},
             {"repeat", "N", "cast N times, and report the median time (default: 1)"}}}},
          runRender};
}

}  // namespace tsdf
