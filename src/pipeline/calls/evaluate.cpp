#include "pipeline/calls/shared_steps.h"

#include <numbers>
#include "api/volume_state.h"
#include "base/file.h"
#include "io/datasets/visibility.h"
#include "io/mesh/mesh_reader.h"
#include "io/mesh/mesh_writer.h"
#include "surface/editing/mesh_edits.h"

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
                    Call& call) {
  Report& report = call.report;
  call.begin("writing");
  colorByDistance(mesh, SurfaceIndex(reference), 2 * threshold_m);
  computeNormals(mesh);
  call.warn(writeMesh(path, mesh, {true, threshold_m}));
  report.line("errors", concat(path, ": blue is on the reference, yellow ", threshold_m,
                               " m from it, red twice that or more"));
  report.setPath("error_mesh", path);
}

/// Leaves the plan of the frames in `plan`.
Culling cullingOf(const EvaluateOptions& options, FusionPlan& plan, const Observer& observer) {
  if (options.visible_from.empty()) {
    if (!options.given.has("cull")) return {};
    throw InputError(Message("{cull} needs to know what was seen. Add {visible-from}."));
  }
  plan = planFusion(resolveReading(options.visible_from, options, options.given), observer);
  return cullingBy(plan, options.cull, observer);
}

Evaluation scoreAndReport(const MeshOrFile& given, const MeshOrFile& truth,
                          const EvaluateOptions& options, Call& call) {
  const Path& output = options.error_mesh;
  if (extensionOf(output) == ".stl")
    throw InputError(concat(output, ": that format has no colours. Use .ply."));
  if (!output.empty()) (void)MeshFile(output);
  const OutputCheck check(std::array{Output(output)}, inputsOf(options, {given.file, truth.file}));
  FusionPlan plan;
  const Culling culling = cullingOf(options, plan, call.observer);
  protectInputs(plan, check);

  call.begin("reading");
  const auto bytes_of = [](const MeshOrFile& side) {
    return side.value != nullptr ? 0 : kBytesPerFileByte * InputFile(side.file).size();
  };
  call.memory.require(bytesForSamples(options.scoring, culling) + bytes_of(given) + bytes_of(truth),
                      "evaluate holds both surfaces whole, and so",
                      "score a part, made with `mesh --bounds`");
  const auto surface_of = [](const MeshOrFile& side, const char* name) {
    return side.value != nullptr ? meshOf(*side.value, name) : readMeshOrCloud(side.file);
  };
  Mesh mesh = surface_of(given, "mesh");
  const Mesh reference = surface_of(truth, "reference");
  if (mesh.triangles.empty() && !output.empty() && extensionOf(output) != ".ply")
    throw InputError(concat(output, ": ", given.file, " is a cloud. Write it as .ply."));
  call.report.endStage("read");

  const CulledEvaluation result =
      evaluateMesh(mesh, reference, options.scoring, culling, call.observer);
  reportEvaluation(result, options.scoring, call.report);
  call.report.endStage("evaluate");
  if (!output.empty()) {
    writeErrorMesh(output, std::move(mesh), reference, result.scores[0].threshold_m, call);
    call.report.endStage("write");
  }
  call.report.addTimes();
  return static_cast<const Evaluation&>(result);
}

}  // namespace

Culling cullingBy(const FusionPlan& plan, CulledSides sides, const Observer& observer) {
  return {[&](const Mesh& cloud, double margin_m) {
            return seenPoints(cloud, plan.jobs, margin_m,
                              observer.count("culling", plan.jobs.size()));
          },
          sides == CulledSides::kBoth};
}

EvaluatedMesh evaluateMesh(const MeshOrFile& mesh, const MeshOrFile& reference,
                           EvaluateOptions options, const RunObserver& observer) {
  return perform(options, observer, [&](Call& call) {
    const Evaluation result = scoreAndReport(mesh, reference, options, call);
    return EvaluatedMesh{call.summary(), result};
  });
}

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

}  // namespace tsdf
