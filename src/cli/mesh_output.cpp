#include "cli/mesh_output.h"

#include "base/parallel.h"
#include "core/mesh_edits.h"
#include "io/mesh_writer.h"

namespace tsdf {
namespace {

constexpr uint32_t kSpeckTriangles = 100;
constexpr size_t kManySpecks = 1000;

std::string explainEmptyMesh(const VolumeSummary& summary, double min_weight,
                             const VolumeHeader& header) {
  const double greatest = summary.max_weight / double{kFullWeight};
  if (summary.voxels == 0) return "the volume is empty. Fuse some frames into it.";
  if (min_weight > greatest) {
    return concat("--min-weight ", min_weight, " removed everything: the greatest weight is ",
                  greatest, ". Lower it, or fuse more frames.");
  }
  return concat(
      "no surface passes between observed voxels. ",
      min_weight > 0 ? "Lower --min-weight, or try" : "Try", " a voxel size other than ",
      header.settings.voxel_size_m,
      " m: it must be smaller than the scene and larger than the gaps in the data.",
      header.hasScans()
          ? " A flat cloud seen edge-on has no front: see --sensor-position and --view-direction."
          : "");
}

void reportPieces(const std::vector<uint32_t>& sizes, const VolumeHeader& header, Report& report) {
  const size_t specks =
      std::ranges::count_if(sizes, [](uint32_t n) { return n < kSpeckTriangles; });
  report.set("components", sizes.size());
  if (specks < kManySpecks) return;
  report.line("specks",
              concat(groupedText(specks), " loose pieces; drop them with --min-component ",
                     kSpeckTriangles,  // A LiDAR sees most surfaces only once.
                     header.hasScans() ? "" : " or --min-weight 3, or fuse with --carve"));
}

}  // namespace

OptionGroup meshOptions() {
  return {"Mesh",
          {{"min-weight", "N",
            "leave out voxels with fewer full observations (default: any weight counts)"},
           {"min-component", "TRIANGLES", "drop loose pieces with fewer (default: keep all)"},
           {"bounds", kBoundsValue, "keep only what lies in this box, in metres"},
           {"decimate", "SHARE", "simplify to this share of the triangles, above 0 and up to 1"}}};
}

std::optional<Bounds> readBounds(const OptionValues& options) {
  const std::vector<double> n = options.numbers("bounds", 6);
  if (n.empty()) return std::nullopt;
  if (n[0] >= n[3] || n[1] >= n[4] || n[2] >= n[5]) {
    options.refuse("bounds", "a box. Give the least x, y and z, then the greatest");
  }
  return Bounds{{n[0], n[1], n[2]}, {n[3], n[4], n[5]}};
}

MeshOutput::MeshOutput(Path path, const OptionValues& options)
    : path_(std::move(path)),
      min_weight_(options.number("min-weight", OptionValues::Sign::kNotNegative).value_or(0)),
      crop_(readBounds(options)),
      min_component_(options.integer("min-component", 0, UINT32_MAX)),
      kept_share_(options.number("decimate", OptionValues::Sign::kPositive)) {
  if (kept_share_ > 1.0) options.refuse("decimate", "a share up to 1. To keep a tenth, write 0.1");
  requireMeshPath(path_);
}

Mesh MeshOutput::edited(Mesh mesh, Report& report) const {
  const auto require_some = [&](const char* option, const std::string& cure) {
    if (!mesh.triangles.empty()) return;
    throw InputError(
        concat(path_, ": not written, since --", option, " removed everything. ", cure));
  };
  if (crop_) {
    const Bounds whole = boundsOf(mesh);
    cropMesh(mesh, *crop_);
    require_some("bounds", concat("The mesh reaches from ", pointText(whole.min_m), " to ",
                                  pointText(whole.max_m), "."));
  }
  if (min_component_) {
    dropSmallComponents(mesh, static_cast<uint32_t>(*min_component_));
    require_some("min-component", "Lower it.");
  }
  if (kept_share_) {
    const size_t before = mesh.triangles.size();
    const double error_m = decimateMesh(mesh, *kept_share_);
    require_some("decimate", "Raise it.");
    report.line("decimated", concat("from ", countText(before, "triangle"),
                                    ", with an estimated error of ", error_m, " m"));
    report.set("decimation_error", error_m);
  }
  return mesh;
}

void MeshOutput::write(const Mesh& mesh, const VolumeHeader& header, const VolumeSummary& summary,
                       Report& report, Console& console) const {
  const double voxel_size_m = header.settings.voxel_size_m;
  if (mesh.triangles.empty()) {
    throw InputError(concat(path_, ": not written, since the mesh is empty: ",
                            explainEmptyMesh(summary, min_weight_, header)));
  }
  const bool edits = crop_ || min_component_ || kept_share_;
  const Mesh copy = edits ? edited(mesh, report) : Mesh();
  const Mesh& result = edits ? copy : mesh;
  std::string warning;
  std::vector<uint32_t> sizes;
  runTogether(
      [&] { warning = writeMesh(path_, result, {summary.colored_blocks > 0, voxel_size_m}); },
      [&] { sizes = componentSizes(result); });
  console.warn(warning);
  report.line("mesh", concat(path_, ": ", countText(result.triangles.size(), "triangle"), ", ",
                             groupedText(result.vertices.size()), " vertices"));
  report.set("mesh", path_);
  report.set("triangles", result.triangles.size());
  report.set("vertices", result.vertices.size());
  reportPieces(sizes, header, report);
}

}  // namespace tsdf
