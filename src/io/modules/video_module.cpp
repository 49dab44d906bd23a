extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/pixdesc.h>
}

#include <array>

#include "io/module_loader.h"

namespace tsdf {
namespace {

template <typename T, void (*Release)(T**)>
struct Releaser {
  void operator()(T* object) const { Release(&object); }
};
template <typename T, void (*Release)(T**)>
using Owned = std::unique_ptr<T, Releaser<T, Release>>;

/// Luma and chroma to red, green and blue, as ITU-T H.273 defines it. It works in integers, since
/// the result of FFmpeg's own conversion depends on the instruction set.
class ColorMatrix {
 public:
  /// The weights of red and blue in luma are in ten-thousandths.
  ColorMatrix(int64_t red_weight, int64_t blue_weight, int bits, bool full_range)
      : red_weight_(red_weight),
        blue_weight_(blue_weight),
        black_(full_range ? 0 : 16 << (bits - 8)),
        grey_(1 << (bits - 1)),
        per_luma_((255 * kOne) / (full_range ? (1 << bits) - 1 : 219 << (bits - 8))),
        per_chroma_((255 * kOne) / (full_range ? (1 << bits) - 1 : 224 << (bits - 8))) {}

  [[nodiscard]] Rgba colorOf(int luma, int blue_chroma, int red_chroma) const {
    const int64_t y = (luma - black_) * per_luma_;
    const int64_t red = (red_chroma - grey_) * per_chroma_ * 2 * (kWhole - red_weight_) / kWhole;
    const int64_t blue = (blue_chroma - grey_) * per_chroma_ * 2 * (kWhole - blue_weight_) / kWhole;
    const int64_t green =
        -(red * red_weight_ + blue * blue_weight_) / (kWhole - red_weight_ - blue_weight_);
    const auto level = [y](int64_t above_luma) {
      return static_cast<uint32_t>(std::clamp<int64_t>((y + above_luma + kOne / 2) / kOne, 0, 255));
    };
    return makeRgba(level(red), level(green), level(blue));
  }

 private:
  static constexpr int64_t kOne = int64_t{1} << 24;
  static constexpr int64_t kWhole = 10000;

  int64_t red_weight_;
  int64_t blue_weight_;
  int64_t black_;
  int64_t grey_;
  int64_t per_luma_;
  int64_t per_chroma_;
};

/// The matrix that a frame is tagged with. A frame with no tag is BT.601, as in FFmpeg.
ColorMatrix matrixOf(const AVFrame& frame, const AVPixFmtDescriptor& layout, const Path& file) {
  const auto with_weights = [&](int red, int blue) {
    return ColorMatrix(red, blue, layout.comp[0].depth, frame.color_range == AVCOL_RANGE_JPEG);
  };
  const bool has_chroma = layout.nb_components >= 3 && (layout.flags & AV_PIX_FMT_FLAG_RGB) == 0;
  switch (has_chroma && layout.comp[0].depth >= 8 ? frame.colorspace : AVCOL_SPC_RGB) {
    case AVCOL_SPC_UNSPECIFIED:
    case AVCOL_SPC_BT470BG:
    case AVCOL_SPC_SMPTE170M:
      return with_weights(2990, 1140);
    case AVCOL_SPC_BT709:
      return with_weights(2126, 722);
    case AVCOL_SPC_BT2020_NCL:
      return with_weights(2627, 593);
    default:
      throw InputError(Message(file,
                               ": the video's colours are not YCbCr of BT.601, BT.709 or "
                               "BT.2020. Convert it to BT.709, or pass {no-color}."));
  }
}

/// Each pixel of the image takes the frame's nearest one.
void convert(const AVFrame& frame, const Path& file, Image& image) {
  const AVPixFmtDescriptor& layout = *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame.format));
  const ColorMatrix matrix = matrixOf(frame, layout, file);
  const uint8_t* planes[] = {frame.data[0], frame.data[1], frame.data[2], frame.data[3]};
  std::array<std::vector<uint16_t>, 3> lines;
  Rgba* color = image.data<Rgba>();
  for (int row = 0; row < image.height(); ++row) {
    const int y = (2 * row + 1) * frame.height / (2 * image.height());
    for (int component = 0; component < 3; ++component) {
      const bool is_luma = component == 0;
      const int width = ((frame.width - 1) >> (is_luma ? 0 : layout.log2_chroma_w)) + 1;
      lines[component].resize(width);
      av_read_image_line(lines[component].data(), planes, frame.linesize, &layout, 0,
                         is_luma ? y : y >> layout.log2_chroma_h, component, width, 0);
    }
    for (int column = 0; column < image.width(); ++column) {
      const int x = (2 * column + 1) * frame.width / (2 * image.width());
      const int chroma_x = x >> layout.log2_chroma_w;
      *color++ = matrix.colorOf(lines[0][x], lines[1][chroma_x], lines[2][chroma_x]);
    }
  }
}

/// The frames are not rotated with the phone, since the depth images are not.
class Mp4Stream final : public VideoStream {
 public:
  explicit Mp4Stream(Path file) : file_(std::move(file)) {
    if (!packet_ || !frame_ || !decoder_) throw std::bad_alloc();
  }

  /// Returns false if the file is no video that can be decoded.
  bool open() {
    // Stray Scanner dates its first frame before the video's start, so the edit list hides it.
    // Every frame must count, or each depth image would get the next one's colours.
    AVDictionary* options = nullptr;
    av_dict_set(&options, "ignore_editlist", "1", 0);
    AVFormatContext* container = nullptr;
    const int status = avformat_open_input(&container, concat("file:", file_).c_str(),
                                           av_find_input_format("mp4"), &options);
    av_dict_free(&options);
    container_.reset(container);
    if (status < 0) return false;
    track_ = av_find_best_stream(container, AVMEDIA_TYPE_VIDEO, -1, -1, nullptr, 0);
    if (track_ < 0) return false;
    const AVCodecParameters* parameters = container->streams[track_]->codecpar;
    decoder_->thread_count = 0;  // FFmpeg chooses the count.
    return avcodec_parameters_to_context(decoder_.get(), parameters) >= 0 &&
           avcodec_open2(decoder_.get(), avcodec_find_decoder(parameters->codec_id), nullptr) >= 0;
  }

  bool next(Image& image) override {
    int status = 0;
    while ((status = avcodec_receive_frame(decoder_.get(), frame_.get())) == AVERROR(EAGAIN))
      feedDecoder();
    if (status == AVERROR_EOF) return false;
    requireDecoded(status);
    // The tag may be in the container alone.
    const AVCodecParameters& track = *container_->streams[track_]->codecpar;
    if (frame_->colorspace == AVCOL_SPC_UNSPECIFIED) {
      frame_->colorspace = track.color_space;
      if (track.color_range == AVCOL_RANGE_JPEG) frame_->color_range = AVCOL_RANGE_JPEG;
    }
    if (image.pixels() == 0) image.reshape(frame_->width, frame_->height, ChannelType::kUint8, 4);
    convert(*frame_, file_, image);
    return true;
  }

 private:
  /// Sends the track's next packet. After the last, a null one releases the frames still held.
  void feedDecoder() {
    bool has_packet = false;
    do {
      av_packet_unref(packet_.get());
      has_packet = av_read_frame(container_.get(), packet_.get()) >= 0;
    } while (has_packet && packet_->stream_index != track_);
    requireDecoded(avcodec_send_packet(decoder_.get(), has_packet ? packet_.get() : nullptr));
  }

  void requireDecoded(int status) const {
    if (status >= 0) return;
    throw InputError(Message(file_, ": the video is damaged. Copy it again, or pass {no-color}."));
  }

  Path file_;
  Owned<AVFormatContext, avformat_close_input> container_;
  Owned<AVCodecContext, avcodec_free_context> decoder_{avcodec_alloc_context3(nullptr)};
  Owned<AVPacket, av_packet_free> packet_{av_packet_alloc()};
  Owned<AVFrame, av_frame_free> frame_{av_frame_alloc()};
  int track_ = 0;
};

class Ffmpeg final : public VideoCodecs {
 public:
  Ffmpeg() { av_log_set_level(AV_LOG_QUIET); }

  [[nodiscard]] std::unique_ptr<VideoStream> open(const Path& file) const override {
    auto stream = std::make_unique<Mp4Stream>(file);
    return stream->open() ? std::move(stream) : nullptr;
  }
};

}  // namespace
}  // namespace tsdf

const tsdf::Interface* tsdfModule() {
  static const tsdf::Ffmpeg codecs;
  return &codecs;
}
