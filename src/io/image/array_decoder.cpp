#include <algorithm>
#include <bit>
#include <cmath>

#include "io/image/decoders.h"

#include "base/binary.h"
#include "io/image/image_file.h"
#include "io/npy_array.h"
#include "io/text/text_file.h"

namespace tsdf {

bool decodeNpy(std::span<const uint8_t> bytes, const std::string& where, Image& image) {
  if (!textOf(bytes).starts_with(kNpySignature)) return false;
  std::vector<int64_t> sides;
  const NpyArray array(bytes, where + ": the array", [&](const NpyArray& header) {
    sides = header.shape;
    if (sides.size() > 2) std::erase(sides, 1);
    if (sides.size() != 2) {
      std::vector<std::string> shape(header.shape.size());
      std::ranges::transform(header.shape, shape.begin(),
                             [](int64_t side) { return concat(side); });
      throw InputError(concat(where, ": the array's shape is (", join(shape, ", "),
                              "). Save one image in a file, as (height, width)."));
    }
    requireImageSize(sides[1], sides[0], where);
  });
  const auto height = static_cast<size_t>(sides[0]);
  const auto width = static_cast<size_t>(sides[1]);
  const bool is_small_integer = array.kind != 'f' && array.kind != 'i' && array.item_bytes <= 2;
  const ChannelType integers = array.item_bytes == 1 ? ChannelType::kUint8 : ChannelType::kUint16;
  image.reshape(static_cast<int>(width), static_cast<int>(height),
                is_small_integer ? integers : ChannelType::kFloat32, 1);
  if (!array.fortran_order && !array.big_endian &&
      (is_small_integer || (array.kind == 'f' && array.item_bytes == 4))) {
    std::ranges::copy(array.data, image.data<uint8_t>());
    return true;
  }
  for (size_t pixel = 0; pixel < image.pixels(); ++pixel) {
    image.setValue(
        pixel, static_cast<float>(
                   array.at(array.fortran_order ? pixel % width * height + pixel / width : pixel)));
  }
  return true;
}

bool decodePfm(std::span<const uint8_t> bytes, const std::string& where, Image& image) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const std::string_view start = textOf(bytes).substr(0, 256);
  if (start.find_first_of(kBlanks) != 2 || !(start.starts_with("Pf") || start.starts_with("PF")))
    return false;
  ByteReader in(bytes, where + ": the PFM file is damaged or cut off. Copy or export it again.");
  size_t end = 2;
  const auto next_number = [&] {
    const size_t first = start.find_first_not_of(kBlanks, end);
    end = start.find_first_of(kBlanks, first);
    if (end == std::string_view::npos) in.fail();
    const double number = parseNumber(start.substr(first, end - first)).value_or(0);
    if (!(std::fabs(number) > 1e-15 && std::fabs(number) < 1e15)) in.fail();
    return number;
  };
  const auto width = static_cast<int64_t>(next_number());
  const auto height = static_cast<int64_t>(next_number());
  // A negative scale marks little-endian floats. They are divided by its size, as in OpenCV.
  const double scale = next_number();
  const auto factor = static_cast<float>(1 / std::fabs(scale));
  requireImageSize(width, height, where);
  const int64_t channels = start[1] == 'F' ? 3 : 1;
  const uint64_t data_bytes = sizeof(float) * width * height * channels;
  const bool ends_in_crlf =
      start.substr(end).starts_with("\r\n") && bytes.size() > end + 1 + data_bytes;
  in.take(end + (ends_in_crlf ? 2 : 1));
  if (in.left() < data_bytes) in.fail();

  image.reshape(static_cast<int>(width), static_cast<int>(height), ChannelType::kFloat32,
                channels == 1 ? 1 : 4);
  // The rows run from the bottom up.
  for (int64_t row = height - 1; row >= 0; --row) {
    float* pixel = image.data<float>() + row * width * image.channels();
    for (int64_t column = 0; column < width; ++column, pixel += image.channels()) {
      for (int channel = 0; channel < channels; ++channel) {
        auto value = in.get<std::array<uint8_t, 4>>();
        if (scale > 0) std::ranges::reverse(value);
        pixel[channel] = std::bit_cast<float>(value) * factor;
      }
      if (channels == 3) pixel[3] = 1;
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
      ByteReader(bytes.subspan(length), where + ": the array is cut off. Copy or export it again.")
          .take(sides[0] * sides[1] * sizeof(float));
  image.reshape(static_cast<int>(sides[0]), static_cast<int>(sides[1]), ChannelType::kFloat32, 1);
  std::ranges::copy(values, image.data<uint8_t>());
  return true;
}

}  // namespace tsdf
