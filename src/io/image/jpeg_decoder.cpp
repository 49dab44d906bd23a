#include "io/image/decoders.h"

#include <csetjmp>
#include <cstdio>

// libjpeg's headers need <cstdio> before them, and this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "base/binary.h"
#include "io/image/image_file.h"

namespace tsdf {
namespace {

/// libjpeg's decoder, which stops at any error and at any warning that means wrong pixels.
class JpegReader {
 public:
  JpegReader(std::span<const uint8_t> bytes, const std::string& where)
      : bytes_(bytes), where_(where) {
    state_.err = jpeg_std_error(&handlers_);
    state_.client_data = this;
    handlers_.error_exit = [](j_common_ptr state) { std::longjmp(of(state).escape_, 1); };
    handlers_.emit_message = [](j_common_ptr state, int level) {
      if (level < 0 && !of(state).isWarningHarmless()) state->err->error_exit(state);
    };
  }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&state_); }

  /// Returns false for a CMYK image.
  bool read(Image& image) {
    // libjpeg leaves by longjmp, so no object in this function may need a destructor.
    if (setjmp(escape_) != 0) fail();
    jpeg_create_decompress(&state_);
    jpeg_mem_src(&state_, bytes_.data(), bytes_.size());
    jpeg_read_header(&state_, TRUE);
    requireImageSize(state_.image_width, state_.image_height, where_);
    if (state_.out_color_space == JCS_CMYK) return false;
    state_.out_color_space = JCS_EXT_RGBA;
    image.reshape(static_cast<int>(state_.image_width), static_cast<int>(state_.image_height),
                  ChannelType::kUint8, 4);
    jpeg_start_decompress(&state_);
    while (state_.output_scanline < state_.output_height) {
      JSAMPROW row = image.data<uint8_t>() + size_t{4} * image.width() * state_.output_scanline;
      jpeg_read_scanlines(&state_, &row, 1);
    }
    jpeg_finish_decompress(&state_);
    return true;
  }

 private:
  static JpegReader& of(j_common_ptr state) {
    return *static_cast<JpegReader*>(state->client_data);
  }

  [[nodiscard]] bool isWarningHarmless() const {
    const bool in_header = state_.input_scan_number == 0;
    switch (handlers_.msg_code) {
      case JWRN_JFIF_MAJOR:
      case JWRN_ADOBE_XFORM:
      case JWRN_NOT_SEQUENTIAL:
        return true;
      case JWRN_EXTRANEOUS_DATA:
        return in_header || skippedPadding(handlers_.msg_parm.i[0]);
      // A file with one scan may lack its end marker. If it lacks more, another warning follows.
      case JWRN_JPEG_EOF:
        return !in_header && state_.progressive_mode == FALSE && state_.arith_code == FALSE &&
               state_.comps_in_scan == state_.num_components;
      default:
        return false;
    }
  }

  /// Padding repeats one byte. Other bytes are left over where damage has misled the decoder.
  [[nodiscard]] bool skippedPadding(size_t count) const {
    const auto passed =
        bytes_.first(bytes_.size() - std::min(state_.src->bytes_in_buffer, bytes_.size()));
    const auto skipped = passed.last(std::min(count, passed.size()));
    return std::ranges::adjacent_find(skipped, std::not_equal_to()) == skipped.end();
  }

  [[noreturn]] void fail() {
    char cause[JMSG_LENGTH_MAX];
    handlers_.format_message(reinterpret_cast<j_common_ptr>(&state_), cause);
    throw InputError(concat(where_, ": the JPEG file is damaged or cut off (", cause,
                            "). Copy or download it again."));
  }

  std::span<const uint8_t> bytes_;
  const std::string& where_;
  jpeg_decompress_struct state_{};
  jpeg_error_mgr handlers_{};
  std::jmp_buf escape_{};
};

}  // namespace

bool decodeJpeg(std::span<const uint8_t> bytes, const std::string& where, Image& image) {
  return textOf(bytes).starts_with("\xFF\xD8\xFF") && JpegReader(bytes, where).read(image);
}

}  // namespace tsdf
