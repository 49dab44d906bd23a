#include "io/image/decoders.h"

#include <libdeflate.h>

#include <set>

#include "base/binary.h"
#include "base/file.h"
#include "io/image/image_file.h"

namespace tsdf {
namespace {

constexpr std::string_view kSignature = "\x89PNG\r\n\x1a\n";
/// No deflate stream grows more than this.
constexpr size_t kMostInflation = 1032;

uint32_t bigEndian(std::span<const uint8_t> bytes) {
  return uint32_t{bytes[0]} << 24 | uint32_t{bytes[1]} << 16 | uint32_t{bytes[2]} << 8 | bytes[3];
}

struct Chunks {
  int width = 0;
  int height = 0;
  bool plain_grey16 = false;
  Bytes deflated;
};

Chunks readChunks(std::span<const uint8_t> bytes, const std::string& where,
                  const std::string& damaged) {
  ByteReader in(bytes, where + ": the PNG file is cut off. Copy or download it again.");
  Chunks found;
  found.deflated.reserve(bytes.size());
  while (true) {
    const uint32_t size = bigEndian(in.take(4));
    const auto chunk = in.take(uint64_t{size} + 4);
    const std::string_view type = textOf(chunk.first(4));
    const auto data = chunk.subspan(4);
    const bool intact = libdeflate_crc32(0, chunk.data(), chunk.size()) == bigEndian(in.take(4));
    if (!intact || (type == "IHDR") != (found.width == 0)) throw InputError(damaged);
    if (type == "IEND") return found;
    if (type == "IHDR") {
      if (size != 13) throw InputError(damaged);
      requireImageSize(bigEndian(data), bigEndian(data.subspan(4)), where);
      found.width = static_cast<int>(bigEndian(data));
      found.height = static_cast<int>(bigEndian(data.subspan(4)));
      // 16 bits, grey, deflate, the usual filters, not interlaced.
      found.plain_grey16 = textOf(data.subspan(8)) == std::string_view("\x10\0\0\0\0", 5);
    } else if (type == "IDAT") {
      const size_t held = found.deflated.size();
      found.deflated.resize(held + size);
      std::ranges::copy(data, found.deflated.begin() + static_cast<ptrdiff_t>(held));
    } else if (type[0] < 'a' || type[0] > 'z') {
      // A capital marks a chunk that a decoder must understand.
      found.plain_grey16 = false;
    }
  }
}

/// An optimiser stores a picture with a palette of distinct colours, in any order. Such a palette
/// is all grey, or has black elsewhere than at index 0, where labels have their background.
bool isPictureOfMask(std::span<const uint8_t> palette) {
  std::set<std::string_view> colors;
  bool all_grey = true;
  bool has_late_black = false;
  for (size_t at = 0; at + 3 <= palette.size(); at += 3) {
    const bool is_grey = palette[at] == palette[at + 1] && palette[at] == palette[at + 2];
    all_grey &= is_grey;
    has_late_black |= at > 0 && is_grey && palette[at] == 0;
    if (!colors.insert(textOf(palette.subspan(at, 3))).second) return false;
  }
  return all_grey || has_late_black;
}

}  // namespace

void revealPaletteLabels(std::span<uint8_t> bytes) {
  if (!textOf(bytes).starts_with(kSignature)) return;
  // A chunk is its data's size, its type, the data and a checksum of the last two.
  auto chunk = bytes.subspan(kSignature.size());
  for (; textOf(chunk.subspan(4, 4)) != "PLTE";
       chunk = chunk.subspan(size_t{12} + bigEndian(chunk))) {
    if (textOf(chunk.subspan(4, 4)) == "IEND") return;
  }
  const auto palette = chunk.subspan(8, bigEndian(chunk));
  if (isPictureOfMask(palette)) return;
  for (size_t at = 0; at < palette.size(); ++at) palette[at] = static_cast<uint8_t>(at / 3);
  const uint32_t checksum = libdeflate_crc32(0, &chunk[4], 4 + palette.size());
  for (size_t i = 0; i < 4; ++i)
    chunk[8 + palette.size() + i] = static_cast<uint8_t>(checksum >> (24 - 8 * i));
}

bool decodePng(std::span<const uint8_t> bytes, const std::string& where, Image& image) {
  if (!textOf(bytes).starts_with(kSignature)) return false;
  const std::string damaged = where + ": the PNG file is damaged. Copy or download it again.";
  const Chunks png = readChunks(bytes.subspan(kSignature.size()), where, damaged);
  if (!png.plain_grey16) return false;

  const size_t row_bytes = 1 + 2 * static_cast<size_t>(png.width);
  const size_t filtered_bytes = row_bytes * png.height;
  if (filtered_bytes / kMostInflation > png.deflated.size()) throw InputError(damaged);
  // The buffer is kept for the thread's next image: fresh memory would cost as much as inflating.
  thread_local std::vector<uint8_t> buffer;
  thread_local const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)>
      inflater(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) throw std::bad_alloc();
  buffer.resize(std::max(buffer.size(), filtered_bytes + 2 * kUnfilterMarginBytes));
  uint8_t* const filtered = buffer.data() + kUnfilterMarginBytes;
  const libdeflate_result result = libdeflate_zlib_decompress(
      inflater.get(), png.deflated.data(), png.deflated.size(), filtered, filtered_bytes, nullptr);
  // Data left over after the last row is a quirk that OpenCV knows how to judge.
  if (result == LIBDEFLATE_INSUFFICIENT_SPACE) return false;
  if (result != LIBDEFLATE_SUCCESS) throw InputError(damaged);
  for (size_t at = 0; at < filtered_bytes; at += row_bytes) {
    if (filtered[at] > 4) throw InputError(damaged);
  }
  image.reshape(png.width, png.height, ChannelType::kUint16, 1);
  return unfilterGrey16(filtered, png.width, png.height, image.data<uint16_t>());
}

}  // namespace tsdf
