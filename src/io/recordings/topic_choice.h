#pragma once

// Each function takes the topic that the options name, or else the only plain choice. Otherwise it
// throws InputError with the choices.

#include "io/recordings/recorded_sensor.h"

namespace tsdf {

/// Whether a name has one of the words, between any signs that are not letters.
bool hasWord(const std::string& name, std::string_view words);

Topics topicsWhere(const Recording& recording,
                   const std::function<bool(const RecordedTopic&)>& fits);
std::string namesOf(const Topics& topics);
/// The topic of that name, which must be among `choices`.
const RecordedTopic& namedTopic(const Recording& recording, const std::string& name,
                                const Topics& choices, const char* option);

/// The topic of depth images or of clouds.
const RecordedTopic& chooseSensor(const Recording& recording, const DatasetOptions& options);
/// Returns null if there is no colour.
const RecordedTopic* chooseColor(const RecordedSensor& sensor, const DatasetOptions& options);
/// The namespace that the RealSense SDK gives these images' stream, or "" if they are not its own.
std::string realSenseStreamOf(const RecordedTopic& images);
/// Returns null unless one topic plainly belongs to the images.
const RecordedTopic* findCameraInfo(const RecordedSensor& sensor, const RecordedTopic& images);

}  // namespace tsdf
