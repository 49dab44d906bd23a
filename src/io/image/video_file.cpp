#include "io/image/video_file.h"

#include "base/binary.h"
#include "base/file.h"
#include "base/message.h"

namespace tsdf {
namespace {

constexpr size_t kMostKeptBytes = size_t{256} << 20;

}  // namespace

std::unique_ptr<VideoStream> VideoFile::open() const {
  // Only MP4 is accepted, since FFmpeg would follow a playlist to any file or host that it names.
  InputFile file(path_);
  const bool is_mp4 = file.size() >= 8 && textOf(file.read(4, 4)) == "ftyp";
  if (auto stream = is_mp4 ? videoCodecs().open(path_) : nullptr) return stream;
  throw InputError(Message(
      path_, ": the file is no MP4 video, or is cut off. Copy it again, or pass {no-color}."));
}

void VideoFile::rewind() {
  stream_ = open();
  decoded_ = 0;
  recent_.clear();
}

bool VideoFile::readWhole(size_t number, Image& image) {
  const std::scoped_lock lock(mutex_);
  if (!whole_stream_ || number < whole_decoded_) {
    whole_stream_ = open();
    whole_decoded_ = 0;
  }
  std::unique_ptr<VideoStream> stream = std::move(whole_stream_);
  Image skipped(1, 1, ChannelType::kUint8, 4);
  image.reshape(0, 0, ChannelType::kUint8, 4);
  for (; whole_decoded_ <= number; ++whole_decoded_) {
    if (!stream->next(whole_decoded_ < number ? skipped : image)) return false;
  }
  whole_stream_ = std::move(stream);
  return true;
}

bool VideoFile::read(size_t number, int width, int height, Image& image) {
  const std::scoped_lock lock(mutex_);
  if (!stream_ || number < decoded_ - recent_.size()) rewind();
  while (decoded_ <= number) {
    Image next(width, height, ChannelType::kUint8, 4);
    // A stream that throws has lost count of its frames, so it is dropped.
    std::unique_ptr<VideoStream> stream = std::move(stream_);
    const bool has_frame = stream->next(next);
    stream_ = std::move(stream);
    if (!has_frame) return false;
    ++decoded_;
    if (!recent_.empty() && recent_.size() * next.bytes() > kMostKeptBytes) recent_.pop_front();
    recent_.push_back(std::move(next));
  }
  image.copyFrom(recent_[recent_.size() - (decoded_ - number)]);
  return true;
}

}  // namespace tsdf
