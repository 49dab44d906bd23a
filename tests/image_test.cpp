#include <libdeflate.h>

#include "base/binary.h"
#include "io/image/decoders.h"
#include "io/image/image_file.h"
#include "io/image/jpeg_encoder.h"
#include "io/module_loader.h"
#include "support/scenes.h"
#include "support/testing.h"
#include "volume/cpu/instruction_sets.h"

namespace tsdf {
namespace {

std::string bigEndian(uint32_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16),
          static_cast<char>(value >> 8), static_cast<char>(value)};
}

std::string pngChunk(const std::string& type_and_data) {
  return bigEndian(type_and_data.size() - 4) + type_and_data +
         bigEndian(libdeflate_crc32(0, type_and_data.data(), type_and_data.size()));
}

/// A 16-bit grey PNG from rows that are already filtered, in two data chunks.
std::string grey16Png(uint32_t width, uint32_t height, const std::string& rows) {
  libdeflate_compressor* compressor = libdeflate_alloc_compressor(1);
  std::string packed(2 * rows.size() + 100, 0);
  packed.resize(
      libdeflate_zlib_compress(compressor, rows.data(), rows.size(), packed.data(), packed.size()));
  libdeflate_free_compressor(compressor);
  return "\x89PNG\r\n\x1a\n" +
         pngChunk("IHDR" + bigEndian(width) + bigEndian(height) + std::string("\x10\0\0\0\0", 5)) +
         pngChunk(std::string("tEXta\0b", 7)) + pngChunk("IDAT" + packed.substr(0, 5)) +
         pngChunk("IDAT" + packed.substr(5)) + pngChunk("IEND");
}

/// `filter` 5 gives each row one of its own. Small differences make Paeth's ties common.
std::string randomRows(Random& random, int width, int height, int filter) {
  std::string rows;
  const int spread = random.integer(0, 1) == 0 ? 2 : 128;
  for (int row = 0; row < height; ++row) {
    rows += static_cast<char>(filter < 5 ? filter : random.integer(0, 4));
    for (int i = 0; i < 2 * width; ++i) rows += static_cast<char>(random.integer(-spread, spread));
  }
  return rows;
}

Image decodedByOpenCv(const std::string& bytes) {
  Image image;
  imageCodecs().decode(bytesOf(bytes), {"test", requireImageSize}, image);
  return image;
}

TEST(Png, DirectPathEqualsOpenCvOnEveryFilterSizeAndInstructionSet) {
  Random random(1);
  for (const std::string& set : instructionSets()) {
    if (lowerCase(set) == "scalar") continue;
    useInstructionSet(set);
    for (int round = 0; round < 180; ++round) {
      const int width = random.integer(1, round % 7 == 0 ? 300 : 26);
      const int height = random.integer(1, 35);
      const std::string png =
          grey16Png(width, height, randomRows(random, width, height, round % 6));
      Image image;
      ASSERT_TRUE(decodePng(bytesOf(png), "test", image));
      ASSERT_EQ(image.width(), width);
      ASSERT_TRUE(pixelsOf(image) == pixelsOf(decodedByOpenCv(png))) << set << " round " << round;
    }
  }
  useInstructionSet("");
}

TEST(Png, AnyFlippedByteOrCutIsRefused) {
  const Scratch scratch;
  Random random(2);
  const std::string good = grey16Png(9, 5, randomRows(random, 9, 5, 5));
  for (size_t at = 0; at < good.size(); ++at) {
    std::string bad = good;
    bad[at] = static_cast<char>(bad[at] ^ 4);
    for (const std::string& content : {bad, good.substr(0, at)}) {
      Image image;
      ASSERT_TRUE(mentions(errorOf([&] { readDepthImage(scratch.write("d.png", content), image); }),
                           {"d.png"}));
    }
  }
}

TEST(Png, HeadersThatLieAreRefusedBeforeMemoryIsTaken) {
  Image image;
  const auto error_for = [&](const std::string& png) {
    return errorOf([&] { decodePng(bytesOf(png), "d.png", image); });
  };
  EXPECT_TRUE(mentions(error_for(grey16Png(100000, 100000, "x")), {"100000x100000", "16384"}));
  EXPECT_TRUE(mentions(error_for(grey16Png(16000, 16000, "x")), {"damaged"}));
  EXPECT_TRUE(mentions(error_for(grey16Png(1, 1, "\5ab")), {"damaged"}));
  EXPECT_EQ(image.bytes(), 0U);
}

TEST(Jpeg, EqualsOpenCvAndRefusesACutFile) {
  const Scratch scratch;
  writeImage(scratch / "c.jpg", sphereShots()[0].color);
  const std::string bytes = contentOf(scratch / "c.jpg");
  Image image;
  readColorImage(scratch / "c.jpg", image);
  EXPECT_TRUE(pixelsOf(image) == pixelsOf(decodedByOpenCv(bytes)));
  const Rgba centre = image.data<Rgba>()[60 * 160 + 80];
  EXPECT_GT(channelOf(centre, 0), 3 * channelOf(centre, 2));
  const Path cut = scratch.write("cut.jpg", bytes.substr(0, bytes.size() - 200));
  EXPECT_TRUE(mentions(errorOf([&] { readColorImage(cut, image); }), {"cut.jpg", "cut off"}));
}

TEST(Jpeg, StripsThatThreadsEncodeJoinUpAtAnyHeight) {
  for (const int height : {1, 64, 65, 700}) {
    Image ramp(21, height, ChannelType::kUint8, 4);
    for (size_t i = 0; i < ramp.pixels(); ++i)
      ramp.data<Rgba>()[i] = makeRgba(static_cast<uint32_t>(i / 21 / 3), 100, 200);
    Image image;
    decodeImageFile(bytesOf(encodeJpeg(ramp)), "ramp", ImageRole::kColor, image);
    ASSERT_EQ(image.pixels(), ramp.pixels());
    for (size_t i = 0; i < ramp.pixels(); ++i)
      ASSERT_NEAR(image.valueAt(i), ramp.valueAt(i), 4) << height << " " << i;
  }
}

TEST(DepthImage, PreviewsAreRefusedWithTheirType) {
  const Scratch scratch;
  Image image;
  for (const auto& [channels, words] :
       {std::pair(1, "8-bit with one channel"), {4, "three or more channels"}}) {
    writeImage(scratch / "d.png",
               Image(8, 8, channels == 1 ? ChannelType::kUint8 : ChannelType::kUint16, channels));
    EXPECT_TRUE(mentions(errorOf([&] { readDepthImage(scratch / "d.png", image); }),
                         {"d.png", words, "16-bit"}));
  }
}

}  // namespace
}  // namespace tsdf
