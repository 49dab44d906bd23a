#include <algorithm>

#include "io/datasets/dataset_stream.h"
#include "io/datasets/frame_survey.h"
#include "pipeline/advice/diagnosis.h"
#include "pipeline/call.h"
#include "pipeline/options/frame_choice.h"
#include "pipeline/reporting.h"
#include "pipeline/suites/digest_file.h"
#include "volume/blocks/stream_adapters.h"
#include "volume/store/volume_file.h"

namespace tsdf {
namespace {

void listFrames(const Ledger& ledger, Report& report) {
  for (const Ledger::value_type* frame : inListedOrder(ledger)) {
    const auto& [record, entry] = *frame;
    const auto& [fx, fy, cx, cy] = record.intrinsics;
    report.line("frame", concat(entry.label, entry.label.empty() ? "at " : " at ",
                                pointText(record.pose().translation_m), ": ",
                                record.kind == FrameKind::kScan
                                    ? countText(record.width, "point")
                                    : concat(record.width, "x", record.height, ", camera ", fx, ",",
                                             fy, ",", cx, ",", cy),
                                ", ", record.min_depth_m, " to ", record.max_depth_m, " m",
                                record.noise_m > 0 ? concat(", noise ", record.noise_m, " m") : "",
                                record.has_color != 0 ? ", colour" : "",
                                entry.times > 1 ? concat(", ", entry.times, " times") : ""));
  }
  report.set("frame_list", jsonOf(ledger));
}

void describeVolume(const Path& path, bool lists_frames, Call& call) {
  Report& report = call.report;
  const VolumeFile file(path);
  const VolumeSummary summary =
      summarize(*counted(file.blocks(), call.observer.count("reading", file.blockCount())),
                file.header().settings);
  std::vector<std::string> layers;
  for (const LayerInfo& layer : file.layers()) layers.push_back(layer.name);

  report.line("volume",
              concat(path, ": format ", file.formatVersion(), ", ",
                     bytesText(static_cast<double>(file.fileBytes())), ", every checksum good"));
  report.setPath("volume", path);
  report.set("format_version", file.formatVersion());
  report.set("file_bytes", file.fileBytes());
  report.line("layers", join(layers, ", "));
  report.set("layers", layers);
  report.line("frames",
              concat(groupedText(file.header().frameCount()), " fused; the heaviest voxel has ",
                     summary.max_weight / double{kFullWeight}, " observations"));
  report.set("frames_fused", file.header().frameCount());
  const std::string version = Provenance::of(file.header()).version;
  report.line("fused by", "tsdf_fuse " + version);
  report.set("fused_by", version);
  reportSettings(file.header(), report);
  reportContent(summary, report);
  if (lists_frames && !file.header().only_counts) listFrames(file.header().ledger, report);
}

double pathLengthM(const FusionPlan& plan) {
  double length_m = 0;
  for (size_t i = 1; i < plan.jobs.size(); ++i) {
    length_m += length(plan.jobs[i].source->world_from_sensor.translation_m -
                       plan.jobs[i - 1].source->world_from_sensor.translation_m);
  }
  return length_m;
}

void reportPlan(const FusionOptions& options, bool lists_frames, Call& call) {
  Report& report = call.report;
  FusionPlan plan = planFusion(options, call.observer);
  setAsideHeldOut(plan);
  const size_t frame_bytes = DatasetStream(plan.jobs, call.memory).frameBytes();
  call.memory.require(frame_bytes, "reading a frame");
  const size_t most_frames = call.memory.freeBytes() / (frame_bytes + 1);
  checkConventions(plan, call.observer, most_frames);
  const auto colored = std::ranges::count_if(
      plan.jobs, [](const FrameJob& job) { return !job.source->color.empty(); });
  reportDatasets(plan, report);
  report.line(
      "frames",
      concat(groupedText(plan.jobs.size()), " to fuse, ",
             plan.hasImages() ? concat(groupedText(colored), " of them with a colour image; ") : "",
             groupedText(plan.frames_skipped), " to skip"));
  report.set("frames", plan.jobs.size());
  report.set("frames_with_color", colored);
  report.set("frames_skipped", plan.frames_skipped);
  report.line("path", concat(fixedText(pathLengthM(plan), 2), " m long"));
  report.set("path_length", pathLengthM(plan));

  const DepthSurvey survey = surveyDepths(plan.jobs, std::clamp<size_t>(most_frames, 1, 8));
  if (survey.depths_m.empty()) {
    report.line("depths", "no readings in a sample of frames");
    report.set("depths", {});
  } else {
    report.line("depths",
                concat(survey.percentileM(0), " to ", survey.percentileM(1), " m, median ",
                       survey.percentileM(0.5), " m, in a sample of frames"));
    report.set("depths", {{"min", survey.percentileM(0)},
                          {"median", survey.percentileM(0.5)},
                          {"max", survey.percentileM(1)}});
  }
  reportSettings({plan.settings, false, {}}, report);
  if (!lists_frames) return;
  Json frames = Json::array();
  for (const FrameJob& job : plan.jobs) {
    const Pose& pose = job.source->world_from_sensor;
    report.line("frame", concat(job.source->file, " at ", pointText(pose.translation_m)));
    FrameRecord record;
    record.setPose(pose);
    frames.push_back({{"name", toText(job.source->file)}, {"pose", record.world_from_sensor}});
  }
  report.set("frame_list", std::move(frames));
}

void describeDataset(const Path& path, const DescribeOptions& asked, Call& call) {
  FusionOptions options = resolveFusion({path}, asked);
  options.memory = call.memory;
  const std::shared_ptr<const Recording>& recording = *options.inputs[0].dataset.listing;
  try {
    reportPlan(options, asked.list_frames, call);
  } catch (const InputError& error) {
    // A recording's topics are most needed when it cannot be fused as it is.
    if (!recording || recording->path != path) throw;
    call.warn(error.message());
  }
  if (recording) reportRecording(*recording, call.report);
}

}  // namespace

Summary describe(const Path& path, DescribeOptions options, const RunObserver& observer) {
  return perform(options, observer, [&](Call& call) {
    call.begin("reading");
    isVolumeFile(path) ? describeVolume(path, options.list_frames, call)
                       : describeDataset(path, options, call);
    return call.summary();
  });
}

}  // namespace tsdf
