#include "io/image/jpeg_encoder.h"

#include <csetjmp>
#include <cstdio>
#include <cstdlib>

// libjpeg's header needs <cstdio> before it.
#include <jpeglib.h>

#include "base/parallel.h"

namespace tsdf {
namespace {

/// Threads encode strips of so many rows. Restart markers let those follow one another in one file.
constexpr int kStripRows = 64;

class JpegWriter {
 public:
  JpegWriter() {
    state_.err = jpeg_std_error(&handlers_);
    state_.client_data = this;
    handlers_.error_exit = [](j_common_ptr state) {
      std::longjmp(static_cast<JpegWriter*>(state->client_data)->escape_, 1);
    };
  }
  JpegWriter(const JpegWriter&) = delete;
  JpegWriter& operator=(const JpegWriter&) = delete;
  ~JpegWriter() {
    jpeg_destroy_compress(&state_);
    std::free(bytes_);
  }

  /// Returns a whole JPEG file of the strip that starts at that row.
  std::string writeStrip(const Image& image, int top) {
    constexpr int kQuality = 90;
    // With these settings, only memory can run out.
    if (setjmp(escape_) != 0) throw std::bad_alloc();
    jpeg_create_compress(&state_);
    jpeg_mem_dest(&state_, &bytes_, &size_);
    state_.image_width = image.width();
    state_.image_height = std::min(kStripRows, image.height() - top);
    state_.input_components = 4;
    state_.in_color_space = JCS_EXT_RGBX;
    jpeg_set_defaults(&state_);
    jpeg_set_quality(&state_, kQuality, TRUE);
    // Chroma at half the size would bleed from one chart into the next.
    state_.comp_info[0].h_samp_factor = state_.comp_info[0].v_samp_factor = 1;
    state_.restart_in_rows = kStripRows / DCTSIZE;
    jpeg_start_compress(&state_, TRUE);
    while (state_.next_scanline < state_.image_height) {
      auto* row = const_cast<uint8_t*>(image.data<uint8_t>()) +
                  size_t{4} * image.width() * (top + state_.next_scanline);
      jpeg_write_scanlines(&state_, &row, 1);
    }
    jpeg_finish_compress(&state_);
    return {bytes_, bytes_ + size_};
  }

 private:
  jpeg_compress_struct state_{};
  jpeg_error_mgr handlers_{};
  std::jmp_buf escape_{};
  unsigned char* bytes_ = nullptr;
  unsigned long size_ = 0;
};

/// A header is a marker, and then segments that each start with a marker and their length.
size_t endOfSegment(const std::string& jpeg, size_t start) {
  return start + 2 + 256 * size_t{static_cast<uint8_t>(jpeg[start + 2])} +
         static_cast<uint8_t>(jpeg[start + 3]);
}

size_t findSegment(const std::string& jpeg, char marker) {
  size_t start = 2;
  while (jpeg[start + 1] != marker) start = endOfSegment(jpeg, start);
  return start;
}

}  // namespace

std::string encodeJpeg(const Image& image) {
  constexpr char kStartOfFrame = '\xC0';
  constexpr char kStartOfScan = '\xDA';
  std::vector<std::string> strips(divideRoundingUp(image.height(), kStripRows));
  parallelFor(strips.size(), [&](size_t i) {
    strips[i] = JpegWriter().writeStrip(image, static_cast<int>(i) * kStripRows);
  });
  std::string jpeg = strips.at(0);
  const size_t height_at = findSegment(jpeg, kStartOfFrame) + 5;
  jpeg[height_at] = static_cast<char>(image.height() >> 8);
  jpeg[height_at + 1] = static_cast<char>(image.height());
  for (size_t i = 1; i < strips.size(); ++i) {
    // The marker that ended the file so far becomes the next of the eight restart markers.
    jpeg.back() = static_cast<char>(JPEG_RST0 + (i - 1) % 8);
    jpeg.append(strips[i], endOfSegment(strips[i], findSegment(strips[i], kStartOfScan)));
  }
  return jpeg;
}

}  // namespace tsdf
