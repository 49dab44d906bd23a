#include <algorithm>

#include "formats/image/decoders.h"

#include "base/binary.h"
#include "formats/image/image_file.h"
#include "formats/npy_array.h"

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
