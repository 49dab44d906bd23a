#include <algorithm>

#include "cli/fuse.h"
#include "demo/room.h"
#include "io/file.h"
#include "pipeline/fusion_options.h"

namespace tsdf {
namespace fs = std::filesystem;
namespace {

/// Only a folder that an earlier demo made is replaced.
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
  }
  fs::create_directories(folder);
  writeFile(marker, kMarkerText);
}

ExitStatus run(const Arguments& arguments, Console& console) {
  const Path folder = arguments.paths.empty() ? "demo" : arguments.paths[0];
  const auto views =
      static_cast<size_t>(arguments.options.integer("views", 1, 100000).value_or(80));
  const auto width = static_cast<int>(arguments.options.integer("width", 16, 4096).value_or(480));
  const Path dataset = folder / "room";
  makeEmptyFolder(dataset);
  console.note(concat("Rendering ", countText(views, "frame"), " of a room into ", dataset));
  writeRoomDataset(dataset, views, width);

  Arguments fusion{{dataset}, arguments.options};
  fusion.options.add("output", toText(folder / "room.ply"), "the demo's mesh");
  fusion.options.add("volume", toText(folder / "room.tsdf"), "the demo's volume");
  Report report;
  const ExitStatus status = fuseToFiles(fusion, report, console);
  report.line("next", concat("open ", folder / "room.ply", " in MeshLab, Blender or CloudCompare"));
  console.print(report);
  return status;
}

}  // namespace

Command demoCommand() {
  return {"demo",
          "[DIR] [options]",
          "Simulate a scan into DIR (default: demo), and fuse it.",
          "  tsdf_fuse demo\n"
          "  tsdf_fuse demo /tmp/try --voxel 0.02\n",
          0,
          1,
          {{"Simulation",
            {{"views", "N", "frames to simulate (default: 80)"},
             {"width", "PIXELS", "of the depth images (default: 480)"}}},
           fusionOptionGroups().front(),
           machineOptions()},
          run};
}

}  // namespace tsdf
