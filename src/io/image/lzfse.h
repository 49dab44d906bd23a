#pragma once

#include <span>

#include "base/file.h"

namespace tsdf {

/// Unpacks Apple's LZFSE, which Record3D keeps depth in. It takes the kinds of block that Apple
/// writes for 4 KB or more. Throws InputError, starting with `where`, also past `most_bytes`.
Bytes unpackLzfse(std::span<const uint8_t> packed, size_t most_bytes, const std::string& where);

}  // namespace tsdf
