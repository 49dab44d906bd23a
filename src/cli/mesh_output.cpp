#include "cli/mesh_output.h"

#include "io/mesh_writer.h"

namespace tsdf {
namespace {

std::string explainEmptyMesh(const VolumeSummary& summary, double min_weight, double voxel_size_m) {
  const double greatest = summary.max_weight / double{kFullWeight};
  if (summary.voxels == 0) return "the volume is empty. Fuse some frames into it.";
  if (min_weight > greatest) {
    return concat("--min-weight ", min_weight, " removed everything: the greatest weight is ",
                  greatest, ". Lower it, or fuse more frames.");
  }
  return concat("no surface passes between observed voxels. ",
                min_weight > 0 ? "Lower --min-weight, or try" : "Try", " a voxel size other than ",
                voxel_size_m,
                " m: it must be smaller than the scene and larger than the gaps in the data.");
}

}  // namespace

OptionGroup meshOptions() {
  return {"Mesh",
          {{"min-weight", "N",
            "leave out voxels with fewer full observations (default: any weight counts)"}}};
}

MeshOutput::MeshOutput(Path path, const OptionValues& options)
    : path_(std::move(path)),
      min_weight_(options.number("min-weight", OptionValues::Sign::kNotNegative).value_or(0)) {
  requireMeshPath(path_);
}

void MeshOutput::write(const Mesh& mesh, const VolumeHeader& header, const VolumeSummary& summary,
                       Report& report, Console& console) const {
  const double voxel_size_m = header.settings.voxel_size_m;
  if (mesh.triangles.empty()) {
    throw InputError(concat(path_, ": not written, since the mesh is empty: ",
                            explainEmptyMesh(summary, min_weight_, voxel_size_m)));
  }
  console.warn(writeMesh(path_, mesh, {summary.colored_blocks > 0, voxel_size_m}));
  report.line("mesh", concat(path_, ": ", countText(mesh.triangles.size(), "triangle"), ", ",
                             groupedText(mesh.vertices.size()), " vertices"));
  report.set("mesh", path_);
  report.set("triangles", mesh.triangles.size());
  report.set("vertices", mesh.vertices.size());
}

}  // namespace tsdf
