#include "cli/mesh_output.h"

#include "formats/geometry/mesh_writer.h"
#include "mesh/decimation.h"
#include "mesh/mesh_components.h"
#include "mesh/mesh_edits.h"
#include "mesh/placement.h"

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
  if (header.settings.region) {
    return "no surface passes between observed voxels. A surface on a face of --region is left "
           "out, so widen the box by a few voxels.";
  }
  return concat(
      "no surface passes between observed voxels. ",
      min_weight > 0 ? "Lower --min-weight, or try" : "Try", " a voxel size other than ",
      header.settings.voxel_size_m,
      " m: it must be smaller than the scene and larger than the gaps in the data.",
      header.carved ? " Carving may also have removed all that was in range." : "",
      header.hasScans()
          ? " A flat cloud seen edge-on has no front: see --sensor-position and --view-direction."
          : "");
}

struct Pieces {
  size_t all = 0;
  size_t specks = 0;
};

void reportPieces(const Pieces& pieces, const std::vector<Message>& cures, Report& report) {
  report.set("components", pieces.all);
  if (pieces.specks < kManySpecks) return;
  std::string text = concat(groupedText(pieces.specks), " loose pieces");
  for (size_t i = 0; i < cures.size(); ++i)
    text += concat(i == 0 ? "; to drop them, " : ", or ", cures[i].text(asFlag));
  report.line("specks", text);
}

}  // namespace

// A least weight is no such cure, since it also removes true surfaces that were seen little.
std::vector<Message> curesForSpecks(const VolumeHeader& header, const OptionValues& options) {
  std::vector<Message> cures;
  if (!options.has("min-component"))
    cures.emplace_back("pass ", Setting{"min-component", toText(kSpeckTriangles)});
  // A LiDAR sees most surfaces only once.
  if (!header.hasScans() && !header.carved && !options.has("resume") && !options.has("shard"))
    cures.emplace_back("fuse with {carve}");
  return cures;
}

OptionGroup meshOptions() {
  return {"Mesh",
          {{"min-weight", "N",
            "leave out voxels with fewer full observations (default: any weight counts)"},
           {"min-component", "TRIANGLES", "drop loose pieces with fewer (default: keep all)"},
           {"largest-piece", "", "keep only the piece with the most triangles"},
           {"bounds", kBoxValue, "keep only what lies in this box, in metres"},
           {"smooth", "N", "rounds of smoothing that does not shrink, such as 5 (default: 0)"},
           {"decimate", "SHARE", "simplify to this share of the triangles, above 0 and up to 1"},
           {"triangles", "N", "simplify to at most this many triangles"},
           {"max-error", "M", "simplify as far as no vertex ends up this far from the surface"},
           {"up", "y|z", "turn the model so that this axis is up (default: the poses' frame)"},
           {"center", "", "move its middle to the origin; with --up, it then stands on 0"},
           {"scale", "N", "multiply its coordinates, such as by 1000 for millimetres"}}};
}

std::optional<Bounds> readBounds(const OptionValues& options) {
  const std::optional<Region> box = options.box("bounds");
  if (!box) return std::nullopt;
  const auto& [low, high] = *box;
  return Bounds{{low[0], low[1], low[2]}, {high[0], high[1], high[2]}};
}

MeshOutput::MeshOutput(Path path, const OptionValues& options)
    : path_(std::move(path)),
      options_(options),
      min_weight_(options.number("min-weight", Sign::kNotNegative).value_or(0)),
      crop_(readBounds(options)),
      min_component_(options.integer("min-component", 0, UINT32_MAX)),
      largest_piece_(options.flag("largest-piece")),
      smoothing_rounds_(static_cast<int>(options.integer("smooth", 0, 1000).value_or(0))),
      kept_share_(options.number("decimate", Sign::kPositive)),
      most_triangles_(options.integer("triangles", 1, UINT32_MAX)),
      max_error_m_(options.number("max-error", Sign::kPositive)),
      up_(options.choice<UpAxis>("up")),
      centers_(options.flag("center")),
      scale_(options.number("scale", Sign::kPositive).value_or(1)) {
  if (scale_ < 1e-9 || scale_ > 1e9) options.refuse("scale", "a factor from 1e-9 to 1e9");
  if (kept_share_ > 1.0) options.refuse("decimate", "a share up to 1. To keep a tenth, write 0.1");
  requireMeshPath(path_);
}

std::string MeshOutput::whatCannotStream() const {
  if (kept_share_) return "--decimate";
  if (most_triangles_) return "--triangles";
  if (max_error_m_) return "--max-error";
  if (smoothing_rounds_ > 0) return "--smooth";
  if (largest_piece_) return "--largest-piece";
  if (up_) return "--up";
  if (centers_) return "--center";
  if (scale_ != 1) return "--scale";
  if (min_component_) return "--min-component";
  return takesParts(path_) ? "" : concat("writing ", extensionOf(path_));
}

void MeshOutput::decimate(Mesh& mesh, Report& report, Console& console) const {
  const size_t before = mesh.triangles.size();
  size_t wanted = most_triangles_.value_or(kept_share_ ? INT64_MAX : 0);
  if (kept_share_)
    wanted = std::min(wanted, static_cast<size_t>(*kept_share_ * static_cast<double>(before)));
  const double error_m = decimateMesh(mesh, {wanted, max_error_m_});
  report.line("decimated",
              concat("from ", countText(before, "triangle"),
                     max_error_m_ ? ", with an error of at most " : ", with an estimated error of ",
                     error_m, " m"));
  report.set("decimation_error", error_m);
  if (max_error_m_ || mesh.triangles.size() <= wanted) return;
  console.warn(
      concat(path_, ": ", countText(mesh.triangles.size(), "triangle"), " are left, not ",
             groupedText(wanted),
             ", since every piece and hole is kept. --min-component drops the small pieces"));
}

void MeshOutput::place(Mesh& mesh, const Ledger& ledger, Report& report) const {
  if (!up_ && !centers_ && scale_ == 1) return;
  const Double3 up = unitVector<double>(up_ == UpAxis::kY ? 1 : 2);
  Pose motion;
  if (up_) motion.rotation = rotationBetween(findUp(mesh, heldUp(ledger)), up);
  if (centers_) {
    Bounds bounds;
    for (const Vertex& vertex : mesh.vertices) bounds.take(motion.rotation * vertex.position_m);
    motion.translation_m = up * (up_ ? dot(bounds.size(), up) / 2 : 0) - bounds.centre();
  }
  moveMesh(mesh, motion, scale_);
  const Mat3<double> rows = motion.rotation * scale_;
  const Double3 shift = motion.translation_m * scale_;
  report.set("mesh_from_world", Json::array({{rows.x.x, rows.x.y, rows.x.z, shift.x},
                                             {rows.y.x, rows.y.y, rows.y.z, shift.y},
                                             {rows.z.x, rows.z.y, rows.z.z, shift.z},
                                             {0, 0, 0, 1}}));
  const Bounds placed = boundsOf(mesh);
  report.line("placed", concat("from ", pointText(placed.min_m), " to ", pointText(placed.max_m)));
}

Mesh MeshOutput::joinedAndEdited(StreamedMesh& parts, const MemoryBudget& memory, Report& report,
                                 Console& console) const {
  // These are what each edit takes on top of the mesh's own memory.
  const bool decimates = kept_share_ || most_triangles_ || max_error_m_;
  const size_t edit_bytes =
      std::max({parts.bytes() / 4, smoothing_rounds_ > 0 ? 2 * parts.bytes() : 0,
                decimates ? (max_error_m_ ? 6 : 5) * parts.bytes() : 0});
  Mesh mesh = parts.joined(memory, std::max(edit_bytes, bytesToWrite(path_, parts)),
                           concat(path_, ": not written: ", whatCannotStream()),
                           crop_ ? Message("write plain .ply, or a smaller box")
                                 : Message("write plain .ply, or a part with {bounds}"));
  if (min_component_) dropSmallComponents(mesh, static_cast<uint32_t>(*min_component_));
  if (mesh.triangles.empty())
    throw InputError(
        concat(path_, ": not written, since --min-component removed everything. Lower it."));
  if (largest_piece_) keepLargestComponent(mesh);
  smoothMesh(mesh, smoothing_rounds_);
  if (decimates) decimate(mesh, report, console);
  return mesh;
}

void MeshOutput::write(StreamedMesh& mesh, Map& map, Report& report, Console& console) const {
  const VolumeHeader& header = map.header();
  const VolumeSummary& summary = map.summary();
  if (mesh.triangles() == 0 && crop_ && summary.voxels > 0) {
    throw InputError(concat(
        path_, ": not written, since there is no surface within --bounds. The volume reaches from ",
        pointText(summary.bounds.min_m), " to ", pointText(summary.bounds.max_m), "."));
  }
  if (mesh.triangles() == 0) {
    throw InputError(concat(path_, ": not written, since the mesh is empty: ",
                            explainEmptyMesh(summary, min_weight_, header)));
  }
  if (!whatCannotStream().empty()) {
    Mesh whole = joinedAndEdited(mesh, map.memory(), report, console);
    place(whole, header.ledger, report);
    mesh = StreamedMesh(std::move(whole));
  }

  Pieces pieces;
  ComponentFinder finder([&](uint64_t triangles) {
    ++pieces.all;
    pieces.specks += triangles < kSpeckTriangles ? 1 : 0;
  });
  console.warn(writeMesh(path_, mesh,
                         {summary.colored_blocks > 0, header.settings.voxel_size_m * scale_},
                         [&](const Mesh& part) { finder.add(part); }));
  report.line("mesh", concat(path_, ": ", countText(mesh.triangles(), "triangle"), ", ",
                             groupedText(mesh.vertices()), " vertices"));
  report.setPath("mesh", path_);
  report.set("triangles", mesh.triangles());
  report.set("vertices", mesh.vertices());
  reportPieces(pieces, curesForSpecks(header, options_), report);
}

}  // namespace tsdf
