#include "cli/commands/shared_steps.h"

#include <numbers>
#include "base/file.h"
#include "cli/mesh_output.h"
#include "editing/mesh_edits.h"
#include "formats/mesh/mesh_reader.h"
#include "formats/mesh/mesh_writer.h"
#include "options/analysis_options.h"

namespace tsdf {
namespace {

std::string millimetres(double length_m) { return fixedText(1000 * length_m, 2) + " mm"; }

std::string percent(double share) { return fixedText(100 * share, 2) + "%"; }

void reportDistances(const std::string& name, const Evaluation::Distances& distances,
                     Report& report) {
  report.line(name,
              concat("mean ", millimetres(distances.mean_m), ", median ",
                     millimetres(distances.median_m), ", 95% ", millimetres(distances.p95_m)));
  report.set(name, {{"mean", distances.mean_m},
                    {"median", distances.median_m},
                    {"p95", distances.p95_m},
                    {"samples", distances.samples}});
}

void reportAlignment(const Evaluation& result, Report& report) {
  const Pose motion = poseOf(result.reference_from_mesh);
  const auto [w, xyz] = quaternionOf(motion.rotation * (1 / result.scale));
  const double turn_deg = 2 * std::atan2(length(xyz), std::fabs(w)) * 180 / std::numbers::pi;
  report.line("aligned", concat("turned ", fixedText(turn_deg, 2), " degrees, scaled by ",
                                result.scale, ", shifted by ", pointText(motion.translation_m)));
  report.set("reference_from_mesh", result.reference_from_mesh.rows);
  report.set("scale", result.scale);
}

void reportSeen(const std::string& side, double share, Report& report) {
  if (share < 1) report.line(side, concat("only the ", percent(share), " that the frames saw"));
  report.set(side + "_seen", share);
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
  const EvaluationOptions options = readEvaluationOptions(values);
  const Path output = values.path("output").value_or(Path());
  if (extensionOf(output) == ".stl") {
    throw InputError(concat(output, ": that format has no colours. Use .ply."));
  }
  if (!output.empty()) (void)MeshFile(output);
  const OutputCheck check(std::array{Output(output)}, arguments.inputs());
  check.protect(*reference_path);

  FusionPlan plan;
  const Culling culling = readCulling(values, console.observer(), plan);
  protectInputs(plan, check);
  console.showWarnings();
  arguments.memory.require(
      bytesForSamples(options, culling) +
          kBytesPerFileByte *
              (InputFile(arguments.paths[0]).size() + InputFile(*reference_path).size()),
      "evaluate holds both surfaces whole, and so", "score a part, made with `mesh --bounds`");
  Mesh mesh = readMeshOrCloud(arguments.paths[0]);
  const Mesh reference = readMeshOrCloud(*reference_path);
  if (mesh.triangles.empty() && !output.empty() && extensionOf(output) != ".ply") {
    throw InputError(concat(output, ": ", arguments.paths[0], " is a cloud. Write it as .ply."));
  }
  report.endStage("read");

  const CulledEvaluation result =
      evaluateMesh(mesh, reference, options, culling, console.observer());
  reportEvaluation(result, options, report);
  report.endStage("evaluate");
  if (!output.empty()) {
    writeErrorMesh(output, std::move(mesh), reference, result.scores[0].threshold_m, report,
                   console);
    report.endStage("write");
  }
  report.addTimes();
  console.print(report);
  return kDone;
}

}  // namespace

void reportEvaluation(const CulledEvaluation& result, const EvaluationOptions& options,
                      Report& report) {
  if (options.align != Registration::kNone) reportAlignment(result, report);
  if (options.distances != DistanceRule::kSurface)
    report.line("distances", concat("between samples, as for ", nameOf(options.distances)));
  report.set("distances", nameOf(options.distances));
  reportSeen("mesh", result.mesh_seen, report);
  reportSeen("reference", result.reference_seen, report);
  reportDistances("accuracy", result.accuracy, report);
  reportDistances("completeness", result.completeness, report);
  report.line("Chamfer", millimetres(result.chamfer_m));
  report.set("chamfer", result.chamfer_m);
  if (result.normal_consistency)
    report.line("normals", percent(*result.normal_consistency) + " consistent");
  report.set("normal_consistency",
             result.normal_consistency ? Json(*result.normal_consistency) : Json());
  Json scores = Json::array();
  for (const auto& [threshold_m, precision, recall, f_score] : result.scores) {
    report.line(scores.empty() ? "F-score" : "",
                concat(percent(f_score), " at ", threshold_m, " m: precision ", percent(precision),
                       ", recall ", percent(recall)));
    scores.push_back({{"threshold", threshold_m},
                      {"precision", precision},
                      {"recall", recall},
                      {"f_score", f_score}});
  }
  for (const auto& first : scores[0].items()) report.set(first.key(), first.value());
  report.set("scores", std::move(scores));
}

Command evaluateCommand() {
  return {"evaluate",
          "MESH --reference MESH_OR_CLOUD [options]",
          "Score a mesh against the true surface.",
          "  tsdf_fuse evaluate room.ply --reference truth.ply --threshold 0.01\n"
          "  tsdf_fuse evaluate room.ply --reference scan.pcd --visible-from room -o errors.ply\n"
          "  tsdf_fuse evaluate room.ply --reference truth.ply --align rigid --distances replica\n",
          1,
          1,
          {{"Files",
            {{"reference", "FILE", "the true surface, as a mesh or a cloud"},
             {"output", "FILE", "the mesh, coloured by its error", 'o'}}},
           evaluationOptions(),
           datasetOptions("Reading the dataset of --visible-from")},
          runEvaluate,
          {"reference", "output", "threshold", "align", "distances", "visible-from", "cull",
           "samples", "seed"}};
}

}  // namespace tsdf
