#include <algorithm>

#include "advice/diagnosis.h"
#include "cli/recording_report.h"
#include "cli/reporting.h"
#include "regression/ledger_json.h"
#include "sources/dataset_stream.h"
#include "sources/frame_survey.h"
#include "store/volume_file.h"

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
                                record.has_color != 0 ? ", colour" : "",
                                entry.times > 1 ? concat(", ", entry.times, " times") : ""));
  }
  report.set("frame_list", jsonOf(ledger));
}

Report describeVolume(const Path& path, bool lists_frames) {
  const VolumeFile file(path);
  const VolumeSummary summary = summarize(*file.blocks(), file.header().settings);
  std::vector<std::string> layers;
  for (const LayerInfo& layer : file.layers()) layers.push_back(layer.name);

  Report report;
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
  return report;
}

double pathLengthM(const FusionPlan& plan) {
  double length_m = 0;
  for (size_t i = 1; i < plan.jobs.size(); ++i) {
    length_m += length(plan.jobs[i].source->world_from_sensor.translation_m -
                       plan.jobs[i - 1].source->world_from_sensor.translation_m);
  }
  return length_m;
}

void reportPlan(const FusionOptions& options, const Arguments& arguments, Console& console,
                Report& report) {
  const FusionPlan plan = planFusion(options, console.observer());
  const size_t frame_bytes = DatasetStream(plan.jobs, arguments.memory).frameBytes();
  arguments.memory.require(frame_bytes, "reading a frame");
  const size_t most_frames = arguments.memory.freeBytes() / (frame_bytes + 1);
  checkConventions(plan, console.observer(), most_frames);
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
  if (!arguments.options.flag("list-frames")) return;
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

Report describeDataset(const Arguments& arguments, Console& console) {
  FusionOptions options = readFusionOptions(arguments.paths, arguments.options);
  options.memory = arguments.memory;
  Report report;
  const std::shared_ptr<const Recording>& recording = *options.inputs[0].dataset.recording.listing;
  try {
    reportPlan(options, arguments, console, report);
  } catch (const InputError& error) {
    // A recording's topics are most needed when it cannot be fused as it is.
    if (!recording || recording->path != arguments.paths[0]) throw;
    console.observer().warn(error.message());
  }
  if (recording) reportRecording(*recording, report);
  return report;
}

ExitStatus runInfo(const Arguments& arguments, Console& console) {
  const Path& path = arguments.paths[0];
  console.print(isVolumeFile(path) ? describeVolume(path, arguments.options.flag("list-frames"))
                                   : describeDataset(arguments, console));
  return kDone;
}

}  // namespace

Command infoCommand() {
  std::vector<OptionGroup> options = fusionOptionGroups();
  options.insert(options.begin(), {"Output", {{"list-frames", "", "add a line for each frame"}}});
  return {"info",
          "VOLUME_OR_DATASET [options]",
          "Check and describe a stored volume, or show how a dataset would be read.",
          "  tsdf_fuse info kitchen.tsdf --list-frames\n"
          "  tsdf_fuse info kitchen --json\n",
          1,
          1,
          options,
          runInfo,
          {"list-frames", "frames", "poses", "intrinsics", "depth-scale", "max-depth"}};
}

}  // namespace tsdf
