#include <algorithm>

#include "base/file.h"
#include "io/mesh/mesh_writer.h"
#include "pipeline/calls/shared_steps.h"
#include "pipeline/demo/room.h"
#include "pipeline/demo/street.h"
#include "pipeline/options/fusion_options.h"
#include "surface/texture/texturing.h"

namespace tsdf {
namespace fs = std::filesystem;
namespace {

/// Only a folder that an earlier demo made is replaced, and only then the results beside it.
void makeEmptyFolder(const Path& folder) {
  const Path marker = folder / "README.txt";
  constexpr std::string_view kMarkerText =
      "Simulated by `tsdf_fuse demo`, which replaces this folder each time.\n";
  if (fs::exists(folder) && !fs::is_empty(folder)) {
    const Bytes found = fs::exists(marker) ? readFile(marker, 1 << 20) : Bytes();
    if (!std::ranges::equal(found, kMarkerText)) {
      throw InputError(
          concat(folder, ": it holds files that the demo did not write. Name another folder."));
    }
    fs::remove_all(folder);
  } else {
    for (const char* ending : {".ply", "-truth.ply", ".tsdf", ".glb", ".html", ".png"}) {
      const Path result = Path(folder).concat(ending);
      if (!fs::exists(result)) continue;
      throw InputError(concat(result, ": the demo would replace this file. Name another folder."));
    }
  }
  fs::create_directories(folder);
  writeFile(marker, kMarkerText);
}

/// Either scene's true surface, and the frames that are being drawn, take less than this.
constexpr size_t kSimulationBytes = 96 * kMegabyte;

struct Simulation {
  int views;
  int width;
  double voxel_size_m;
  /// The distance that counts as near, for the F-score.
  double threshold_m;
  Scene (*scene)();
  void (*write)(const Path& folder, size_t views, int width);
};

/// These are in the order of DemoScene.
constexpr Simulation kSimulations[] = {{160, 480, 0.01, 0.02, furnishedRoom, writeRoomDataset},
                                       {30, 1024, 0.1, 0.1, street, writeStreetDataset}};

/// Makes a textured model of the room's volume, and its picture. `stem` is the dataset's path.
void writeRoomModel(const std::string& stem, const RunOptions& machine, Call& call) {
  MeshOptions options;
  static_cast<RunOptions&>(options) = machine;
  options.config.clear();
  options.preset = Preset::kModel;
  options.photos = {pathOf(stem)};
  options.meshes = {pathOf(stem + ".html"), pathOf(stem + ".glb")};
  options.preview = pathOf(stem + ".png");
  OptionTable table = tableOf(options);
  applyConfigAndPreset(table, options);

  Report report = std::exchange(call.report, {});
  writeMeshes(pathOf(stem + ".tsdf"), options, call);
  report.line("model", concat(stem, ".html and .glb, with a texture"));
  report.line("preview", stem + ".png");
  report.set("model", stem + ".glb");
  report.set("preview", stem + ".png");
  call.report = std::move(report);
}

RunStatus simulateAndFuse(const Path& folder, const DemoOptions& options, Call& call) {
  const Simulation& demo = kSimulations[static_cast<size_t>(options.scene)];
  const std::string name = nameOf(options.scene);
  const size_t views = options.views.value_or(demo.views);
  const Path dataset = folder / name;
  // The texture of the room's model is the largest step, and more than the street ever takes.
  const MemoryBudget for_model =
      std::exchange(call.memory, call.memory.followedBy(mostBytesToTexture(0, 0, 0)));
  call.memory.require(kSimulationBytes, "simulating a scene");
  makeEmptyFolder(dataset);
  call.note(concat("Simulating ", countText(views, "frame"), " of a ", name, " in ", dataset));
  call.begin("simulating");
  demo.write(dataset, views, options.width.value_or(demo.width));
  const Mesh truth = demo.scene().surface();
  call.warn(writeMesh(folder / (name + "-truth.ply"), truth, {true, 1}));

  const bool has_photos = options.scene == DemoScene::kRoom;
  FuseToFilesOptions fusion;
  static_cast<RunOptions&>(fusion) = options;
  static_cast<VolumeOptions&>(fusion) = options;
  if (fusion.voxel_size_m == 0) fusion.voxel_size_m = demo.voxel_size_m;
  fusion.meshes = {folder / (name + ".ply")};
  fusion.volume = folder / (name + ".tsdf");
  if (!has_photos) fusion.preview = folder / (name + ".png");

  call.report = {};
  const RunStatus status =
      writeFusion({dataset}, fusion, call, [&](Mesh mesh, const FusionPlan& plan) {
        const EvaluationOptions scoring{{demo.threshold_m}, 50000};
        reportEvaluation(evaluateMesh(mesh, truth, scoring,
                                      cullingBy(plan, CulledSides::kReference, call.observer)),
                         scoring, call.report);
      });
  call.memory = for_model;
  if (has_photos && status == RunStatus::kDone) writeRoomModel(toText(dataset), options, call);
  call.report.line("next", concat("open ", dataset,
                                  has_photos ? ".html in a browser"
                                             : ".ply in MeshLab, Blender or CloudCompare"));
  return status;
}

}  // namespace

Summary runDemo(const Path& folder, DemoOptions options, const RunObserver& observer) {
  return perform(options, observer,
                 [&](Call& call) { return call.summary(simulateAndFuse(folder, options, call)); });
}

}  // namespace tsdf
