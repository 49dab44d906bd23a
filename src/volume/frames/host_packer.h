#pragma once

#include "rules/backend/device_access.h"

namespace tsdf {

/// Packs arrays in host memory. It has no state, so all threads share it.
Packer& hostPacker();

}  // namespace tsdf
