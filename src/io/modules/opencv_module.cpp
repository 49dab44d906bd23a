#include <opencv2/core.hpp>
#include <opencv2/core/utils/logger.hpp>
#include <opencv2/imgcodecs.hpp>

#include "io/module_loader.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

int depthOf(ChannelType type) {
  const int depths[] = {CV_8U, CV_16U, CV_32F};
  return depths[static_cast<int>(type)];
}

/// OpenCV's view of our pixels.
cv::Mat wrap(const Image& image) {
  return {image.height(), image.width(), CV_MAKETYPE(depthOf(image.type()), image.channels()),
          const_cast<void*>(image.data<void>())};
}

/// OpenCV has no call that reads only a header, so the size is checked when it asks for memory.
class SizeGuard final : public cv::MatAllocator {
 public:
  explicit SizeGuard(const ImageCodecs::Source& source) : source_(source) {}

  cv::UMatData* allocate(int dimensions, const int* sizes, int type, void* data, size_t* step,
                         cv::AccessFlag flags, cv::UMatUsageFlags usage) const override {
    source_.require_size(sizes[1], sizes[0], source_.where);
    return cv::Mat::getStdAllocator()->allocate(dimensions, sizes, type, data, step, flags, usage);
  }
  bool allocate(cv::UMatData* data, cv::AccessFlag flags, cv::UMatUsageFlags usage) const override {
    return cv::Mat::getStdAllocator()->allocate(data, flags, usage);
  }
  void deallocate(cv::UMatData* data) const override {
    cv::Mat::getStdAllocator()->deallocate(data);
  }

 private:
  const ImageCodecs::Source& source_;
};

class OpenCvCodecs final : public ImageCodecs {
 public:
  OpenCvCodecs() { cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT); }

  bool decode(std::span<const uint8_t> bytes, const Source& source, Image& image) const override {
    SizeGuard guard(source);
    cv::Mat stored;
    stored.allocator = &guard;
    std::string detail;
    try {
      const cv::_InputArray input(bytes.data(), static_cast<int>(bytes.size()));
      if (cv::imdecode(input, cv::IMREAD_UNCHANGED, &stored).empty()) stored.release();
    } catch (const cv::Exception& error) {
      detail = " (" + error.err + ")";
      stored.release();
    }
    if (stored.empty()) {
      throw InputError(source.where + ": the file is not an image, or is damaged or cut off" +
                       detail + ". Copy it again, or save it as PNG or TIFF.");
    }
    const bool holds_integers =
        stored.depth() != CV_32F && stored.depth() != CV_64F && stored.depth() != CV_16F;
    if (stored.depth() != CV_8U && stored.depth() != CV_16U) stored.convertTo(stored, CV_32F);
    ChannelType type = stored.depth() == CV_8U ? ChannelType::kUint8 : ChannelType::kUint16;
    if (stored.depth() == CV_32F) type = ChannelType::kFloat32;

    const bool grey = stored.channels() < 3;
    image.reshape(stored.cols, stored.rows, type, grey ? 1 : 4);
    cv::Mat target = wrap(image);
    if (!grey) target.setTo(255);
    const int grey_to_grey[] = {0, 0};
    const int bgr_to_rgb[] = {2, 0, 1, 1, 0, 2};
    cv::mixChannels(&stored, 1, &target, 1, grey ? grey_to_grey : bgr_to_rgb, grey ? 1 : 3);
    return holds_integers;
  }

  [[nodiscard]] std::string encode(const Image& image, const std::string& extension,
                                   const std::string& where) const override {
    cv::Mat pixels = wrap(image);
    if (image.channels() == 4) {
      cv::Mat bgr(pixels.size(), CV_MAKETYPE(pixels.depth(), 3));
      const int rgb_to_bgr[] = {2, 0, 1, 1, 0, 2};
      cv::mixChannels(&pixels, 1, &bgr, 1, rgb_to_bgr, 3);
      pixels = bgr;
    }
    std::vector<uchar> bytes;
    try {
      if (cv::imencode(extension, pixels, bytes)) return {bytes.begin(), bytes.end()};
    } catch (const cv::Exception& error) {
      throw InputError(where + ": cannot be written (" + error.err + "). Use the extension .png.");
    }
    throw InputError(where + ": that format cannot hold this image. Use the extension .png.");
  }
};

}  // namespace
}  // namespace tsdf

const tsdf::Interface* tsdfModule() {
  static const tsdf::OpenCvCodecs codecs;
  return &codecs;
}
