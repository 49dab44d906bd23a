#include "formats/bags/unpacking.h"

#include <zstd.h>

#include "base/binary.h"
#include "formats/module_loader.h"
#include "formats/text/text_file.h"

namespace tsdf {
namespace {

using ZstdContext = std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)>;

ZstdContext makeZstdContext() {
  ZstdContext context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  return context;
}

size_t unpackZstd(std::span<const uint8_t> packed, std::span<uint8_t> unpacked) {
  const ZstdContext context = makeZstdContext();
  // One call needs no window of its own, but gives nothing of data that is cut off.
  const size_t whole = ZSTD_decompressDCtx(context.get(), unpacked.data(), unpacked.size(),
                                           packed.data(), packed.size());
  if (ZSTD_isError(whole) == 0) return whole;
  ZSTD_inBuffer in{packed.data(), packed.size(), 0};
  ZSTD_outBuffer out{unpacked.data(), unpacked.size(), 0};
  return ZSTD_isError(ZSTD_decompressStream(context.get(), &out, &in)) != 0 ? 0 : out.pos;
}

}  // namespace

Packing packingOf(std::string_view name, const std::string& where) {
  if (name.empty() || name == "none") return Packing::kNone;
  if (name == "bz2") return Packing::kBz2;
  if (name == "lz4") return Packing::kLz4;
  if (name == "zstd") return Packing::kZstd;
  throw InputError(concat(where, ": a chunk is compressed as ", quotedText(name),
                          ". Write the recording again, plain or with lz4, bz2 or zstd."));
}

Bytes unpack(Packing packing, std::span<const uint8_t> packed, size_t most_bytes) {
  if (packing == Packing::kNone) return {packed.begin(), packed.end()};
  Bytes bytes(most_bytes);
  bytes.resize(packing == Packing::kZstd  ? unpackZstd(packed, bytes)
               : packing == Packing::kLz4 ? bagLibraries().unpackLz4(packed, bytes)
                                          : bagLibraries().unpackBz2(packed, bytes));
  return bytes;
}

bool isZstdMessage(std::span<const uint8_t> message) {
  return textOf(message).starts_with("\x28\xB5\x2F\xFD");
}

Bytes unpackZstdMessage(std::span<const uint8_t> message) {
  const uint64_t bytes = ZSTD_getFrameContentSize(message.data(), message.size());
  return bytes <= kMaxChunkBytes ? unpack(Packing::kZstd, message, bytes) : Bytes();
}

bool unpackZstdFile(const Path& packed, const Path& unpacked) {
  constexpr uint64_t kPieceBytes = 1 << 20;
  const ZstdContext context = makeZstdContext();
  InputFile input(packed);
  OutputFile output(unpacked);
  Bytes piece(kPieceBytes);
  size_t status = 0;
  for (uint64_t at = 0; at < input.size() && ZSTD_isError(status) == 0; at += kPieceBytes) {
    const Bytes bytes = input.read(at, std::min(kPieceBytes, input.size() - at));
    // The decoder holds back a frame's last input byte until it has given all of its output.
    for (ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
         in.pos < in.size && ZSTD_isError(status) == 0;) {
      ZSTD_outBuffer out{piece.data(), piece.size(), 0};
      status = ZSTD_decompressStream(context.get(), &out, &in);
      output.write(piece.data(), out.pos);
    }
  }
  output.commit();
  return status == 0;
}

}  // namespace tsdf
