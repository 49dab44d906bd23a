#pragma once

#include "base/text.h"

namespace tsdf {

/// The files of the ROS recording at `path`, in order, or none if it is not one. A folder holds the
/// files that its metadata.yaml lists, or else those whose names count from _0. Throws InputError.
std::vector<Path> filesOfRecording(const Path& path);

}  // namespace tsdf
