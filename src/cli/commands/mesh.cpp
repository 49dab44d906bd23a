#include "cli/mesh_output.h"

#include "store/volume_file.h"

namespace tsdf {
namespace {

ExitStatus run(const Arguments& arguments, Console& console) {
  StageTimes times;
  const Path mesh_path = arguments.options.path("output").value_or("mesh.ply");
  const MeshOutput output(mesh_path, arguments.options, arguments.memory);
  requireDistinct({mesh_path}, arguments.paths);
  const VolumeFile file(arguments.paths[0]);
  const VolumeSettings& settings = file.header().settings;

  SummarizedSource source([&] { return file.blocks(); }, settings);
  StreamedMesh mesh = output.make([&] { return source.blocks(); }, settings);
  times.end("mesh");

  Report report;
  reportSettings(file.header(), report);
  reportContent(source.summary(), report);
  output.write(mesh, file.header(), source.summary(), report, console);
  times.end("write");
  times.report(report);
  console.print(report);
  return kDone;
}

}  // namespace

Command meshCommand() {
  return {
      "mesh",
      "VOLUME [-o MESH] [options]",
      "Make a mesh from a stored volume.",
      "  tsdf_fuse mesh kitchen.tsdf -o kitchen.ply\n"
      "  tsdf_fuse mesh kitchen.tsdf --min-component 100 --decimate 0.2 -o kitchen.glb\n",
      1,
      1,
      {{"Output",
        {{"output", "FILE", "the mesh: .ply, .obj, .stl, .glb or .vtp (default: mesh.ply)", 'o'}}},
       meshOptions()},
      run};
}

}  // namespace tsdf
