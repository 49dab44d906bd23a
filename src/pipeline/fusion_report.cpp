#include "pipeline/reporting.h"

#include "base/option_rows.h"

namespace tsdf {
namespace {

void reportPoints(const FrameCounts& counts, Report& report) {
  const PointCounts& points = counts.points;
  report.line("points",
              concat(groupedText(points.kept()), " fused; dropped ", groupedText(points.invalid),
                     " invalid and ", groupedText(points.out_of_range), " out of range"));
  for (const std::string& reading : counts.readings) report.line("", reading);
  report.set("points", {{"read", points.read},
                        {"fused", points.kept()},
                        {"invalid", points.invalid},
                        {"out_of_range", points.out_of_range}});
  report.set("cloud_readings", counts.readings);
}

/// Gives the options that, added to the same command, fuse the same volume with no search.
void reportGridOfObject(const FusionPlan& plan, Report& report) {
  VolumeSettings settings = plan.settings;
  std::vector<std::string> flags;
  for (const Option& option : settingRows(settings)) {
    if (option.name == "region" || option.name == "voxel" || option.name == "truncation")
      flags.push_back(asFlag({std::string(option.name), textOf(option)}));
  }
  report.line("object", join(flags, " "));
  report.set("object_options", flags);
}

}  // namespace

void reportFusion(const FusionPlan& plan, const Fusion& fusion, Report& report) {
  reportDatasets(plan, report);
  const uint64_t fused = fusion.frames_fused;
  const uint64_t skipped = plan.frames_skipped + fusion.counts.bad_frames;
  report.line("frames", concat(groupedText(fused), " fused, ", groupedText(skipped), " skipped",
                               plan.held_out ? concat(", ", groupedText(plan.held_out->jobs.size()),
                                                      " held out")
                                             : ""));
  report.set("frames_fused", fused);
  report.set("frames_skipped", skipped);
  if (fusion.checkpoint) report.set("frames_from_checkpoint", fusion.frames_restored);
  if (fusion.counts.points.read > 0) reportPoints(fusion.counts, report);
  if (plan.is_fitted_to_object) reportGridOfObject(plan, report);
  reportSettings(fusion.map->header(), report);
  const std::string backend = nameOf(fusion.map->backendKind());
  const std::string hardware = fusion.map->hardware();
  report.line("back end", concat(backend, " (", hardware, ")"));
  report.set("backend", backend);
  report.set("hardware", hardware);
}

void reportSolve(const PoseReport& poses, const SolvedPath::Figures& figures, bool was_refined,
                 Report& report) {
  report.line("loops", figures.loops == 0 ? "none"
                                          : concat(groupedText(figures.loops),
                                                   " closed; the visits' surfaces are ",
                                                   fixedText(100 * figures.revisit_error_m, 1),
                                                   " cm apart, with their noise"));
  report.set("loops", figures.loops);
  report.set("revisit_error", figures.loops > 0 ? Json(figures.revisit_error_m) : Json());
  if (poses.scale_spread) {
    report.line("scales", concat("each frame's depth has its own, ",
                                 fixedText(100 * *poses.scale_spread, 1), "% from 1 as RMS"));
  }
  report.set("scale_spread", poses.scale_spread ? Json(*poses.scale_spread) : Json());
  if (!was_refined) return;
  const std::string before = fixedText(figures.closeness_before, 3);
  report.line("refined", figures.keeps_given ? concat("nothing raised the views' fit of ", before,
                                                      ", so the poses stay")
                                             : concat("the views' fit rose from ", before, " to ",
                                                      fixedText(figures.closeness_after, 3)));
  report.set("refinement",
             {{"fit_before", figures.closeness_before}, {"fit_after", figures.closeness_after}});
}

void reportPoses(const PoseReport& poses, const FusionOptions& options, Report& report) {
  report.set("frames_lost", poses.frames_lost);
  if (options.track) {
    report.line("tracked",
                concat(countText(poses.frames_lost, "frame"), " lost",
                       poses.error ? concat("; ", fixedText(100 * poses.error->position_m, 2),
                                            " cm and ", fixedText(poses.error->rotation_deg, 2),
                                            " degrees from the given poses, as RMS after alignment")
                                   : ""));
    report.set("path_error", poses.error ? Json(poses.error->position_m) : Json());
    report.set("rotation_error_degrees", poses.error ? Json(poses.error->rotation_deg) : Json());
  }
  if (poses.figures) reportSolve(poses, *poses.figures, !options.track, report);
  if (options.refine) {
    std::vector<std::string> flags;
    if (const auto& fitted = poses.color_camera) {
      flags = {asFlag({"color-intrinsics", textOf(valuesOf(fitted->color_intrinsics)[0])}),
               asFlag({"color-extrinsic", textOf(valuesOf(fitted->color_extrinsic)[0])})};
    }
    report.set("color_camera_options", flags);
    if (poses.has_balanced_colors) flags.push_back(asFlag({"balance-colors"}));
    if (!flags.empty()) report.line("colour", join(flags, " "));
  }
  if (options.save_poses.empty()) return;
  report.line("poses", toText(options.save_poses));
  report.setPath("poses", options.save_poses);
}

void reportMemory(const Map& map, Report& report) {
  const size_t host_bytes = platform::peakMemoryBytes();
  const size_t gpu_bytes = map.peakGpuBytes();
  const auto part = [](const char* start, uint64_t bytes, const char* end) {
    return bytes > 0 ? concat(start, bytesText(static_cast<double>(bytes)), end) : "";
  };
  report.line("memory", part("", host_bytes, "") + part(", ", gpu_bytes, " on the GPU") +
                            part(", ", map.runs().bytes(), " on the disk"));
  report.set("peak_memory", host_bytes);
  report.set("peak_gpu_memory", gpu_bytes);
  report.set("spilled_bytes", map.runs().bytes());
}

void reportVolume(Map& map, const Path& path, bool is_resumed, Report& report) {
  reportContent(map.summary(), report);
  if (!path.empty())
    report.line("volume", concat(path, ": ", countText(map.header().frameCount(), "frame")));
  if (path.empty() && is_resumed) report.line("volume", "not saved; --volume would do that");
  report.set("volume", path.empty() ? Json() : Json(toText(path)));
}

}  // namespace tsdf
