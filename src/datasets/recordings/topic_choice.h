#pragma once

// Each function takes the topic that the options name, or else the only plain choice. Otherwise it
// throws InputError with the choices.

#include "datasets/recordings/recording.h"

namespace tsdf {

using Topics = std::vector<const RecordedTopic*>;

Topics topicsWhere(const Recording& recording,
                   const std::function<bool(const RecordedTopic&)>& fits);
std::string namesOf(const Topics& topics);
/// The topic of that name, which must be among `choices`.
const RecordedTopic& namedTopic(const Recording& recording, const std::string& name,
                                const Topics& choices, const char* option);

/// The topic of depth images or of clouds.
const RecordedTopic& chooseSensor(const Recording& recording, const RecordingOptions& options);
/// Returns null if there is no colour.
const RecordedTopic* chooseColor(const Recording& recording, const RecordedTopic& depth,
                                 const RecordingOptions& options);
/// Returns null unless one topic plainly belongs to the images.
const RecordedTopic* findCameraInfo(const Recording& recording, const RecordedTopic& images);

}  // namespace tsdf
