#include "pipeline/options/fusion_options.h"

#include <algorithm>
#include <set>

#include "io/datasets/folder.h"
#include "io/recordings/recording.h"
#include "pipeline/options/config_file.h"
#include "pipeline/options/option_tables.h"

namespace tsdf {
namespace {

void requireAtMostOne(bool has_both, const Message& both) {
  if (has_both) throw InputError(Message(both, ". Keep one."));
}

/// Checks the options against each other, and spells the names of a recording as it does.
DatasetOptions datasetOptionsOf(const InputOptions& given) {
  DatasetOptions options;
  static_cast<InputOptions&>(options) = given;
  requireAtMostOne(options.pose_topic && options.poses,
                   Message("{pose-topic} and {poses} both give the poses"));
  requireAtMostOne(options.view_direction && options.sensor_position_m,
                   Message("{sensor-position} and {view-direction} both say where the sensor was"));
  requireAtMostOne(!options.distortion.empty() && !options.fisheye.empty(),
                   Message("{distortion} and {fisheye} both describe the lens"));
  if (options.view_direction == std::array<double, 3>{})
    throw InputError(Message("{view-direction}: '0,0,0' is not a direction."));
  if (options.no_color) options.color.reset();

  for (auto* topics : {&options.topics, &options.color_topics}) {
    for (std::string& name : *topics) name.insert(0, name.starts_with('/') ? "" : "/");
  }
  for (auto* frame : {&options.world_frame, &options.body_frame}) {
    if (*frame && (*frame)->starts_with('/')) (*frame)->erase(0, 1);
  }
  if (std::set(options.topics.begin(), options.topics.end()).size() < options.topics.size())
    throw InputError(Message("{topic}: this is not a list of different topics. Name each once."));
  return options;
}

bool lacksPoses(const Path& path, DatasetOptions options) {
  options.track = true;
  return std::ranges::none_of(openDataset(path, options).frames,
                              [](const FrameSource& frame) { return frame.why_no_pose.empty(); });
}

/// Each sensor of a ROS recording is a dataset of its own.
void addSensors(DatasetInput input, std::vector<DatasetInput>& inputs) {
  DatasetOptions& options = input.dataset;
  const bool has_several = options.topics.size() > 1 && !filesOfRecording(input.path).empty();
  for (; options.sensor < (has_several ? options.topics.size() : 1); ++options.sensor)
    inputs.push_back(input);
}

/// There is one volume, so what a dataset's file says of it holds for all datasets.
void takeVolumeOptions(FuseOptions& own, FusionOptions& shared) {
  const std::vector<Option> own_rows = volumeRows(own).options;
  const std::vector<Option> shared_rows = volumeRows(shared).options;
  for (size_t i = 0; i < own_rows.size(); ++i) {
    const std::string name(own_rows[i].name);
    const GivenOptions::Origin* origin = own.given.origin(name);
    if (origin == nullptr || origin->place.empty()) continue;
    const GivenOptions::Origin* earlier = shared.given.origin(name);
    if (earlier != nullptr && own_rows[i].values() != shared_rows[i].values()) {
      throw InputError(Message(earlier->place, ": ", name, " and ", origin->place, ": ", name,
                               " differ, and one run can have only one. Pass ", Setting{name},
                               " to choose."));
    }
    shared_rows[i].assign(own_rows[i].values());
    shared.given.add(name, *origin);
  }
}

}  // namespace

FusionOptions resolveFusion(const std::vector<Path>& datasets, const FuseOptions& asked) {
  if (datasets.empty()) throw InputError("there is no dataset. Name one, or several.");
  FusionOptions options;
  static_cast<VolumeOptions&>(options) = asked;
  options.given = asked.given;
  options.save_poses = asked.save_poses;
  options.backend = asked.backend;

  for (const Path& path : datasets) {
    FuseOptions own = asked;
    if (const Path file = Folder(path).find({"tsdf_fuse.yaml", "tsdf_fuse.yml"}); !file.empty()) {
      OptionTable table = contentTableOf(own);
      fillFromFile(file, table);
      takeVolumeOptions(own, options);
    }
    DatasetOptions reading = datasetOptionsOf(own);
    if (own.track_if_needed && !own.given.has("track")) reading.track = lacksPoses(path, reading);
    if (!own.given.has("balance-colors")) reading.balance_colors |= reading.refine;
    reading.balance_colors &= !reading.no_color;
    options.track |= reading.track;
    options.refine |= reading.refine;
    addSensors({path, reading}, options.inputs);
  }
  if (options.carve && options.free_space) {
    throw InputError(
        Message("{free-space} already clears what frames saw through. Leave out {carve}."));
  }
  return options;
}

FusionOptions resolveReading(const std::vector<Path>& datasets, const InputOptions& reading,
                             const GivenOptions& given) {
  FuseOptions asked;
  static_cast<InputOptions&>(asked) = reading;
  asked.given = given;
  return resolveFusion(datasets, asked);
}

}  // namespace tsdf
