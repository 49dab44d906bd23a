#include "cli/reporting.h"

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

}  // namespace

void reportFusion(const FusionPlan& plan, const Fusion& fusion, Report& report) {
  reportDatasets(plan, report);
  const uint64_t fused = fusion.frames_fused;
  const uint64_t skipped = plan.frames_skipped + fusion.counts.bad_frames;
  report.line("frames", concat(groupedText(fused), " fused, ", groupedText(skipped), " skipped"));
  report.set("frames_fused", fused);
  report.set("frames_skipped", skipped);
  if (fusion.checkpoint) report.set("frames_from_checkpoint", fusion.frames_restored);
  if (fusion.counts.points.read > 0) reportPoints(fusion.counts, report);
  reportSettings(fusion.map->header(), report);
  const std::string backend = nameOf(fusion.map->backendKind());
  const std::string hardware = fusion.map->hardware();
  report.line("back end", concat(backend, " (", hardware, ")"));
  report.set("backend", backend);
  report.set("hardware", hardware);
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
