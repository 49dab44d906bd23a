#pragma once

// Moves one frame onto a volume's surface, on the back end that holds the volume.

#include "volume/frames/scan_frame.h"

namespace tsdf {

class Map;

/// A pose that was found for one frame, and how well the frame fits there. The fields are those of
/// the public Alignment.
struct FoundPose {
  Pose world_from_sensor;
  bool is_lost = true;
  double overlap = 0;
  double agreement = 0;
};

/// These start from the frame's own pose. The frame must be valid, and in host memory.
FoundPose alignToField(const DepthFrame& frame, Map& map);
FoundPose alignToField(const ScanFrame& scan, Map& map);

}  // namespace tsdf
