#include "io/layouts/layouts.h"

#include "io/recordings/recorded_sensor.h"
#include "io/recordings/topic_choice.h"

namespace tsdf {
namespace {

void listSensorFrames(const Recording& recording, const RecordedTopic& sensor, Dataset& dataset) {
  if (sensor.frame_names.size() > 1) {
    throw InputError(concat(sensor.name, " mixes the frames ",
                            join({sensor.frame_names.begin(), sensor.frame_names.end()}, ", "),
                            ". Record each sensor on a topic of its own."));
  }
  if (sensor.clock_restart > 0) {
    throw InputError(
        concat("the clock of ", sensor.name, " jumps back at its message ", sensor.clock_restart,
               ", as when a simulator restarts. Cut the recording there, and fuse the parts."));
  }
  dataset.frames.resize(sensor.frames.size());
  for (size_t i = 0; i < sensor.frames.size(); ++i) {
    dataset.frames[i].file = recording.pathOf(sensor, i);
    dataset.frames[i].time_s = sensor.frames[i].time_s;
  }
  dataset.start_s = recording.first_s + sensor.clock_lead_s;
  dataset.notes.push_back(concat(sensor.isImage() ? "depth" : "clouds", " from ", sensor.name));
  if (sensor.untimed > 0) {
    dataset.warnings.push_back(concat(recording.path, ": ", countText(sensor.untimed, "header"),
                                      " of ", sensor.name,
                                      " had no time, so the time of recording stands in"));
  }
}

}  // namespace

std::optional<Dataset> readRosRecording(const Path& path, const DatasetOptions& options) {
  const std::shared_ptr<const Recording> recording = openRecording(path, options);
  if (!recording) return std::nullopt;
  Dataset dataset;
  dataset.files = recording;
  if (options.sensor == 0) dataset.warnings = recording->warnings;
  // A cut may be why a topic is missing.
  const Message start(
      path, recording->warnings.empty() ? std::string(": ") : std::string(", which was cut off: "));
  withErrorsStarting(start, [&] {
    RecordedSensor sensor(*recording, chooseSensor(*recording, options), options);
    listSensorFrames(*recording, sensor.topic, dataset);
    if (sensor.topic.isImage()) {
      describeImages(sensor, options, dataset);
    } else {
      dataset.scans = options.cloudOptions();
      dataset.scans->has_poses = true;
      dataset.default_voxel_m = 0;
      dataset.default_range = {};
    }
    attachRecordedPoses(sensor, options, dataset);
    sensor.noteWhatIsPassedOver(options, dataset);
  });
  return dataset;
}

}  // namespace tsdf
