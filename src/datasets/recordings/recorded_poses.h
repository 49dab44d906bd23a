#pragma once

#include "datasets/recordings/recording.h"

namespace tsdf {

/// Gives each frame the sensor's pose at its header's time: from a file, tf or a topic.
void attachRecordedPoses(const Recording& recording, const RecordedTopic& sensor,
                         const DatasetOptions& options, Dataset& dataset);

}  // namespace tsdf
