#pragma once

#include "io/bags/message_reader.h"
#include "io/geometry/cloud_file.h"

namespace tsdf {

/// Reads what follows the header of a sensor_msgs/PointCloud2. Its fields mean what a PCD file's
/// do.
void readRosCloud(MessageReader& in, Cloud& cloud);

/// Whether the type is the CustomMsg of one of Livox's drivers, which all lay it out alike.
bool isLivoxCloud(std::string_view type);
/// Reads what follows its header. The points' times are seconds from the first one's.
void readLivoxCloud(MessageReader& in, Cloud& cloud);

}  // namespace tsdf
