#include "io/bags/ros_messages.h"

#include "base/message.h"
#include "io/bags/unpacking.h"
#include "io/image/image_file.h"
#include "io/text/heading.h"
#include "io/text/text_file.h"
#include "rules/voxel.h"

namespace tsdf {
namespace {

/// Where red, green and blue lie in a pixel's bytes. Of 16 bits, the place is that of the first
/// byte.
struct ColorLayout {
  std::string_view encodings;
  size_t pixel_bytes;
  std::array<size_t, 3> places;
  bool has_16_bits = false;
};

constexpr ColorLayout kColorLayouts[] = {
    {"rgb8", 3, {0, 1, 2}},        {"bgr8 8uc3", 3, {2, 1, 0}},    {"rgba8", 4, {0, 1, 2}},
    {"bgra8 8uc4", 4, {2, 1, 0}},  {"mono8 8uc1", 1, {0, 0, 0}},   {"rgb16", 6, {0, 2, 4}, true},
    {"bgr16", 6, {4, 2, 0}, true}, {"rgba16", 8, {0, 2, 4}, true}, {"bgra16", 8, {4, 2, 0}, true}};

constexpr std::string_view kLumaFirst = "yuyv yuv422_yuy2";
constexpr std::string_view kChromaFirst = "uyvy yuv422";

constexpr std::string_view kPngStart = "\x89PNG";

PixelKind pixelKindOf(const std::string& encoding) {
  const std::string name = lowerCase(encoding.substr(0, encoding.find(';')));
  if (isAmong(name, "16uc1 mono16")) return PixelKind::kIntegerDepth;
  if (name == "32fc1") return PixelKind::kFloatDepth;
  const bool is_color = name.starts_with("rgb") || name.starts_with("bgr") ||
                        isAmong(name, "8uc3 8uc4 jpeg jpg png") || isAmong(name, kLumaFirst) ||
                        isAmong(name, kChromaFirst);
  return is_color ? PixelKind::kColor : PixelKind::kOther;
}

/// The count of components in a JPEG's frame header (ITU T.81, B.2.2), or 0 if it has none.
int componentsOfJpeg(std::span<const uint8_t> jpeg) {
  for (size_t at = 2; at + 9 < jpeg.size() && jpeg[at] == 0xFF;) {
    const uint8_t marker = jpeg[at + 1];
    if (marker >= 0xC0 && marker <= 0xC3) return jpeg[at + 9];
    at += marker == 0xFF ? 1 : 2 + numberAt<uint16_t>(&jpeg[at + 2], true);
  }
  return 0;
}

PixelKind pixelKindOfFile(std::span<const uint8_t> file, const std::string& format) {
  const PixelKind named = pixelKindOf(format);
  if (textOf(file).starts_with("\xFF\xD8\xFF"))
    return componentsOfJpeg(file) == 1 ? PixelKind::kOther : PixelKind::kColor;
  constexpr size_t kBitsAt = 24;
  constexpr size_t kColorTypeAt = 25;
  if (!textOf(file).starts_with(kPngStart) || file.size() <= kColorTypeAt ||
      named == PixelKind::kFloatDepth)
    return named;
  if ((file[kColorTypeAt] & 2) != 0) return PixelKind::kColor;
  return file[kBitsAt] == 16 && !format.starts_with("bayer") ? PixelKind::kIntegerDepth
                                                             : PixelKind::kOther;
}

/// Rows of pixels, as an Image has them.
struct RawImage {
  int height = 0;
  int width = 0;
  std::string encoding;
  bool big_endian = false;
  size_t row_bytes = 0;
  std::span<const uint8_t> bytes;

  void setSize(int64_t columns, int64_t rows, const std::string& where) {
    requireImageSize(columns, rows, where);
    width = static_cast<int>(columns);
    height = static_cast<int>(rows);
  }
  [[nodiscard]] bool holds(size_t pixel_bytes) const {
    return row_bytes >= pixel_bytes * width && bytes.size() >= row_bytes * height;
  }
  [[nodiscard]] const uint8_t* row(int y) const { return bytes.data() + y * row_bytes; }
};

RawImage readRawImage(MessageReader& in) {
  RawImage raw;
  const auto rows = in.get<uint32_t>();
  raw.setSize(in.get<uint32_t>(), rows, in.where());
  raw.encoding = in.getText();
  raw.big_endian = in.get<uint8_t>() != 0;
  raw.row_bytes = in.get<uint32_t>();
  raw.bytes = in.getBytes();
  return raw;
}

/// Returns the image with its bytes still packed, if the format is one of raw rows. The zstd
/// transport puts an Image's fields before them. The RealSense SDK has those in the format, as in
/// "YUYV; zstd; 640x480 step=1280".
std::optional<RawImage> packedRowsOf(const MessageReader& in, const std::string& format,
                                     std::span<const uint8_t> bytes) {
  constexpr std::string_view kRealSenseMark = "; zstd; ";
  RawImage raw;
  if (bytes.empty()) return std::nullopt;
  if (isAmong(format, "zstd zlib")) {
    ByteReader head(bytes, in.where() + ": the compressed image is damaged. Record it again.");
    const auto [rows, columns] = head.get<std::array<uint32_t, 2>>();
    raw.setSize(columns, rows, in.where());
    raw.big_endian = head.get<uint8_t>() != 0;
    raw.row_bytes = head.get<uint32_t>();
    raw.encoding = head.getText();
    raw.bytes = head.take(head.left());
    return raw;
  }
  const size_t mark = format.find(kRealSenseMark);
  if (mark == std::string::npos) return std::nullopt;
  const char* at = format.data() + mark;
  const auto number_after = [&](std::string_view text) {
    uint32_t number = 0;
    const char* const end = format.data() + format.size();
    if (!std::string_view(at, end).starts_with(text)) in.fail();
    at = std::from_chars(at + text.size(), end, number).ptr;
    return number;
  };
  raw.encoding = format.substr(0, mark);
  const uint32_t columns = number_after(kRealSenseMark);
  const uint32_t rows = number_after("x");
  raw.row_bytes = number_after(" step=");
  raw.bytes = bytes;
  // The SDK keeps labelled points as one long row, which is no image.
  if (pixelKindOf(raw.encoding) == PixelKind::kOther) return std::nullopt;
  raw.setSize(columns, rows, in.where());
  return raw;
}

void copyRawDepth(const MessageReader& in, const RawImage& raw, Image& image) {
  const PixelKind kind = pixelKindOf(raw.encoding);
  if (kind != PixelKind::kIntegerDepth && kind != PixelKind::kFloatDepth) {
    throw InputError(concat(in.where(), ": the encoding is ", quotedText(raw.encoding),
                            ", and depth is 16UC1, mono16 or 32FC1. Choose the raw depth topic."));
  }
  const size_t pixel_bytes = kind == PixelKind::kFloatDepth ? 4 : 2;
  if (!raw.holds(pixel_bytes)) in.fail();
  image.reshape(raw.width, raw.height,
                pixel_bytes == 4 ? ChannelType::kFloat32 : ChannelType::kUint16, 1);
  uint8_t* const first = image.data<uint8_t>();
  for (int y = 0; y < raw.height; ++y)
    std::copy_n(raw.row(y), pixel_bytes * raw.width, first + pixel_bytes * raw.width * y);
  for (size_t at = 0; raw.big_endian && at < image.bytes(); at += pixel_bytes)
    std::reverse(first + at, first + at + pixel_bytes);
}

/// Two pixels share their chroma. The levels are those of BT.601, as cv_bridge takes them.
void convertYuv422(const RawImage& raw, Image& image) {
  const int luma_place = isAmong(raw.encoding, kLumaFirst) ? 0 : 1;
  const auto level = [](int scaled) {
    return static_cast<uint32_t>(std::clamp((scaled + 128) >> 8, 0, 255));
  };
  Rgba* color = image.data<Rgba>();
  for (int y = 0; y < raw.height; ++y) {
    for (size_t x = 0; x < static_cast<size_t>(raw.width); ++x) {
      const uint8_t* pair = raw.row(y) + x / 2 * 4;
      const int luma = 298 * (raw.row(y)[2 * x + luma_place] - 16);
      const int u = pair[1 - luma_place] - 128;
      const int v = pair[3 - luma_place] - 128;
      *color++ =
          makeRgba(level(luma + 409 * v), level(luma - 100 * u - 208 * v), level(luma + 516 * u));
    }
  }
}

void convertRawColor(const MessageReader& in, const RawImage& raw, Image& image) {
  if (isAmong(raw.encoding, kLumaFirst) || isAmong(raw.encoding, kChromaFirst)) {
    if (!raw.holds(2) || raw.width % 2 != 0) in.fail();
    image.reshape(raw.width, raw.height, ChannelType::kUint8, 4);
    return convertYuv422(raw, image);
  }
  const auto* layout = std::ranges::find_if(kColorLayouts, [&](const ColorLayout& known) {
    return isAmong(raw.encoding, known.encodings);
  });
  if (layout == std::end(kColorLayouts)) {
    throw InputError(Message(in.where(), ": the colour encoding ", quotedText(raw.encoding),
                             " is not read. Choose an RGB topic with {color-topic}, or pass "
                             "{no-color}."));
  }
  const size_t pixel_bytes = layout->pixel_bytes;
  if (!raw.holds(pixel_bytes)) in.fail();
  image.reshape(raw.width, raw.height, ChannelType::kUint8, 4);
  const auto [red, green, blue] = layout->places;
  Rgba* color = image.data<Rgba>();
  for (int y = 0; y < raw.height; ++y) {
    const uint8_t* pixel = raw.row(y) + (layout->has_16_bits && !raw.big_endian ? 1 : 0);
    for (int x = 0; x < raw.width; ++x, pixel += pixel_bytes)
      *color++ = makeRgba(pixel[red], pixel[green], pixel[blue]);
  }
}

/// Wilson 2017, "Fast lossless depth image compression": runs of zeros alternate with runs of
/// differences. A number is a chain of nibbles, each with 3 bits and a mark that more follow.
void decodeRvl(ByteReader& in, const std::string& where, Image& image) {
  const auto [width, height] = in.get<std::array<uint32_t, 2>>();
  requireImageSize(width, height, where);
  image.reshape(static_cast<int>(width), static_cast<int>(height), ChannelType::kUint16, 1);
  uint32_t word = 0;
  int nibbles_left = 0;
  const auto next_number = [&] {
    uint32_t number = 0;
    for (int shift = 0; shift < 32; shift += 3) {
      if (nibbles_left == 0) {
        word = in.get<uint32_t>();
        nibbles_left = 8;
      }
      const uint32_t nibble = word >> 4 * --nibbles_left;
      number |= (nibble & 7) << shift;
      if ((nibble & 8) == 0) return number;
    }
    in.fail();
  };
  std::span<uint16_t> left(image.data<uint16_t>(), image.pixels());
  const auto next_run = [&] {
    const uint32_t count = next_number();
    if (count > left.size()) in.fail();
    return std::exchange(left, left.subspan(count)).first(count);
  };
  for (uint32_t depth = 0; !left.empty();) {
    std::ranges::fill(next_run(), 0);
    for (uint16_t& pixel : next_run()) {
      const uint32_t zigzag = next_number();
      depth += zigzag >> 1 ^ (0 - (zigzag & 1));
      pixel = static_cast<uint16_t>(depth);
    }
  }
}

/// image_transport's compressedDepth keeps floats as 16 bits of inverse depth, a / depth + b. Its
/// header has a and b for integers too, but unset.
void decodeCompressedDepth(std::span<const uint8_t> bytes, const std::string& format,
                           const std::string& where, Image& image) {
  ByteReader in(bytes, where + ": the compressed depth is damaged. Record it again.");
  in.take(4);
  const auto [a, b] = in.get<std::array<float, 2>>();
  if (format.ends_with("rvl")) {
    decodeRvl(in, where, image);
  } else {
    decodeImageFile(in.take(in.left()), where, ImageRole::kDepth, image);
  }
  if (pixelKindOf(format) != PixelKind::kFloatDepth) return;
  Image inverse;
  inverse.copyFrom(image);
  image.reshape(image.width(), image.height(), ChannelType::kFloat32, 1);
  for (size_t pixel = 0; pixel < image.pixels(); ++pixel) {
    const float stored = inverse.valueAt(pixel);
    image.data<float>()[pixel] = stored > 0 ? a / (stored - b) : 0;
  }
}

void convertRaw(const MessageReader& in, RawImage raw, ImageRole role, Image& image) {
  raw.encoding = lowerCase(raw.encoding);
  (role == ImageRole::kDepth ? copyRawDepth : convertRawColor)(in, raw, image);
}

}  // namespace

ImageForm readImageForm(MessageReader& in, bool is_compressed) {
  for (int side = 0; side < 2 && !is_compressed; ++side) in.get<uint32_t>();
  const std::string name = in.getText();
  if (!is_compressed) return {name, pixelKindOf(name)};
  const std::span<const uint8_t> bytes = in.getBytes();
  const std::optional<RawImage> raw = packedRowsOf(in, name, bytes);
  if (!raw) return {name, pixelKindOfFile(bytes, name)};
  return {name.starts_with(raw->encoding) ? name : concat(raw->encoding, "; ", name),
          pixelKindOf(raw->encoding)};
}

void readRosImage(MessageReader& in, bool is_compressed, ImageRole role, Image& image) {
  if (!is_compressed) return convertRaw(in, readRawImage(in), role, image);
  const std::string format = in.getText();
  const std::span<const uint8_t> bytes = in.getBytes();
  if (std::optional<RawImage> raw = packedRowsOf(in, format, bytes)) {
    if (raw->row_bytes * raw->height > kMaxChunkBytes) in.fail();
    const Bytes rows = unpackPixels(raw->bytes, raw->row_bytes * raw->height);
    raw->bytes = rows;
    return convertRaw(in, *raw, role, image);
  }
  if (role == ImageRole::kDepth && format.find("compressedDepth") != std::string::npos &&
      !textOf(bytes).starts_with(kPngStart))
    return decodeCompressedDepth(bytes, format, in.where(), image);
  decodeImageFile(bytes, in.where(), role, image);
}

}  // namespace tsdf
