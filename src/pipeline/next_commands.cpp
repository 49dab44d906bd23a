#include "pipeline/next_commands.h"

#include <algorithm>

#include "analysis/occupancy/floor_plan.h"
#include "pipeline/map_output.h"
#include "surface/model_making.h"

namespace tsdf {
namespace {

/// The word as a POSIX shell must be given it.
std::string shellWord(std::string_view word) {
  const auto is_plain = [](uint8_t letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("%+,-./:=@_").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : toText(letter);
  return quoted + "'";
}

/// Spells out the options that the user gave, those of a config file included, and those that
/// differ from their defaults for another reason than a preset.
template <typename Options>
std::string lineOf(std::string_view command, const Path& input, Options options) {
  const std::string path = toText(input);
  std::string line =
      concat("  tsdf_fuse ", command, shellWord(path.starts_with('-') ? "./" + path : path));
  const OptionTable table = tableOf(options);
  for (const OptionGroup& group : table.groups()) {
    for (const Option& option : group.options) {
      if (!options.given.hasOwn(option.name) || option.name == "config") continue;
      const std::string flag =
          option.letter != 0 ? concat(" -", option.letter) : concat(" --", option.name);
      OptionValues values = option.values();
      if (values.empty()) values = {"none"};
      for (const OptionValue& value : values) {
        line += !option.value_name.empty() ? concat(flag, " ", shellWord(textOf(value)))
                : std::get<bool>(value)    ? flag
                                           : flag + "=false";
      }
    }
  }
  return line;
}

void takeFittedCamera(const PoseReport& poses, InputOptions& options) {
  if (!poses.color_camera) return;
  options.color_intrinsics = poses.color_camera->color_intrinsics;
  options.color_extrinsic = poses.color_camera->color_extrinsic;
}

/// The run's options, with what tracking and refining found in place of those that asked for it.
FuseToFilesOptions withFoundPoses(const UnfinishedRun& run, const Path& dataset) {
  FuseToFilesOptions options = run.asked;
  options.config.clear();
  options.save_poses.clear();
  options.given.erase("save-poses");
  if (!run.options.track && !run.options.refine) return options;

  options.track = options.track_if_needed = options.refine = false;
  for (const char* name : {"track", "track-if-needed", "refine"}) options.given.erase(name);
  if (!run.pose_file.empty()) {
    options.poses = run.pose_file;
    options.pose_topic.reset();
    options.given.erase("pose-topic");
  }
  options.deskew |= run.poses.deskews;
  takeFittedCamera(run.poses, options);
  options.balance_colors |= run.poses.has_balanced_colors;

  // A preset or the dataset's own file may ask for them too.
  FuseToFilesOptions again = options;
  OptionTable table = tableOf(again);
  applyConfigAndPreset(table, again);
  const FusionOptions left = resolveFusion({dataset}, again);
  if (left.track) options.given.add("track");
  if (left.refine) options.given.add("refine");
  return options;
}

/// Makes the options for one dataset of several mean what they did among the others.
void singleOut(const DatasetOptions& input, const DepthRange& range, FuseToFilesOptions& options) {
  options.min_depth_m = range.min_m;
  options.max_depth_m = range.max_m;
  if (input.topics.size() > 1) options.topics = {input.topics[input.sensor]};
  if (input.color_topics.size() > 1 && input.sensor < input.color_topics.size())
    options.color_topics = {input.color_topics[input.sensor]};
}

void forget(const OptionGroup& group, GivenOptions& given) {
  for (const Option& option : group.options) given.erase(option.name);
}

void leaveOutMeshes(FuseToFilesOptions& options) {
  options.meshes.clear();
  options.preview.clear();
  options.draw_path = false;
  options.model = {};
  options.occupancy = {};
  for (const char* name : {"output", "preview", "draw-path"}) options.given.erase(name);
  forget(shapeRows(options.model), options.given);
  forget(placementRows(options.model), options.given);
  forget(robotRows(options.occupancy), options.given);
}

std::string commandToMesh(const UnfinishedRun& run) {
  MeshOptions options;
  static_cast<RunOptions&>(options) = run.asked;
  options.meshes = run.asked.meshes;
  std::erase_if(options.meshes, isMapPath);
  options.preview = run.asked.preview;
  options.model = run.asked.model;
  if (run.meshes_need_frames) {
    static_cast<InputOptions&>(options) = run.asked;
    for (const DatasetInput& input : run.options.inputs) {
      if (input.dataset.sensor == 0) options.photos.push_back(input.path);
    }
    takeFittedCamera(run.poses, options);
  } else {
    for (const OptionGroup& group : inputRows(options)) forget(group, options.given);
  }
  return lineOf("mesh ", run.volume, options);
}

std::string commandToExport(const UnfinishedRun& run, const Path& map) {
  ExportOptions options;
  options.file = map;
  options.occupancy = mapOptionsOf(run.asked);
  options.bounds = options.occupancy.bounds;
  options.min_weight = options.occupancy.min_weight;
  return lineOf("export ", run.volume, options);
}

}  // namespace

std::string commandsToResume(const UnfinishedRun& run, size_t first_job) {
  const auto& datasets = run.plan.datasets;
  const FrameJob& next = run.plan.jobs[first_job];
  size_t first = 0;
  while (datasets[first].get() != next.dataset) ++first;
  // The meshes may need all frames, and the resumed run would have only the rest.
  const bool meshes_apart = run.meshes_need_frames;

  UnfinishedRun resumed = run;
  std::vector<std::string> lines;
  for (size_t i = first; i < datasets.size(); ++i) {
    const DatasetInput& input = run.options.inputs[i];
    FuseToFilesOptions options = withFoundPoses(run, input.path);
    options.resume = run.volume;
    if (i == first) {
      options.frames = input.dataset.frames;
      options.frames.start = static_cast<int64_t>(frameIndexOf(next));
    }
    if (datasets.size() > 1) singleOut(input.dataset, run.plan.ranges[i], options);

    const bool is_last = i + 1 == datasets.size();
    if (is_last && !options.volume.empty()) resumed.volume = options.volume;
    if (!is_last || meshes_apart) {
      leaveOutMeshes(options);
      options.volume = resumed.volume;
    }
    lines.push_back(lineOf("", input.path, options));
  }
  if (meshes_apart) lines.push_back(commandsForOutputs(resumed));
  return join(lines, "\n");
}

std::string commandsForOutputs(const UnfinishedRun& run) {
  std::vector<std::string> lines;
  if (!std::ranges::all_of(run.asked.meshes, isMapPath)) lines.push_back(commandToMesh(run));
  for (const Path& path : run.asked.meshes) {
    if (isMapPath(path)) lines.push_back(commandToExport(run, path));
  }
  return join(lines, "\n");
}

}  // namespace tsdf
