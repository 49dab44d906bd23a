#pragma once

#include <span>

#include "base/file.h"

namespace tsdf {

/// The most bytes that a chunk or a message may unpack to.
constexpr uint64_t kMaxChunkBytes = uint64_t{1} << 30;

enum class Packing : uint8_t { kNone, kBz2, kLz4, kZstd };

/// Throws InputError, starting with `where`, for a name that is none of those.
Packing packingOf(std::string_view name, const std::string& where);

/// Returns what comes before any cut or damage, up to `most_bytes`.
Bytes unpack(Packing packing, std::span<const uint8_t> packed, size_t most_bytes);

/// ROS 2 may compress each message. No message in CDR starts as those do.
bool isZstdMessage(std::span<const uint8_t> message);
/// Returns no bytes if the message is damaged or over the limit.
Bytes unpackZstdMessage(std::span<const uint8_t> message);

/// Returns false if `packed` is cut off or damaged. `unpacked` then holds what came before.
bool unpackZstdFile(const Path& packed, const Path& unpacked);

}  // namespace tsdf
