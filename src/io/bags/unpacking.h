#pragma once

#include <functional>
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

/// Unpacks zstd, gzip or zlib, whichever the data starts as. Returns fewer than `bytes` for damage.
Bytes unpackPixels(std::span<const uint8_t> packed, size_t bytes);

/// Gives the content piece by piece. Returns false if it is cut off, and throws InputError if it is
/// damaged.
bool unpackZstdFile(InputFile& packed, const std::function<void(std::span<const uint8_t>)>& take);

}  // namespace tsdf
