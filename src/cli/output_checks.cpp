#include "cli/output_checks.h"

#include <algorithm>

#include "store/volume_container.h"

namespace tsdf {
namespace fs = std::filesystem;
namespace {

bool liesWithin(const Path& file, const Path& folder) {
  std::error_code error;
  const Path relative = fs::relative(file, folder, error);
  return !relative.empty() && *relative.begin() != "..";
}

std::vector<Path> filesNamedBy(const OptionValues& options) {
  std::vector<Path> files = options.paths("config");
  for (const OptionGroup& group : fusionOptionGroups()) {
    for (const Option& option : group.options) {
      if ((option.value.starts_with("FILE") || option.value == "DIR") &&
          option.name != "save-poses")
        files.push_back(pathOf(options.text(option.name).value_or("")));
    }
  }
  return files;
}

void requireNoFrameAmong(const std::vector<Path>& outputs, const Dataset& dataset) {
  // A list of all the files at once would take much of a small budget.
  constexpr size_t kFilesAtOnce = 4096;
  std::vector<Path> files = dataset.files->containers();
  for (const FrameSource& frame : dataset.frames) {
    files.insert(files.end(), {frame.file, frame.color, frame.mask, frame.confidence});
    if (files.size() >= kFilesAtOnce) requireDistinct(outputs, std::exchange(files, {}));
  }
  requireDistinct(outputs, files);
}

/// A dataset does not list its files of poses and cameras, but only a volume can have their names.
void requireNoOtherKindOfFile(const Path& volume, const Path& folder) {
  std::error_code error;
  if (!fs::is_regular_file(volume, error) || fs::is_empty(volume, error) ||
      !liesWithin(volume, folder) || isVolumeFile(volume))
    return;
  throw InputError(concat(volume, ": this is a file of the input ", folder,
                          ", and not a volume. Choose another name."));
}

}  // namespace

void requireNoInputAmong(const std::vector<Path>& outputs, const FusionPlan& plan,
                         const OptionValues& options) {
  std::vector<Path> inputs = filesNamedBy(options);
  for (const auto& dataset : plan.datasets) inputs.push_back(dataset->path);
  for (const auto& dataset : plan.datasets) inputs.push_back(dataset->pose_file);
  requireDistinct(outputs, inputs);
  if (std::ranges::none_of(outputs, [](const Path& output) { return fs::exists(output); })) return;
  for (const auto& dataset : plan.datasets) requireNoFrameAmong(outputs, *dataset);
  if (const std::optional<Path> volume = options.path("volume")) {
    for (const Path& input : inputs) {
      if (!input.empty()) requireNoOtherKindOfFile(*volume, input);
    }
  }
}

std::optional<DiskFile> lockForUpdate(const Path& output, const std::vector<Path>& inputs) {
  std::error_code error;
  const auto is_output = [&](const Path& input) { return fs::equivalent(input, output, error); };
  if (std::ranges::none_of(inputs, is_output)) return std::nullopt;
  const auto version = [&] {
    return std::pair(fs::last_write_time(output), fs::file_size(output));
  };
  const auto version_opened = version();
  DiskFile file(output);
  // A lock on a file that another run has just replaced would guard nothing.
  if (file.lock() && version() == version_opened) return file;
  throw InputError(concat(output,
                          ": another run is changing this volume. Wait for it and run this again, "
                          "or write to another volume and `merge` the two."));
}

}  // namespace tsdf
