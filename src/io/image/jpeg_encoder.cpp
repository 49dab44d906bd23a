#include "io/image/jpeg_encoder.h"

#include <csetjmp>
#include <cstdio>
#include <cstdlib>

// libjpeg's header needs <cstdio> before it.
#include <jpeglib.h>

namespace tsdf {
namespace {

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

  std::string write(const Image& image) {
    constexpr int kQuality = 90;
    // With these settings, only memory can run out.
    if (setjmp(escape_) != 0) throw std::bad_alloc();
    jpeg_create_compress(&state_);
    jpeg_mem_dest(&state_, &bytes_, &size_);
    state_.image_width = image.width();
    state_.image_height = image.height();
    state_.input_components = 4;
    state_.in_color_space = JCS_EXT_RGBX;
    jpeg_set_defaults(&state_);
    jpeg_set_quality(&state_, kQuality, TRUE);
    // Chroma at half the size would bleed from one chart into the next.
    state_.comp_info[0].h_samp_factor = state_.comp_info[0].v_samp_factor = 1;
    jpeg_start_compress(&state_, TRUE);
    while (state_.next_scanline < state_.image_height) {
      auto* row = const_cast<uint8_t*>(image.data<uint8_t>()) +
                  size_t{4} * image.width() * state_.next_scanline;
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

}  // namespace

std::string encodeJpeg(const Image& image) { return JpegWriter().write(image); }

}  // namespace tsdf
