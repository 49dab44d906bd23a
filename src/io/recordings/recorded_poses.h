#pragma once

#include "io/recordings/recorded_sensor.h"

namespace tsdf {

/// Gives each frame the sensor's pose at its header's time: from a file, tf or a topic.
void attachRecordedPoses(RecordedSensor& sensor, const DatasetOptions& options, Dataset& dataset);

}  // namespace tsdf
