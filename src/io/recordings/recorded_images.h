#pragma once

#include "io/recordings/recorded_sensor.h"

namespace tsdf {

/// Gives the dataset of a depth topic its unit, its cameras and its colour.
void describeImages(RecordedSensor& sensor, const DatasetOptions& options, Dataset& dataset);

}  // namespace tsdf
