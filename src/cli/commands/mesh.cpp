#include "cli/mesh_output.h"

namespace tsdf {
namespace {

ExitStatus run(const Arguments& arguments, Console& console) {
  StageTimes times;
  const Path mesh_path = arguments.options.path("output").value_or("mesh.ply");
  const MeshOutput output(mesh_path, arguments.options);
  requireDistinct({mesh_path}, arguments.paths);
  Map map = arguments.openMap();
  StreamedMesh mesh = output.make(map);
  times.end("mesh");

  Report report;
  reportSettings(map.header(), report);
  reportContent(map.summary(), report);
  output.write(mesh, map, report, console);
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
