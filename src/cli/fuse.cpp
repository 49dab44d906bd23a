#include "cli/fuse.h"

#include "cli/fused_volume.h"
#include "cli/mesh_output.h"
#include "cli/render.h"
#include "pipeline/frame_survey.h"
#include "pipeline/resume_advice.h"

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

void reportFusion(const FusionPlan& plan, const Fusion& fusion, const VolumeHeader& header,
                  Report& report) {
  reportDatasets(plan, report);
  report.line("frames", concat(groupedText(fusion.frames_fused), " fused, ",
                               groupedText(fusion.frames_skipped), " skipped"));
  report.set("frames_fused", fusion.frames_fused);
  report.set("frames_skipped", fusion.frames_skipped);
  if (fusion.points.read > 0) reportPoints(fusion, report);
  reportSettings(header, report);
  const Backend& backend = fusion.volume->backend();
  const std::string hardware = backend.description();
  report.line("back end", concat(nameOf(backend.kind()), " (", hardware, ")"));
  report.set("backend", nameOf(backend.kind()));
  report.set("hardware", hardware);
}

/// The files that a run writes. Making this checks their paths, before any work is done.
struct Outputs {
  explicit Outputs(const OptionValues& options)
      : volume(options.path("volume").value_or(Path())),
        preview(options.path("preview").value_or(Path())),
        mesh_path(options.path("output").value_or(volume.empty() ? "mesh.ply" : "")) {
    if (!volume.empty()) requireVolumePath(volume);
    if (!preview.empty()) requirePicturePath(preview);
    if (!mesh_path.empty()) mesh.emplace(mesh_path, options);
  }

  Path volume;
  Path preview;
  Path mesh_path;
  std::optional<MeshOutput> mesh;
};

void warnOfIdleOptions(const OptionValues& options, const Outputs& outputs, const FusionPlan& plan,
                       Console& console) {
  const auto warn_of = [&](const OptionGroup& group, const char* reason) {
    for (const Option& option : group.options) {
      if (options.has(option.name))
        console.warn(concat("--", option.name, " does nothing: ", reason));
    }
  };
  if (!outputs.mesh) warn_of(meshOptions(), "it is for the mesh, and there is no -o");
  if (!plan.hasScans()) warn_of(cloudOptions(), "there are no point clouds");
}

Fusion fuseUntilInterrupted(const FusionPlan& plan, const FusionOptions& options,
                            Observer observer) {
  const platform::InterruptGuard guard;
  observer.should_stop = platform::InterruptGuard::interrupted;
  return fuse(plan, options, observer);
}

VolumeSummary saveOrSummarize(const FusedVolume& volume, const Path& path, Report& report) {
  const VolumeSummary summary = path.empty() ? summarize(*volume.blocks(), volume.header().settings)
                                             : writeVolume(path, volume.header(), *volume.blocks());
  reportContent(summary, report);
  if (!path.empty())
    report.line("volume", concat(path, ": ", countText(volume.header().frameCount(), "frame")));
  if (path.empty() && volume.isResumed())
    report.line("volume", "not saved; --volume would do that");
  report.set("volume", path.empty() ? Json() : Json(path));
  return summary;
}

ExitStatus run(const Arguments& arguments, Console& console) {
  Report report;
  const ExitStatus status = fuseToFiles(arguments, report, console);
  console.print(report);
  return status;
}

}  // namespace

ExitStatus fuseToFiles(const Arguments& arguments, Report& report, Console& console,
                       const MeshInspector& inspect) {
  StageTimes times;
  FusionOptions options = readFusionOptions(arguments.paths, arguments.options);
  const Outputs outputs(arguments.options);
  const Path resume_path = arguments.options.path("resume").value_or(Path());
  const auto resumed =
      resume_path.empty() ? nullptr : std::make_unique<ResumedVolume>(resume_path, options);
  const Observer observer = console.observer();
  const FusionPlan plan = planFusion(options, observer);
  if (resumed) resumed->requireFits(plan);
  requireDistinct({outputs.mesh_path, outputs.volume, outputs.preview}, filesRead(plan));
  warnOfIdleOptions(arguments.options, outputs, plan, console);
  times.end("open");

  const Fusion fusion = fuseUntilInterrupted(plan, options, observer);
  if (fusion.stop_reason.empty() && fusion.volume->blocks()->next().blocks.empty())
    throw InputError(explainEmptyVolume(plan));
  const FusedVolume volume(*fusion.volume, resumed.get(), observer);
  reportFusion(plan, fusion, volume.header(), report);
  times.end("fuse");

  // The volume goes first, so that no failure in meshing loses it.
  const VolumeSummary summary = saveOrSummarize(volume, outputs.volume, report);
  times.end(outputs.volume.empty() ? "digest" : "save");
  if (fusion.interrupted) {
    console.note(adviseOnResuming(plan, options, fusion, outputs.volume));
    return kInterrupted;
  }
  if (!fusion.stop_reason.empty()) throw ResourceError(fusion.stop_reason);

  if (outputs.mesh) {
    const Mesh mesh = volume.mesh(outputs.mesh->minWeight());
    times.end("mesh");
    outputs.mesh->write(mesh, volume.header(), summary, report, console);
    times.end("write");
    if (inspect) {
      inspect(mesh, plan);
      times.end("evaluate");
    }
  } else {
    report.set("triangles", 0);
  }
  if (!outputs.preview.empty()) {
    writePreview(outputs.preview, *volume.blocks(), volume.header(),
                 fusion.volume->backend().kind(), report, console);
    times.end("preview");
  }
  times.report(report);
  return kDone;
}

Command fuseCommand() {
  std::vector<OptionGroup> options = {
      {"Output",
       {{"output", "FILE",
         "the mesh: .ply, .obj, .stl, .vtp or .glb (default: mesh.ply, unless there is a --volume)",
         'o'},
        {"volume", "FILE", "save the volume, as .tsdf"},
        {"resume", "FILE", "add the frames to this stored volume, with its settings"},
        {"preview", "FILE", "a picture of the result: .png or .jpg"}}}};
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
