#include "pipeline/calls/shared_steps.h"

#include "api/volume_state.h"
#include "base/file.h"
#include "io/datasets/visibility.h"
#include "io/mesh/mesh_reader.h"
#include "io/mesh/mesh_writer.h"
#include "pipeline/held_out.h"
#include "pipeline/options/frame_choice.h"
#include "surface/editing/mesh_edits.h"

namespace tsdf {
namespace {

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
    if (options.hold_out > 0)
      throw InputError(
          Message("{hold-out} chooses among frames, and a true surface has none. Score against "
                  "their dataset, or leave it out."));
    if (!options.given.has("cull")) return {};
    throw InputError(Message("{cull} needs to know what was seen. Add {visible-from}."));
  }
  plan = planFusion(resolveReading(options.visible_from, options, options.given), observer);
  setAsideHeldOut(plan);
  return cullingBy(plan, options.cull, observer);
}

size_t bytesToRead(const MeshOrFile& side) {
  return side.value != nullptr ? 0 : kBytesPerFileByte * InputFile(side.file).size();
}

Evaluation scoreOnReference(const MeshOrFile& given, const MeshOrFile& truth,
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
  call.memory.require(
      bytesForSamples(options.scoring, culling) + bytesToRead(given) + bytesToRead(truth),
      "evaluate holds both surfaces whole, and so", "score a part, made with `mesh --bounds`");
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

void requireOptionsForFrames(const EvaluateOptions& options) {
  for (const char* name : {"output", "visible-from", "cull", "distances"}) {
    if (options.given.has(name))
      throw InputError(
          Message(Setting{name}, " is for a true surface, not for frames. Leave it out."));
  }
  if (options.scoring.align == Registration::kSimilar)
    throw InputError(Message("frames are not scaled to fit a mesh. Use {align rigid}."));
  if (options.scoring.thresholds_m.size() > 1)
    throw InputError(Message("frames are scored at one {threshold}. Give only one."));
}

StyledMesh coloredMeshOf(const MeshOrFile& given) {
  if (given.value == nullptr) return readModel(given.file, MeshContent::kWithTexture);
  const auto& colors = given.value->colors;
  StyledMesh model{meshOf(*given.value, "mesh"), {!colors.empty()}};
  if (!colors.empty() && colors.size() != model.mesh.vertices.size())
    throw InputError("mesh: it has not as many colours as vertices. Give one for each, or none.");
  for (size_t i = 0; i < colors.size(); ++i)
    model.mesh.vertices[i].color =
        colorOf(Vec3<uint8_t>{colors[i][0], colors[i][1], colors[i][2]}.as<float>());
  return model;
}

FrameScores scoreOnDatasets(const MeshOrFile& given, const Paths& datasets,
                            const EvaluateOptions& options, Call& call) {
  requireOptionsForFrames(options);
  call.begin("reading");
  call.memory.require(bytesToRead(given), "evaluate holds the mesh whole, and so",
                      "score a part, made with `mesh --bounds`");
  const ScoredModel model{coloredMeshOf(given)};
  if (model.mesh.triangles.empty())
    throw InputError(
        "the mesh has no triangles. A cloud can be scored only against a true surface.");

  FusionOptions reading = resolveReading(datasets, options, options.given);
  reading.memory = call.memory;
  reading.scratch = std::filesystem::temp_directory_path() / "";
  FusionPlan plan = openRun(reading, OutputCheck({}), call.observer);
  // The same options find the same poses as they did when the mesh was fused.
  if (findPoses(plan, reading, call.observer).interrupted) throw Interrupted();
  setAsideHeldOut(plan);
  call.report.endStage("read");
  const FrameScores scores = plan.held_out
                                 ? scoreOnFrames(model, *plan.held_out, plan, options.scoring, call)
                                 : scoreOnFrames(model, plan, {}, options.scoring, call);
  call.report.addTimes();
  return scores;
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
    const Evaluation result = scoreOnReference(mesh, reference, options, call);
    return EvaluatedMesh{call.summary(), result};
  });
}

ScoredMesh evaluateOnFrames(const MeshOrFile& mesh, const Paths& datasets, EvaluateOptions options,
                            const RunObserver& observer) {
  return perform(options, observer, [&](Call& call) {
    const FrameScores scores = scoreOnDatasets(mesh, datasets, options, call);
    return ScoredMesh{call.summary(), scores};
  });
}

}  // namespace tsdf
