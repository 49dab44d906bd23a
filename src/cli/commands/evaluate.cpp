#include "cli/commands/shared_steps.h"

#include "analysis/evaluation.h"
#include "analysis/visibility.h"
#include "base/file.h"
#include "cli/mesh_output.h"
#include "cli/output_checks.h"
#include "editing/mesh_edits.h"
#include "formats/mesh/mesh_reader.h"
#include "formats/mesh/mesh_writer.h"

namespace tsdf {
namespace {

std::string millimetres(double length_m) { return fixedText(1000 * length_m, 2) + " mm"; }

std::string percent(double share) { return fixedText(100 * share, 2) + "%"; }

void reportDistances(const std::string& name, const Distances& distances, Report& report) {
  report.line(name,
              concat("mean ", millimetres(distances.mean_m), ", median ",
                     millimetres(distances.median_m), ", 95% ", millimetres(distances.p95_m)));
  report.set(name, {{"mean", distances.mean_m},
                    {"median", distances.median_m},
                    {"p95", distances.p95_m},
                    {"samples", distances.samples}});
}

void writeErrorMesh(const Path& path, Mesh mesh, const Mesh& reference, double threshold_m,
                    Report& report, Console& console) {
  colorByDistance(mesh, SurfaceIndex(reference), 2 * threshold_m);
  computeNormals(mesh);
  console.warn(writeMesh(path, mesh, {true, threshold_m}));
  report.line("errors", concat(path, ": blue is on the reference, yellow ", threshold_m,
                               " m from it, red twice that or more"));
  report.setPath("error_mesh", path);
}

ExitStatus runEvaluate(const Arguments& arguments, Console& console) {
  Report report;
  const OptionValues& values = arguments.options;
  const std::optional<Path> reference_path = values.path("reference");
  if (!reference_path) throw InputError("evaluate needs the true surface. Add --reference FILE.");
  EvaluationOptions options;
  options.threshold_m = values.number("threshold", Sign::kPositive).value_or(options.threshold_m);
  options.samples = values.integer("samples", 1, 100000000).value_or(options.samples);
  options.seed = values.integer("seed", 0, UINT32_MAX).value_or(options.seed);
  const Path output = values.path("output").value_or(Path());
  if (extensionOf(output) == ".stl") {
    throw InputError(concat(output, ": that format has no colours. Use .ply."));
  }
  if (!output.empty()) (void)MeshFile(output);
  requireDistinct({output}, {arguments.paths[0], *reference_path});

  FusionPlan plan;
  if (values.has("visible-from")) {
    plan = planFusion(readFusionOptions(values.paths("visible-from"), values), console.observer());
    requireNoInputAmong({output}, plan, values);
    console.showWarnings();
    options.visible_from = &plan;
  }
  arguments.memory.require(
      kBytesPerFileByte *
          (InputFile(arguments.paths[0]).size() + InputFile(*reference_path).size()),
      "evaluate holds both surfaces whole, and so", "score a part, made with `mesh --bounds`");
  Mesh mesh = readMeshOrCloud(arguments.paths[0]);
  const Mesh reference = readMeshOrCloud(*reference_path);
  if (mesh.triangles.empty() && !output.empty() && extensionOf(output) != ".ply") {
    throw InputError(concat(output, ": ", arguments.paths[0], " is a cloud. Write it as .ply."));
  }
  report.endStage("read");

  reportEvaluation(mesh, reference, options, report);
  report.endStage("evaluate");
  if (!output.empty()) {
    writeErrorMesh(output, std::move(mesh), reference, options.threshold_m, report, console);
    report.endStage("write");
  }
  report.addTimes();
  console.print(report);
  return kDone;
}

}  // namespace

void reportEvaluation(const Mesh& mesh, const Mesh& reference, const EvaluationOptions& options,
                      Report& report) {
  const std::vector<Double3> on_mesh_m = samplePoints(mesh, options.samples, options.seed);
  std::vector<Double3> on_reference_m = samplePoints(reference, options.samples, options.seed + 1);
  if (on_mesh_m.empty() || on_reference_m.empty()) {
    throw InputError(concat("the triangles of the ", on_mesh_m.empty() ? "mesh" : "reference",
                            " have no area. Check that it is the right file."));
  }
  if (options.visible_from != nullptr) {
    const auto all = static_cast<double>(on_reference_m.size());
    // The margin is half the threshold, so that what is just behind a surface is not a miss.
    on_reference_m = seenPoints(on_reference_m, *options.visible_from, options.threshold_m / 2);
    if (on_reference_m.empty()) {
      throw InputError(
          "no frame saw the reference. Check that it is in the frame of the poses, in metres.");
    }
    const double seen_share = static_cast<double>(on_reference_m.size()) / all;
    report.line("reference", concat("only the ", percent(seen_share), " that the frames saw"));
    report.set("reference_seen", seen_share);
  }
  const Evaluation result{
      measureDistances(on_mesh_m, SurfaceIndex(reference), options.threshold_m),
      measureDistances(on_reference_m, SurfaceIndex(mesh), options.threshold_m)};
  reportDistances("accuracy", result.accuracy, report);
  reportDistances("completeness", result.completeness, report);
  report.line("Chamfer", millimetres(result.chamferM()));
  report.line("F-score", concat(percent(result.fScore()), " at ", options.threshold_m,
                                " m: precision ", percent(result.accuracy.share_within),
                                ", recall ", percent(result.completeness.share_within)));
  report.set("chamfer", result.chamferM());
  report.set("threshold", options.threshold_m);
  report.set("precision", result.accuracy.share_within);
  report.set("recall", result.completeness.share_within);
  report.set("f_score", result.fScore());
}

Command evaluateCommand() {
  return {
      "evaluate",
      "MESH --reference MESH_OR_CLOUD [options]",
      "Score a mesh against the true surface.",
      "  tsdf_fuse evaluate room.ply --reference truth.ply --threshold 0.01\n"
      "  tsdf_fuse evaluate room.ply --reference scan.pcd --visible-from room -o errors.ply\n",
      1,
      1,
      {{"Evaluation",
        {{"reference", "FILE", "the true surface, as a mesh or a cloud"},
         {"threshold", "M", "what counts as near, for the F-score (default: 0.02)"},
         {"visible-from", "DIR", "leave out the reference that this dataset did not see", 0, true},
         {"samples", "N", "points on each surface (default: 200000)"},
         {"seed", "N", "chooses the points (default: 0)"},
         {"output", "FILE", "the mesh, coloured by its error", 'o'}}},
       datasetOptions("Reading the dataset of --visible-from")},
      runEvaluate};
}

}  // namespace tsdf
