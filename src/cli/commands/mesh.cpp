#include "cli/commands/shared_steps.h"
#include "cli/mesh_output.h"
#include "cli/picture_output.h"
#include "formats/image/image_file.h"
#include "options/presets.h"
#include "posing/dataset_photos.h"

namespace tsdf {

void meshToFiles(const Arguments& arguments, Report& report, Console& console) {
  const OptionValues& options = arguments.options;
  MeshOutput output(options.has("output") ? options.paths("output") : std::vector<Path>{"mesh.ply"},
                    options);
  const Path preview = options.path("preview").value_or(Path());
  std::vector<Output> outputs = output.outputs();
  if (!preview.empty()) outputs.push_back(pictureOutput(preview));
  const OutputCheck check(outputs, arguments.inputs());

  Map map = arguments.openMap();
  FusionPlan photos;
  if (const std::optional<Path> dataset = options.path("photos")) {
    photos = planPhotos(*dataset, options, map.header(), arguments.memory, console.observer());
    protectInputs(photos, check);
  } else {
    output.doWithoutPhotos(Message("a volume holds none. Name their dataset with {photos}"),
                           console);
  }
  StreamedMesh mesh = meshOf(map, output.modelOptions());
  report.endStage("mesh");

  reportSettings(map.header(), report);
  reportContent(map.summary(), report);
  if (!preview.empty()) expectPreview(map, output.modelOptions());
  FirstFailure failure;
  std::optional<MadeModel> model;
  failure.attempt([&] { model = output.write(mesh, map, photos, report, console); });
  report.endStage("write");
  if (!preview.empty()) {
    failure.attempt(
        [&] { writePreview(preview, map, output.modelOptions(), model, {}, report, console); });
  }
  failure.rethrow();
  report.addTimes();
}

Command meshCommand() {
  return {
      "mesh",
      "VOLUME [-o MESH]... [options]",
      "Make a mesh from a stored volume.",
      "  tsdf_fuse mesh kitchen.tsdf -o kitchen.ply\n"
      "  tsdf_fuse mesh kitchen.tsdf --min-component 100 --decimate 0.2 -o kitchen.glb\n"
      "  tsdf_fuse mesh kitchen.tsdf --texture --photos kitchen --triangles 100000 -o "
      "kitchen.html\n",
      1,
      1,
      {{"Output",
        {{"output", "FILE",
          "the mesh: .ply, .obj, .stl, .glb, .html or .vtp; may be repeated (default: mesh.ply)",
          'o', true},
         {"preview", "FILE", "a picture of it: .png or .jpg"},
         kPhotosOption,
         kPresetOption}},
       meshOptions(),
       placementOptions(),
       photoOptions()},
      [](const Arguments& arguments, Console& console) {
        Report report;
        meshToFiles(arguments, report, console);
        console.print(report);
        return kDone;
      },
      {"output", "preview", "preset", "min-weight", "bounds", "min-component", "largest-piece",
       "watertight", "fill-holes", "smooth", "triangles", "texture", "photos", "up", "center",
       "scale"}};
}

}  // namespace tsdf
