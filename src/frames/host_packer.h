#pragma once

#include "backend/device_access.h"

namespace tsdf {

/// It has no state, so all threads share it.
Packer& hostPacker();

}  // namespace tsdf
