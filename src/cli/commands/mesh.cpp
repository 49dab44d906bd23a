#include "cli/mesh_output.h"

namespace tsdf {
namespace {

ExitStatus runMesh(const Arguments& arguments, Console& console) {
  Report report;
  const Path mesh_path = arguments.options.path("output").value_or("mesh.ply");
  const MeshOutput output(mesh_path, arguments.options);
  requireDistinct({mesh_path}, arguments.paths);
  Map map = arguments.openMap();
  StreamedMesh mesh = output.make(map);
  report.endStage("mesh");

  reportSettings(map.header(), report);
  reportContent(map.summary(), report);
  output.write(mesh, map, report, console);
  report.endStage("write");
  report.addTimes();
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
      runMesh};
}

}  // namespace tsdf
