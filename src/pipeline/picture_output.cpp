#include "pipeline/picture_output.h"

#include "analysis/pictures.h"
#include "base/parallel.h"
#include "io/datasets/camera_file.h"
#include "io/datasets/pose_file.h"
#include "io/image/encoder_memory.h"
#include "io/image/image_file.h"
#include "io/module_loader.h"
#include "surface/mesh_picture.h"
#include "volume/blocks/stream_adapters.h"
#include "volume/raycast/ray_casting.h"
#include "volume/raycast/upright.h"

namespace tsdf {
namespace {

constexpr size_t kGpuDriverBytes = 384 * kMegabyte;
/// A preview has 960 x 720 pixels, and four rays for each.
constexpr size_t kPreviewBytes = size_t{960} * 720 * (4 * sizeof(RayPixel) + sizeof(Rgba));

bool isData(PictureMode mode) {
  return mode == PictureMode::kNormal || mode == PictureMode::kDepth;
}

/// The first four modes match the enumerators of Shading, in order.
Shading shadingOf(PictureMode mode) {
  if (mode == PictureMode::kHeight) return Shading::kPlain;
  return mode == PictureMode::kDepth ? Shading::kColor : static_cast<Shading>(mode);
}

/// With --pose, the default camera is one that the volume was fused from.
Viewpoint chooseCameraModel(const ViewOptions& options, const Ledger& ledger) {
  const auto width = options.width;
  const auto height = options.height;
  const auto fused = std::ranges::find_if(
      ledger, [](const auto& entry) { return entry.first.kind != FrameKind::kScan; });
  Viewpoint view;
  if (!options.pose.empty() && !width && !height && fused != ledger.end()) {
    const FrameRecord& frame = fused->first;
    requireImageSize(frame.width, frame.height, "the volume's camera");
    const auto [fx, fy, cx, cy] = frame.intrinsics;
    view = {static_cast<int>(frame.width), static_cast<int>(frame.height), {fx, fy, cx, cy}, {}};
  } else {
    const int64_t columns = width.value_or(height.value_or(720) * 4 / 3);
    view = usualCamera(static_cast<int>(columns),
                       static_cast<int>(height.value_or((columns * 3 + 3) / 4)));
  }
  if (!options.intrinsics) return view;
  const Camera camera = cameraOfOption(*options.intrinsics, "intrinsics");
  view.intrinsics = camera.intrinsics;
  if (camera.width > 0 && !width && !height)
    return {camera.width, camera.height, view.intrinsics, {}};
  return view;
}

Pose choosePose(const ViewOptions& options, std::span<const Double3> scene_m,
                const ViewDirections& directions, const Viewpoint& lens) {
  if (!options.pose.empty()) {
    if (options.eye_m || options.target_m || options.up)
      throw InputError(Message("{pose} says it all. Leave out {eye}, {target} and {up}."));
    const ListedPose listed = readPose(options.pose);
    if (!listed.valid)
      throw InputError(concat(options.pose, ": the pose is not finite. Take another."));
    return listed.pose;
  }
  const Double3 up = options.up ? directionOf(*options.up) : directions.up;
  if (!options.eye_m && !options.target_m)
    return overviewPose(scene_m, {up, directions.facing}, lens);
  if (!options.eye_m || !options.target_m || options.eye_m == options.target_m)
    throw InputError(Message("{eye} and {target} go together. Give both, at different points."));
  return lookAt(vectorOf(*options.eye_m), vectorOf(*options.target_m), normalized(up));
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

int chooseSamples(const ViewOptions& options) {
  // Depths and normals take one ray a pixel, since a mean across an edge belongs to no surface.
  if (!isData(options.mode.value_or(PictureMode::kPlain))) return options.samples.value_or(2);
  if (options.samples.value_or(1) == 1) return 1;
  throw InputError(Message("{samples}: this is not 1, as depths and normals need."));
}

}  // namespace

void requireMemoryForPicture(const MemoryBudget& memory, size_t bytes, const Message& what,
                             const Message& other_cure) {
  requireRoomForEncoder(memory, bytes, what, other_cure);
  if (memory.hasLimit()) (void)imageCodecs();
  memory.require(bytes, what, other_cure);
}

PictureOutput::PictureOutput(Path path, const ViewOptions& options, const Ledger& ledger,
                             const MemoryBudget& memory, Report& report, const Observer& observer)
    : path_(std::move(path)),
      options_(options),
      memory_(memory),
      report_(report),
      observer_(observer),
      view_(chooseCameraModel(options, ledger)),
      samples_(chooseSamples(options)) {}

size_t PictureOutput::pictureBytes() const {
  return static_cast<size_t>(view_.width) * view_.height *
         std::max(sizeof(RayPixel) * samples_ * samples_ + sizeof(Rgba), kWritingBytesPerPixel);
}

size_t PictureOutput::mostBytes() const { return pictureBytes() + kEncoderLibraryBytes; }

size_t PictureOutput::requireMemory(size_t surface_bytes) const {
  const size_t picture_bytes = pictureBytes();
  requireMemoryForPicture(memory_, surface_bytes + picture_bytes,
                          Message(path_, ": not written: a picture of ", view_.width, "x",
                                  view_.height, ", with the whole surface,"),
                          surface_bytes > picture_bytes
                              ? Message("look at the mesh, or at a {slice}")
                              : Message("`render` a smaller picture"));
  return surface_bytes + picture_bytes;
}

std::optional<Image> PictureOutput::ofVolume(const BlockSource& blocks, uint64_t block_count,
                                             const VolumeHeader& header,
                                             const ModelOptions& surface, BackendKind backend) {
  const size_t bytes = requireMemory(raySceneBytes(block_count));
  if (backend == BackendKind::kAuto && memory_.freeBytes(bytes) < kGpuDriverBytes)
    backend = BackendKind::kCpu;
  const std::optional<Bounds> crop = boundsOf(surface.bounds);
  const BlockSource shown = crop ? croppedTo(*crop, header.settings.voxel_size_m, blocks) : blocks;
  const MeshRule rule = surfaceRule(header, surface.min_weight, crumbsOf(surface));
  const std::vector<Double3> crumbs_m = findCrumbVertices(shown, rule, memory_.freeBytes());
  const RayScene scene = makeRayScene(*shown(), rule, crumbs_m);
  if (scene.blocks.empty()) return std::nullopt;
  report_.endStage("load");
  const std::vector<Double3> scene_m = spreadOver(scene);
  const ViewDirections directions = uprightDirections(scene, SensorHabits(header.ledger, scene_m));
  view_.world_from_camera = choosePose(options_, scene_m, directions, view_);
  const PictureMode mode =
      options_.mode.value_or(header.hasColor() ? PictureMode::kShaded : PictureMode::kHeight);
  RayCamera camera = makeRayCamera(scene, subdivided(view_, samples_), shadingOf(mode));
  if (cutsAway()) camera.cutaway = kCutawayVoxels;
  camera.is_adaptive = samples_ > 1 && !options_.samples;
  const std::unique_ptr<RayCaster> caster = makeRayCaster(backend, scene);
  return finish(mode, directions.up, caster->kind(), [&] { return caster->cast(camera); });
}

Image PictureOutput::ofMesh(const StyledMesh& model) {
  requireMemory(0);
  view_.world_from_camera =
      choosePose(options_, pointsToShow(model.mesh, model.style), model.style.directions, view_);
  // A texture holds the scene's own light.
  const PictureMode colored = model.style.texture ? PictureMode::kColor : PictureMode::kShaded;
  const PictureMode mode =
      options_.mode.value_or(model.style.colored ? colored : PictureMode::kHeight);
  Array<RayPixel> pixels;
  return finish(mode, model.style.directions.up, BackendKind::kCpu, [&] {
    pixels = drawMesh(model, subdivided(view_, samples_), shadingOf(mode),
                      cutsAway() ? kCutawayVoxels * model.style.voxel_size_m : 0);
    return std::span<const RayPixel>(pixels);
  });
}

Image PictureOutput::finish(PictureMode mode, Double3 up, BackendKind backend,
                            const std::function<std::span<const RayPixel>()>& cast) {
  const double units_per_m = options_.depth_scale;
  std::span<const RayPixel> rays;
  std::vector<double> seconds(options_.repeat);
  for (double& cast_s : seconds) {
    const Stopwatch watch;
    rays = cast();
    cast_s = watch.seconds();
  }
  std::ranges::sort(seconds);
  const double median_s = seconds[(seconds.size() - 1) / 2];
  const auto hits = std::ranges::count_if(rays, [](RayPixel ray) { return isColor(ray.color); });
  if (hits == 0) observer_.warn("no surface faces the camera. Check the pose, or give none.");
  reportView(view_, report_);
  report_.line("rays", concat(groupedText(rays.size()), " in ", fixedText(1000 * median_s, 3),
                              " ms on ", nameOf(backend)));
  report_.set("backend", nameOf(backend));
  report_.set("rays", rays.size());
  report_.set("hits", hits);
  report_.set("ray_cast_seconds", median_s);

  if (mode == PictureMode::kHeight)
    return heightPicture(rays, view_, samples_, options_.up ? directionOf(*options_.up) : up);
  if (mode != PictureMode::kDepth) {
    return colorPicture(rays, view_.width, view_.height, samples_,
                        isData(mode) ? makeRgba(0, 0, 0) : makeRgba(255, 255, 255));
  }
  size_t too_far = 0;
  Image depth = depthPicture(rays, view_.width, view_.height, units_per_m, too_far);
  if (too_far > 0) {
    observer_.warn(Message(countText(too_far, "pixel"), " beyond ", UINT16_MAX / units_per_m,
                           " m did not fit in 16 bits and became 0. Lower {depth-scale}."));
  }
  return depth;
}

void expectPreview(Map& map, const ModelOptions& options) {
  map.laterSteps().bytes += kPreviewBytes + kEncoderLibraryBytes +
                            (firstEditOf(options) ? 0 : raySceneBytes(map.summary().blocks));
}

void writePreview(const Path& path, Map& map, const ModelOptions& options,
                  const std::optional<MadeModel>& model, std::vector<Double3> sensor_path_m,
                  Call& call) {
  call.begin("drawing");
  Report& report = call.report;
  Report details;
  const ViewOptions defaults;
  PictureOutput output(path, defaults, {}, map.memory(), details, call.observer);
  map.laterSteps() = {};
  const size_t bytes = kPreviewBytes + (model ? 0 : raySceneBytes(map.summary().blocks));
  map.makeRoomFor(kEncoderLibraryBytes + bytes);
  requireRoomForEncoder(map.memory(), bytes, concat(path, ": not written: the picture"));
  std::optional<Image> picture;
  const auto draw = [&] {
    picture = model ? output.ofMesh(*model)
                    : output.ofVolume([&] { return map.blocks(); }, map.summary().blocks,
                                      map.header(), options, map.backendKind());
  };
  // Loading the encoder's libraries takes one thread as long as the others take to draw.
  runTogether(draw, [] { (void)imageCodecs(); });
  if (!picture)
    return call.warn(concat(path, ": not written, since the volume has no surface to show."));
  for (Double3& point_m : sensor_path_m)
    point_m = model ? model->mesh_from_world * point_m : point_m;
  drawPath(sensor_path_m, output.view(), *picture);
  writeImage(path, *picture);
  report.line("preview", toText(path));
  report.setPath("preview", path);
  report.endStage("preview");
}

}  // namespace tsdf
