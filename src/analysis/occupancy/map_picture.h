#pragma once

#include "analysis/occupancy/floor_plan.h"
#include "sensor/image.h"

namespace tsdf {

/// The most memory that mapPicture() and its result take.
size_t mapPictureBytes(const FloorPlan& plan);

/// The map in ROS's greys, with the sensor's path from blue at its start to red. A small map is
/// enlarged. In a very large one, a pixel shows the worst of its cells.
Image mapPicture(const FloorPlan& plan);

}  // namespace tsdf
