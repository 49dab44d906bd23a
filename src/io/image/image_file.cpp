#include "io/image/image_file.h"

#include <array>
#include <cmath>

#include "base/binary.h"
#include "base/file.h"
#include "io/image/decoders.h"
#include "io/module_loader.h"
#include "io/npy_array.h"
#include "volume/frames/depth_frame.h"

namespace tsdf {
namespace {

constexpr uint64_t kMaxImageFileBytes = uint64_t{2} << 30;

std::string describe(const Image& image) {
  const char* const kinds[] = {"8-bit", "16-bit", "floating-point"};
  return concat(kinds[static_cast<int>(image.type())],
                image.channels() == 1 ? " with one channel" : " with three or more channels");
}

/// Renderers write depth into all three channels of an EXR file.
void mergeEqualChannels(Image& image) {
  const uint32_t* const bits = image.data<uint32_t>();
  for (size_t at = 0; at < 4 * image.pixels(); at += 4) {
    if (bits[at] != bits[at + 1] || bits[at] != bits[at + 2]) return;
  }
  Image grey(image.width(), image.height(), ChannelType::kFloat32, 1);
  for (size_t pixel = 0; pixel < image.pixels(); ++pixel)
    grey.data<float>()[pixel] = image.valueAt(pixel);
  image.copyFrom(grey);
}

/// What a file says of its numbers, beyond the type that they were decoded to.
struct Encoding {
  bool integers = false;
  bool linear_light = false;
};

Encoding decodeBytes(Bytes bytes, const std::string& where, ImageRole role, Image& image) {
  if (decodePng(bytes, where, image) || decodeJpeg(bytes, where, image)) return {.integers = true};
  if (decodePfm(bytes, where, image) || decodeColmapMap(bytes, where, image)) return {};
  if (decodeNpy(bytes, where, image))
    return {.integers = NpyArray(bytes, where, [](const NpyArray& /*checked*/) {}).kind != 'f'};
  if (const std::string bad_download = describeBadDownload(bytes); !bad_download.empty()) {
    throw InputError(concat(where, ": ", bad_download));
  }
  const ImageCodecs::Source source{where, &requireImageSize};
  if (textOf(bytes).starts_with("v/1\x01"))
    return {.integers = exrFormat().decode(bytes, source, role, image), .linear_light = true};
  if (role == ImageRole::kMask) revealPaletteLabels(bytes);
  return {.integers = imageCodecs().decode(bytes, source, image)};
}

/// Gives integer depths that were decoded as floats the type of a sensor's, if they fit it.
void narrowIntegers(Image& image) {
  const std::span depths(image.data<float>(), image.pixels());
  std::ranges::replace_if(depths, [](float depth) { return depth < 0 || depth >= 0x1p31F; }, 0.0F);
  if (std::ranges::max(depths) > UINT16_MAX) return;
  Image narrow(image.width(), image.height(), ChannelType::kUint16, 1);
  for (size_t pixel = 0; pixel < depths.size(); ++pixel) narrow.setValue(pixel, depths[pixel]);
  image.copyFrom(narrow);
}

/// The 8-bit sRGB level of linear light from 0 to 1.
uint32_t srgbLevelOf(float linear) {
  // The steps between levels are rounded to floats, which hides how machines' pow() differ.
  static const std::array<float, 255> steps = [] {
    std::array<float, 255> lights{};
    for (int level = 0; level < 255; ++level) {
      const double coded = (level + 0.5) / 255;
      lights[level] = static_cast<float>(coded <= 0.04045 ? coded / 12.92
                                                          : std::pow((coded + 0.055) / 1.055, 2.4));
    }
    return lights;
  }();
  return static_cast<uint32_t>(std::ranges::lower_bound(steps, linear) - steps.begin());
}

void convertToColor(const Encoding& encoding, Image& image) {
  if (image.type() == ChannelType::kUint8 && image.channels() == 4) return;
  Image stored;
  stored.copyFrom(image);
  image.reshape(stored.width(), stored.height(), ChannelType::kUint8, 4);
  const float levels[] = {1.0F, 1.0F / 257, 255.0F};
  for (size_t pixel = 0; pixel < image.pixels(); ++pixel) {
    const auto level = [&](int channel) {
      const float value = stored.valueAt(pixel, stored.channels() == 1 ? 0 : channel) *
                          levels[static_cast<int>(stored.type())];
      if (encoding.linear_light) return srgbLevelOf(value / 255);
      return static_cast<uint32_t>(value > 0 ? roundToInt(std::min(value, 255.0F)) : 0);
    };
    image.data<Rgba>()[pixel] = makeRgba(level(0), level(1), level(2));
  }
}

void convertToDepth(const Encoding& encoding, const std::string& where, Image& image) {
  if (image.channels() == 4 && image.type() == ChannelType::kFloat32) mergeEqualChannels(image);
  if (encoding.integers && image.channels() == 1 && image.type() == ChannelType::kFloat32)
    narrowIntegers(image);
  if (image.channels() == 1 && image.type() != ChannelType::kUint8) return;
  throw InputError(concat(where, ": the depth image is ", describe(image),
                          "; it must have one channel, 16-bit or floating-point. Use the sensor's "
                          "raw depth, not a preview of it."));
}

void decodeForRole(Bytes bytes, const std::string& where, ImageRole role, Image& image) {
  const Encoding encoding = decodeBytes(std::move(bytes), where, role, image);
  if (role == ImageRole::kDepth) convertToDepth(encoding, where, image);
  if (role == ImageRole::kColor) convertToColor(encoding, image);
}

}  // namespace

void requireImageSize(int64_t width, int64_t height, const std::string& where) {
  if (std::min(width, height) >= 1 && std::max(width, height) <= kMaxImageSide) return;
  throw InputError(concat(where, ": the image is ", width, "x", height,
                          ", and a side must be from 1 to ", kMaxImageSide,
                          " pixels. Scale it down, or replace the file if it is damaged."));
}

void readImageFile(const Path& path, ImageRole role, Image& image) {
  decodeForRole(readFile(path, kMaxImageFileBytes), toText(path), role, image);
}

void decodeImageFile(std::span<const uint8_t> bytes, const std::string& where, ImageRole role,
                     Image& image) {
  decodeForRole({bytes.begin(), bytes.end()}, where, role, image);
}

void readImage(const Path& path, Image& image) { readImageFile(path, ImageRole::kMask, image); }

void readDepthImage(const Path& path, Image& image) {
  readImageFile(path, ImageRole::kDepth, image);
}

void readColorImage(const Path& path, Image& image) {
  readImageFile(path, ImageRole::kColor, image);
}

bool holdsIntegerDepth(const Path& path) {
  Image image;
  return decodeBytes(readFile(path, kMaxImageFileBytes), toText(path), ImageRole::kDepth, image)
      .integers;
}

Output pictureOutput(const Path& path) {
  if (!isPicturePath(path))
    throw InputError(concat(path, ": the extension is not that of a picture. Use .png or .jpg."));
  Output picture(path);
  picture.kind.name = "a picture in colour";
  // A PNG file of depths, or a mask, is grey or has a palette. Byte 25 gives its type of colour.
  picture.kind.excludes = [](std::string_view start) {
    return start.size() > 25 && start.substr(1, 3) == "PNG" && start[25] != 2 && start[25] != 6;
  };
  return picture;
}

void writeImage(const Path& path, const Image& image) {
  writeFile(path, imageCodecs().encode(image, extensionOf(path), toText(path)));
}

bool isPicturePath(const Path& path) {
  const std::string extension = extensionOf(path);
  return extension == ".png" || extension == ".jpg" || extension == ".jpeg";
}

}  // namespace tsdf
