#include "cli/next_commands.h"

#include <algorithm>

#include "options/model_options.h"
#include "options/presets.h"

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

std::vector<OptionGroup> optionsOf(const Command& command) {
  std::vector<OptionGroup> groups = command.options;
  groups.push_back(generalOptions());
  return groups;
}

/// Spells out the user's own values that the command takes, those of a config file included.
std::string lineOf(const Command& command, const Path& input, const OptionValues& values) {
  const std::string path = toText(input);
  std::string line = concat("  tsdf_fuse ", command.name, command.name.empty() ? "" : " ",
                            shellWord(path.starts_with('-') ? "./" + path : path));
  for (const OptionGroup& group : optionsOf(command)) {
    for (const Option& option : group.options) {
      if (!values.isOwn(option.name) || option.name == "config") continue;
      const std::string flag =
          option.letter != 0 ? concat(" -", option.letter) : concat(" --", option.name);
      for (const std::string& text : values.texts(option.name)) {
        line += !option.value.empty()      ? concat(flag, " ", shellWord(text))
                : values.flag(option.name) ? flag
                                           : flag + "=false";
      }
    }
  }
  return line;
}

void set(OptionValues& values, const std::string& name, const std::string& text) {
  values.erase(name);
  values.add(name, text);
}

/// The run's options, with what tracking and refining found in place of those that asked for it.
OptionValues withFoundPoses(const UnfinishedRun& run, const Path& dataset) {
  OptionValues values = run.arguments.options;
  values.erase("save-poses");
  if (!run.options.track && !run.options.refine) return values;

  for (const char* name : {"track", "track-if-needed", "refine"}) {
    if (values.isOwn(name)) values.erase(name);
  }
  if (!run.pose_file.empty()) {
    values.erase("pose-topic");
    set(values, "poses", toText(run.pose_file));
  }
  if (run.poses.deskews) set(values, "deskew", "true");
  for (const auto& [name, text] : run.poses.color_camera) set(values, name, text);

  // A preset or the dataset's own file may ask for them too.
  OptionValues asked = values;
  applyConfigAndPreset(asked, optionsOf(fuseCommand()));
  const FusionOptions left = readFusionOptions({dataset}, asked);
  if (left.track) set(values, "track", "false");
  if (left.refine) set(values, "refine", "false");
  return values;
}

/// Makes the options for one dataset of several mean what they did among the others.
void singleOut(const InputOptions& input, const DepthRange& range, OptionValues& values) {
  set(values, "min-depth", exactText(range.min_m));
  set(values, "max-depth", exactText(range.max_m));
  const RecordingOptions& recording = input.dataset.recording;
  if (recording.topics.size() > 1) set(values, "topic", recording.topics[recording.sensor]);
  if (recording.color_topics.size() > 1 && recording.sensor < recording.color_topics.size())
    set(values, "color-topic", recording.color_topics[recording.sensor]);
}

void leaveOutMeshes(OptionValues& values) {
  for (const char* name : {"output", "preview", "draw-path"}) values.erase(name);
  for (const OptionGroup& group : {meshOptions(), placementOptions()}) {
    for (const Option& option : group.options) values.erase(std::string(option.name));
  }
}

std::string sliceFrom(size_t start, const FrameSlice& slice) {
  return concat(start, ":", slice.stop ? toText(*slice.stop) : "",
                slice.step != 1 ? concat(":", slice.step) : "");
}

}  // namespace

std::string commandsToResume(const UnfinishedRun& run, size_t first_job) {
  const auto& datasets = run.plan.datasets;
  const FrameJob& next = run.plan.jobs[first_job];
  size_t first = 0;
  while (datasets[first].get() != next.dataset) ++first;
  // A texture needs the photos of all frames, and the resumed run would have only the rest.
  const bool meshes_apart = run.is_textured && datasets.size() == 1;

  UnfinishedRun resumed = run;
  std::vector<std::string> lines;
  for (size_t i = first; i < datasets.size(); ++i) {
    const InputOptions& input = run.options.inputs[i];
    OptionValues values = withFoundPoses(run, input.path);
    set(values, "resume", toText(run.volume));
    if (i == first) set(values, "frames", sliceFrom(frameIndexOf(next), input.frames));
    if (datasets.size() > 1) singleOut(input, run.plan.ranges[i], values);

    const bool is_last = i + 1 == datasets.size();
    if (is_last) resumed.volume = values.path("volume").value_or(run.volume);
    if (!is_last || meshes_apart) {
      leaveOutMeshes(values);
      set(values, "volume", toText(resumed.volume));
    }
    lines.push_back(lineOf(fuseCommand(), input.path, values));
  }
  if (meshes_apart) lines.push_back(commandToMesh(resumed));
  return join(lines, "\n");
}

std::string commandToMesh(const UnfinishedRun& run) {
  const Command mesh = meshCommand();
  OptionValues values = run.arguments.options;
  values.erase("output");
  for (const Path& path : run.meshes) values.add("output", toText(path));
  if (run.is_textured) {
    set(values, "photos", toText(run.options.inputs[0].path));
    for (const auto& [name, text] : run.poses.color_camera) set(values, name, text);
  } else {
    for (const OptionGroup& group : fusionOptionGroups()) {
      for (const Option& option : group.options) values.erase(std::string(option.name));
    }
  }
  return lineOf(mesh, run.volume, values);
}

}  // namespace tsdf
