#pragma once

#include "io/recordings/recording.h"
#include "pipeline/reporting.h"

namespace tsdf {

/// Lists the recording's topics and its tf tree.
void reportRecording(const Recording& recording, Report& report);

}  // namespace tsdf
