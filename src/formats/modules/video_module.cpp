#include <opencv2/core/utils/logger.hpp>
#include <opencv2/videoio.hpp>

#include "formats/module_loader.h"

namespace tsdf {
namespace {

class OpenCvStream final : public VideoStream {
 public:
  // An absolute path cannot be taken for a URL.
  explicit OpenCvStream(const Path& file)
      : capture_(toText(std::filesystem::absolute(file)), cv::CAP_FFMPEG) {
    // The video is not rotated with the phone, since the depth images are not.
    capture_.set(cv::CAP_PROP_ORIENTATION_AUTO, 0);
  }

  [[nodiscard]] bool isOpen() const { return capture_.isOpened(); }

  bool next(Image& image) override {
    if (!capture_.read(stored_) || stored_.type() != CV_8UC3) return false;
    // cv::resize is avoided: while it waits for its threads, this thread could take a job that
    // wants the video, and deadlock.
    Rgba* color = image.data<Rgba>();
    for (int row = 0; row < image.height(); ++row) {
      const auto* line =
          stored_.ptr<cv::Vec3b>((2 * row + 1) * stored_.rows / (2 * image.height()));
      for (int column = 0; column < image.width(); ++column) {
        const cv::Vec3b& bgr = line[(2 * column + 1) * stored_.cols / (2 * image.width())];
        *color++ = makeRgba(bgr[2], bgr[1], bgr[0]);
      }
    }
    return true;
  }

 private:
  cv::VideoCapture capture_;
  cv::Mat stored_;
};

class OpenCvVideo final : public VideoCodecs {
 public:
  OpenCvVideo() { cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT); }

  [[nodiscard]] std::unique_ptr<VideoStream> open(const Path& file) const override {
    auto stream = std::make_unique<OpenCvStream>(file);
    return stream->isOpen() ? std::move(stream) : nullptr;
  }
};

}  // namespace
}  // namespace tsdf

const tsdf::Interface* tsdfModule() {
  static const tsdf::OpenCvVideo codecs;
  return &codecs;
}
