#include <libdeflate.h>
#include "fuzz.h"
#include "io/image/decoders.h"

namespace tsdf {

namespace {

std::string bigEndian(size_t number) {
  return {static_cast<char>(number >> 24), static_cast<char>(number >> 16),
          static_cast<char>(number >> 8), static_cast<char>(number)};
}

std::string chunk(const std::string& body) {
  return bigEndian(body.size() - 4) + body +
         bigEndian(libdeflate_crc32(0, body.data(), body.size()));
}

/// Chance does not get past checksums, so the input is also wrapped as an image's filtered rows.
std::string asPng(size_t width, std::string rows) {
  const size_t row_bytes = 1 + 2 * width;
  rows.resize(rows.size() / row_bytes * row_bytes);
  for (size_t at = 0; at < rows.size(); at += row_bytes)
    rows[at] = static_cast<char>(static_cast<uint8_t>(rows[at]) % 5);
  static libdeflate_compressor* const deflater = libdeflate_alloc_compressor(0);
  std::string packed(libdeflate_zlib_compress_bound(deflater, rows.size()), 0);
  packed.resize(
      libdeflate_zlib_compress(deflater, rows.data(), rows.size(), packed.data(), packed.size()));
  return "\x89PNG\r\n\x1a\n" +
         chunk("IHDR" + bigEndian(width) + bigEndian(rows.size() / row_bytes) +
               std::string("\x10\0\0\0\0", 5)) +
         chunk("IDAT" + packed) + chunk("IEND");
}

}  // namespace

void fuzzOne(std::string_view input) {
  Image image;
  mayRefuse([&] { decodePng(bytesOf(input), "input", image); });
  if (input.empty()) return;
  decodePng(bytesOf(asPng(static_cast<uint8_t>(input[0]), std::string(input.substr(1)))), "input",
            image);
}

}  // namespace tsdf
