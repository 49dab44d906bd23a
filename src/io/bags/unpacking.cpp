#include "io/bags/unpacking.h"

#include <libdeflate.h>
#include <zstd.h>

#include "base/binary.h"
#include "io/module_loader.h"
#include "io/text/text_file.h"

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

Bytes unpackPixels(std::span<const uint8_t> packed, size_t bytes) {
  if (isZstdMessage(packed)) return unpack(Packing::kZstd, packed, bytes);
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) throw std::bad_alloc();
  const auto inflate = textOf(packed).starts_with("\x1F\x8B") ? libdeflate_gzip_decompress
                                                              : libdeflate_zlib_decompress;
  Bytes pixels(bytes);
  if (inflate(inflater.get(), packed.data(), packed.size(), pixels.data(), bytes, nullptr) !=
      LIBDEFLATE_SUCCESS)
    pixels.clear();
  return pixels;
}

bool unpackZstdFile(InputFile& packed, const std::function<void(std::span<const uint8_t>)>& take) {
  constexpr uint64_t kPieceBytes = 1 << 20;
  const ZstdContext context = makeZstdContext();
  Bytes piece(kPieceBytes);
  size_t status = 0;
  for (uint64_t at = 0; at < packed.size(); at += kPieceBytes) {
    const Bytes bytes = packed.read(at, std::min(kPieceBytes, packed.size() - at));
    // The decoder holds back a frame's last input byte until it has given all of its output.
    for (ZSTD_inBuffer in{bytes.data(), bytes.size(), 0}; in.pos < in.size;) {
      ZSTD_outBuffer out{piece.data(), piece.size(), 0};
      status = ZSTD_decompressStream(context.get(), &out, &in);
      if (ZSTD_isError(status) != 0) {
        const std::string bad_download = at == 0 ? describeBadDownload(bytes) : "";
        throw InputError(concat(
            packed.path(), ": ",
            bad_download.empty() ? "the recording is damaged: zstd cannot unpack it. Copy it again."
                                 : bad_download));
      }
      take({piece.data(), out.pos});
    }
  }
  return status == 0;
}

}  // namespace tsdf
