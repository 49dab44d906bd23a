#include "cli/fuse.h"

#include "cli/mesh_output.h"
#include "io/volume_file.h"
#include "pipeline/frame_survey.h"
#include "pipeline/fusion.h"

namespace tsdf {
namespace {

std::vector<Path> filesRead(const FusionPlan& plan) {
  std::vector<Path> files;
  for (const FrameJob& job : plan.jobs) {
    files.push_back(job.source->file);
    files.push_back(job.source->color);
  }
  return files;
}

void reportPoints(const Fusion& fusion, Report& report) {
  const PointCounts& points = fusion.points;
  report.line("points",
              concat(groupedText(points.kept()), " fused; dropped ", groupedText(points.invalid),
                     " invalid and ", groupedText(points.out_of_range), " out of range"));
  for (const std::string& reading : fusion.readings) report.line("", reading);
  report.set("points", Json::Object{{"read", points.read},
                                    {"fused", points.kept()},
                                    {"invalid", points.invalid},
                                    {"out_of_range", points.out_of_range}});
  report.set("cloud_readings",
             std::vector<std::string>(fusion.readings.begin(), fusion.readings.end()));
}

void reportFusion(const FusionPlan& plan, const Fusion& fusion, Report& report) {
  reportDatasets(plan, report);
  report.line("frames", concat(groupedText(fusion.frames_fused), " fused, ",
                               groupedText(fusion.frames_skipped), " skipped"));
  report.set("frames_fused", fusion.frames_fused);
  report.set("frames_skipped", fusion.frames_skipped);
  if (fusion.points.read > 0) reportPoints(fusion, report);
  reportSettings(fusion.volume->header(), report);
  const Backend& backend = fusion.volume->backend();
  const std::string hardware = backend.description();
  report.line("back end", concat(nameOf(backend.kind()), " (", hardware, ")"));
  report.set("backend", nameOf(backend.kind()));
  report.set("hardware", hardware);
}

ExitStatus run(const Arguments& arguments, Console& console) {
  Report report;
  const ExitStatus status = fuseToFiles(arguments, report, console);
  console.print(report);
  return status;
}

}  // namespace

ExitStatus fuseToFiles(const Arguments& arguments, Report& report, Console& console) {
  StageTimes times;
  const FusionOptions options = readFusionOptions(arguments.paths, arguments.options);
  const Path volume_path = arguments.options.path("volume").value_or(Path());
  const Path mesh_path =
      arguments.options.path("output").value_or(volume_path.empty() ? "mesh.ply" : "");
  if (!volume_path.empty()) requireWritable(volume_path);
  std::optional<MeshOutput> mesh_output;
  if (!mesh_path.empty()) mesh_output.emplace(mesh_path, arguments.options);
  const FusionPlan plan = planFusion(options, console.observer());
  requireDistinct({mesh_path, volume_path}, filesRead(plan));
  times.end("open");

  const Fusion fusion = fuse(plan, options, console.observer());
  const SparseVolume& volume = *fusion.volume;
  if (volume.blocks()->next().blocks.empty()) throw InputError(explainEmptyVolume(plan));
  reportFusion(plan, fusion, report);
  times.end("fuse");

  // The volume goes first, so that no failure in meshing loses it.
  const VolumeSummary summary = volume_path.empty()
                                    ? summarize(*volume.blocks(), plan.settings)
                                    : writeVolume(volume_path, volume.header(), *volume.blocks());
  reportContent(summary, report);
  if (!volume_path.empty()) report.line("volume", toText(volume_path));
  report.set("volume", volume_path.empty() ? Json() : Json(volume_path));
  times.end(volume_path.empty() ? "digest" : "save");
  if (!fusion.stop_reason.empty()) throw ResourceError(fusion.stop_reason);

  if (mesh_output) {
    const Mesh mesh = volume.mesh(mesh_output->minWeight())();
    times.end("mesh");
    mesh_output->write(mesh, volume.header(), summary, report, console);
    times.end("write");
  } else {
    report.set("triangles", 0);
  }
  times.report(report);
  return kDone;
}

Command fuseCommand() {
  std::vector<OptionGroup> options = {
      {"Output",
       {{"output", "FILE",
         "the mesh: .ply, .obj, .stl or .vtp (default: mesh.ply, unless there is a --volume)", 'o'},
        {"volume", "FILE", "save the volume, as .tsdf"}}}};
  for (const OptionGroup& group : fusionOptionGroups()) options.push_back(group);
  options.push_back(meshOptions());
  options.push_back(machineOptions());
  return {"",
          "DATASET... [-o MESH] [--volume VOLUME] [options]",
          "Fuse posed depth images and point clouds into a volume and a mesh. The layout is "
          "recognised.",
          "  tsdf_fuse demo\n"
          "  tsdf_fuse kitchen -o kitchen.ply\n"
          "  tsdf_fuse kitchen --voxel 0.005 --max-depth 3 -o kitchen.ply --volume kitchen.tsdf\n"
          "  tsdf_fuse scans --poses poses.txt --voxel 0.1 --max-depth 50 -o street.ply\n"
          "  tsdf_fuse compare kitchen.tsdf reference.tsdf\n",
          1,
          SIZE_MAX,
          options,
          run};
}

}  // namespace tsdf
