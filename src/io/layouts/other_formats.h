#pragma once

#include "base/text.h"

namespace tsdf {

/// If the path is, or holds, a file in a well-known format that has no reader here, returns a
/// sentence that names the format and a way to convert it. Otherwise returns "".
std::string describeOtherFormat(const Path& path);

}  // namespace tsdf
