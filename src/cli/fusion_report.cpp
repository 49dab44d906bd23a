#include "cli/fusion_report.h"

namespace tsdf {
namespace {

void reportPoints(const FusionTally& tally, Report& report) {
  const PointCounts& points = tally.points;
  report.line("points",
              concat(groupedText(points.kept()), " fused; dropped ", groupedText(points.invalid),
                     " invalid and ", groupedText(points.out_of_range), " out of range"));
  for (const std::string& reading : tally.readings) report.line("", reading);
  report.set("points", {{"read", points.read},
                        {"fused", points.kept()},
                        {"invalid", points.invalid},
                        {"out_of_range", points.out_of_range}});
  report.set("cloud_readings", tally.readings);
}

}  // namespace

void reportFusion(const FusionPlan& plan, const Fusion& fusion, const VolumeHeader& header,
                  Report& report) {
  reportDatasets(plan, report);
  const uint64_t fused = fusion.volume->header().frameCount();
  const uint64_t skipped = plan.frames_skipped + fusion.tally.bad_frames;
  report.line("frames", concat(groupedText(fused), " fused, ", groupedText(skipped), " skipped"));
  report.set("frames_fused", fused);
  report.set("frames_skipped", skipped);
  if (fusion.checkpoint) report.set("frames_from_checkpoint", fusion.jobs_restored);
  if (fusion.tally.points.read > 0) reportPoints(fusion.tally, report);
  reportSettings(header, report);
  const Backend& backend = fusion.volume->backend();
  const std::string hardware = backend.description();
  report.line("back end", concat(nameOf(backend.kind()), " (", hardware, ")"));
  report.set("backend", nameOf(backend.kind()));
  report.set("hardware", hardware);
}

void reportMemory(const Fusion& fusion, Report& report) {
  const size_t host_bytes = platform::peakMemoryBytes();
  const size_t gpu_bytes = fusion.volume->backend().peakDeviceBytes();
  const auto part = [](const char* start, uint64_t bytes, const char* end) {
    return bytes > 0 ? concat(start, bytesText(static_cast<double>(bytes)), end) : "";
  };
  report.line("memory", part("", host_bytes, "") + part(", ", gpu_bytes, " on the GPU") +
                            part(", ", fusion.spilled_bytes, " on the disk"));
  report.set("peak_memory", host_bytes);
  report.set("peak_gpu_memory", gpu_bytes);
  report.set("spilled_bytes", fusion.spilled_bytes);
}

void reportVolume(const FusedVolume& volume, const VolumeSummary& summary, const Path& path,
                  Report& report) {
  reportContent(summary, report);
  if (!path.empty())
    report.line("volume", concat(path, ": ", countText(volume.header().frameCount(), "frame")));
  if (path.empty() && volume.isResumed())
    report.line("volume", "not saved; --volume would do that");
  report.set("volume", path.empty() ? Json() : Json(toText(path)));
}

}  // namespace tsdf
