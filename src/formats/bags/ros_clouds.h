#pragma once

#include "formats/bags/message_reader.h"
#include "formats/geometry/cloud_file.h"

namespace tsdf {

/// Reads what follows the header of a sensor_msgs/PointCloud2. Its fields mean what a PCD file's
/// do.
void readRosCloud(MessageReader& in, Cloud& cloud);

}  // namespace tsdf
