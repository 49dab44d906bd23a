#pragma once

#include <algorithm>
#include <memory>

#include "base/array.h"

namespace tsdf {

enum class ChannelType : uint8_t { kUint8, kUint16, kFloat32 };

/// What an image is read for.
enum class ImageRole : uint8_t { kDepth, kColor, kMask };

/// Pixels by rows, with no gaps. Colour channels are in the order red, green, blue, alpha.
/// An image keeps its memory from one reshape() to the next.
class Image {
 public:
  Image() = default;
  Image(int width, int height, ChannelType type, int channels) {
    reshape(width, height, type, channels);
  }
  /// An empty image that will use `memory` for as long as that is large enough.
  Image(std::shared_ptr<std::byte> memory, size_t capacity)
      : memory_(std::move(memory)), capacity_(capacity) {}
  Image(Image&&) = default;
  Image& operator=(Image&&) = default;
  ~Image() = default;

  /// Sets the size and type, and leaves the pixels undefined.
  void reshape(int width, int height, ChannelType type, int channels) {
    width_ = width;
    height_ = height;
    type_ = type;
    channels_ = channels;
    if (bytes() <= capacity_) return;
    memory_ = makePages(bytes());
    capacity_ = bytes();
  }

  void copyFrom(const Image& other) {
    reshape(other.width_, other.height_, other.type_, other.channels_);
    std::copy_n(other.memory_.get(), bytes(), memory_.get());
  }

  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int height() const { return height_; }
  [[nodiscard]] ChannelType type() const { return type_; }
  [[nodiscard]] int channels() const { return channels_; }
  [[nodiscard]] size_t pixels() const { return static_cast<size_t>(width_) * height_; }
  [[nodiscard]] size_t channelBytes() const { return size_t{1} << static_cast<int>(type_); }
  [[nodiscard]] size_t bytes() const { return pixels() * channels_ * channelBytes(); }

  template <typename T>
  [[nodiscard]] T* data() {
    return reinterpret_cast<T*>(memory_.get());
  }
  template <typename T>
  [[nodiscard]] const T* data() const {
    return reinterpret_cast<const T*>(memory_.get());
  }

  /// One channel of a pixel, whatever the type.
  [[nodiscard]] float valueAt(size_t pixel, int channel = 0) const {
    const size_t at = pixel * channels_ + channel;
    if (type_ == ChannelType::kFloat32) return data<float>()[at];
    if (type_ == ChannelType::kUint16) return data<uint16_t>()[at];
    return data<uint8_t>()[at];
  }

  /// Sets a pixel of an image with one channel. The value must fit the type.
  void setValue(size_t pixel, float value) {
    if (type_ == ChannelType::kFloat32) data<float>()[pixel] = value;
    if (type_ == ChannelType::kUint16) data<uint16_t>()[pixel] = static_cast<uint16_t>(value);
    if (type_ == ChannelType::kUint8) data<uint8_t>()[pixel] = static_cast<uint8_t>(value);
  }

 private:
  std::shared_ptr<std::byte> memory_;
  size_t capacity_ = 0;
  int width_ = 0;
  int height_ = 0;
  ChannelType type_ = ChannelType::kUint8;
  int channels_ = 0;
};

}  // namespace tsdf
