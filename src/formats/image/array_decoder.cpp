#include "formats/image/decoders.h"

#include <bit>
#include <charconv>
#include <cmath>

#include "base/binary.h"
#include "formats/image/image_file.h"
#include "formats/text/text_file.h"

namespace tsdf {
namespace {

constexpr std::string_view kNpySignature = "\x93NUMPY";

/// What follows the key in the header's Python dictionary.
std::string_view valueOf(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  return colon == std::string_view::npos ? "" : trimmed(header.substr(colon + 1));
}

/// The whole numbers in a text, whatever separates them. One that is too large counts as 0.
std::vector<int64_t> wholeNumbers(std::string_view text) {
  std::vector<int64_t> numbers;
  for (size_t at = 0; (at = text.find_first_of("0123456789", at)) != std::string_view::npos;) {
    at = std::from_chars(text.data() + at, text.data() + text.size(), numbers.emplace_back()).ptr -
         text.data();
  }
  return numbers;
}

float fromHalf(uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31);
  if (exponent == 31) return std::nanf("");
  const auto digits = static_cast<float>((bits & 1023) + (exponent > 0 ? 1024 : 0));
  return std::ldexp((bits & 0x8000) != 0 ? -digits : digits, std::max(exponent, 1) - 25);
}

struct Element {
  char kind = 0;
  size_t bytes = 0;
  bool big_endian = false;

  [[nodiscard]] float read(const uint8_t* at) const {
    uint64_t bits = 0;
    for (size_t i = 0; i < bytes; ++i) bits = bits << 8 | at[big_endian ? i : bytes - 1 - i];
    if (kind == 'i') {
      const size_t spare = 64 - 8 * bytes;
      return static_cast<float>(static_cast<int64_t>(bits << spare) >> spare);
    }
    if (kind != 'f') return static_cast<float>(bits);
    if (bytes == 2) return fromHalf(bits);
    if (bytes == 4) return std::bit_cast<float>(static_cast<uint32_t>(bits));
    return static_cast<float>(std::clamp(std::bit_cast<double>(bits), -1e38, 1e38));
  }

  [[nodiscard]] ChannelType storedAs() const {
    if (kind == 'f' || kind == 'i' || bytes > 2) return ChannelType::kFloat32;
    return bytes == 1 ? ChannelType::kUint8 : ChannelType::kUint16;
  }
};

Element elementOf(std::string_view description, const std::string& where) {
  for (const std::string_view type :
       {"f2", "f4", "f8", "u1", "u2", "u4", "u8", "i2", "i4", "i8", "b1"}) {
    if (description.size() >= 5 && description.substr(2, 2) == type &&
        description[4] == description[0])
      return {type[0], static_cast<size_t>(type[1] - '0'), description[1] == '>'};
  }
  throw InputError(concat(where, ": the array's type, ",
                          quotedText(description.substr(0, description.find(','))),
                          ", is not a plain number. Save it as float32."));
}

std::string cutOff(const std::string& where) {
  return where + ": the array is cut off. Copy or export it again.";
}

}  // namespace

bool decodeNpy(std::span<const uint8_t> bytes, const std::string& where, Image& image) {
  if (!textOf(bytes).starts_with(kNpySignature)) return false;
  ByteReader in(bytes.subspan(kNpySignature.size()), cutOff(where));
  const uint8_t major_version = in.take(2)[0];
  const std::string_view header =
      textOf(in.take(major_version == 1 ? in.get<uint16_t>() : in.get<uint32_t>()));
  const Element element = elementOf(valueOf(header, "descr"), where);
  std::string_view shape = valueOf(header, "shape");
  shape = shape.substr(0, shape.find(')') + 1);
  std::vector<int64_t> sides = wholeNumbers(shape);
  if (sides.size() > 2) std::erase(sides, 1);
  if (sides.size() != 2) {
    throw InputError(concat(where, ": the array's shape is ", quotedText(shape),
                            ". Save one image in a file, as (height, width)."));
  }
  requireImageSize(sides[1], sides[0], where);
  const auto height = static_cast<size_t>(sides[0]);
  const auto width = static_cast<size_t>(sides[1]);
  const uint8_t* const values = in.take(width * height * element.bytes).data();
  const bool by_columns = valueOf(header, "fortran_order").starts_with("True");

  image.reshape(static_cast<int>(width), static_cast<int>(height), element.storedAs(), 1);
  if (!by_columns && !element.big_endian && element.kind != 'i' &&
      element.bytes == image.channelBytes() && (element.kind == 'f' || element.bytes < 4)) {
    std::copy_n(values, image.bytes(), image.data<uint8_t>());
    return true;
  }
  for (size_t pixel = 0; pixel < image.pixels(); ++pixel) {
    const size_t index = by_columns ? pixel % width * height + pixel / width : pixel;
    const float value = element.read(values + index * element.bytes);
    if (image.type() == ChannelType::kFloat32) {
      image.data<float>()[pixel] = value;
    } else if (image.type() == ChannelType::kUint16) {
      image.data<uint16_t>()[pixel] = static_cast<uint16_t>(value);
    } else {
      image.data<uint8_t>()[pixel] = static_cast<uint8_t>(value);
    }
  }
  return true;
}

bool decodeColmapMap(std::span<const uint8_t> bytes, const std::string& where, Image& image) {
  const std::string_view start = textOf(bytes).substr(0, 64);
  size_t length = 0;
  for (int field = 0; field < 3; ++field) {
    const size_t end = start.find_first_not_of("0123456789", length);
    if (end == length || end == std::string_view::npos || start[end] != '&') return false;
    length = end + 1;
  }
  const std::vector<int64_t> sides = wholeNumbers(start.substr(0, length));
  if (sides[2] != 1) {
    throw InputError(concat(where, ": the map has ", sides[2],
                            " channels, and depth has 1. Use a file of stereo/depth_maps."));
  }
  requireImageSize(sides[0], sides[1], where);
  const auto values =
      ByteReader(bytes.subspan(length), cutOff(where)).take(sides[0] * sides[1] * sizeof(float));
  image.reshape(static_cast<int>(sides[0]), static_cast<int>(sides[1]), ChannelType::kFloat32, 1);
  std::ranges::copy(values, image.data<uint8_t>());
  return true;
}

}  // namespace tsdf
