#include <algorithm>

#include "base/file.h"
#include "cli/commands/shared_steps.h"
#include "demo/room.h"
#include "demo/street.h"
#include "formats/mesh/mesh_writer.h"
#include "options/analysis_options.h"
#include "options/fusion_options.h"
#include "options/model_options.h"
#include "options/presets.h"
#include "texture/texturing.h"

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

struct DemoScene {
  std::string_view name;
  int64_t views;
  int64_t width;
  const char* voxel;
  /// The distance that counts as near, for the F-score.
  double threshold_m;
  Scene (*scene)();
  void (*write)(const Path& folder, size_t views, int width);
};

constexpr DemoScene kScenes[] = {{"room", 160, 480, "0.01", 0.02, furnishedRoom, writeRoomDataset},
                                 {"street", 30, 1024, "0.1", 0.1, street, writeStreetDataset}};

/// Makes a textured model of the room's volume, and its picture. `stem` is the dataset's path.
void writeRoomModel(const std::string& stem, const Arguments& arguments, Report& report,
                    Console& console) {
  Arguments model{{pathOf(stem + ".tsdf")}, arguments.options, arguments.memory};
  for (const auto& [name, text] : {std::pair("preset", std::string("model")),
                                   {"photos", stem},
                                   {"output", stem + ".html"},
                                   {"output", stem + ".glb"},
                                   {"preview", stem + ".png"}})
    model.options.add(name, text, "the demo's model");
  applyConfigAndPreset(model.options, std::array{meshOptions(), placementOptions()});
  Report details;
  meshToFiles(model, details, console);
  report.line("model", concat(stem, ".html and .glb, with a texture"));
  report.line("preview", stem + ".png");
  report.set("model", stem + ".glb");
  report.set("preview", stem + ".png");
}

ExitStatus runDemo(const Arguments& arguments, Console& console) {
  const Path folder = arguments.paths.empty() ? "demo" : arguments.paths[0];
  const std::string name = arguments.options.text("scene").value_or("room");
  const DemoScene* demo = std::ranges::find(kScenes, name, &DemoScene::name);
  if (demo == std::end(kScenes)) arguments.options.refuse("scene", "room or street");
  const auto views =
      static_cast<size_t>(arguments.options.integer("views", 1, 100000).value_or(demo->views));
  const auto width =
      static_cast<int>(arguments.options.integer("width", 16, 4096).value_or(demo->width));
  const Path dataset = folder / name;
  // The texture of the room's model is the largest step, and more than the street ever takes.
  const MemoryBudget memory = arguments.memory.followedBy(mostBytesToTexture(0, 0, 0));
  memory.require(kSimulationBytes, "simulating a scene");
  makeEmptyFolder(dataset);
  console.note(concat("Simulating ", countText(views, "frame"), " of a ", name, " in ", dataset));
  demo->write(dataset, views, width);
  const Mesh truth = demo->scene().surface();
  console.warn(writeMesh(folder / (name + "-truth.ply"), truth, {true, 1}));

  Arguments fusion{{dataset}, arguments.options, memory};
  if (!fusion.options.has("voxel"))
    fusion.options.add("voxel", demo->voxel, "the demo's voxel size");
  fusion.options.add("min-component", "100", "the demo's least piece");
  fusion.options.add("output", toText(folder / (name + ".ply")), "the demo's mesh");
  fusion.options.add("volume", toText(folder / (name + ".tsdf")), "the demo's volume");
  const bool has_photos = demo->scene == furnishedRoom;
  if (!has_photos)
    fusion.options.add("preview", toText(folder / (name + ".png")), "the demo's picture");
  Report report;
  const ExitStatus status =
      fuseToFiles(fusion, report, console, [&](const Mesh& mesh, const FusionPlan& plan) {
        const EvaluationOptions options{{demo->threshold_m}, 50000};
        Mesh scored = mesh;
        reportEvaluation(evaluateMesh(scored, truth, options, cullingBy(plan, false)), options,
                         report);
      });
  if (has_photos && status == kDone) writeRoomModel(toText(dataset), arguments, report, console);
  report.line("next", concat("open ", dataset,
                             has_photos ? ".html in a browser"
                                        : ".ply in MeshLab, Blender or CloudCompare"));
  console.print(report);
  return status;
}

}  // namespace

Command demoCommand() {
  return {"demo",
          "[DIR] [options]",
          "Simulate a scan into DIR (default: demo), and fuse it.",
          "  tsdf_fuse demo\n"
          "  tsdf_fuse demo /tmp/try --scene street\n",
          0,
          1,
          {{"Simulation",
            {{"scene", "room|street",
              "a depth camera in a room, or a LiDAR in a street (default: room)"},
             {"views", "N", "frames to simulate (default: 160 or 30)"},
             {"width", "N", "columns of an image or a sweep (default: 480 or 1024)"}}},
           fusionOptionGroups().front(),
           machineOptions()},
          runDemo};
}

}  // namespace tsdf
