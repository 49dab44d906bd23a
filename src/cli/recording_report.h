#pragma once

#include "cli/reporting.h"
#include "datasets/recordings/recording.h"

namespace tsdf {

/// Lists the recording's topics and its tf tree.
void reportRecording(const Recording& recording, Report& report);

}  // namespace tsdf
