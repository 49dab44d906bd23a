#include "texture/grey_image.h"

namespace tsdf {

GreyImage::GreyImage(const Image& photo, int shrink)
    : width_(photo.width() / shrink),
      height_(photo.height() / shrink),
      values_(static_cast<size_t>(width_) * height_) {
  const float share = 1.0F / static_cast<float>(3 * shrink * shrink);
  std::vector<int32_t> sums(static_cast<size_t>(width_) * shrink);
  for (int row = 0; row < height_; ++row) {
    std::ranges::fill(sums, 0);
    for (int i = 0; i < shrink; ++i) {
      const Rgba* colors =
          photo.data<Rgba>() + static_cast<size_t>(row * shrink + i) * photo.width();
      for (size_t at = 0; at < sums.size(); ++at)
        sums[at] += static_cast<int32_t>(channelOf(colors[at], 0) + channelOf(colors[at], 1) +
                                         channelOf(colors[at], 2));
    }
    float* values = &values_[static_cast<size_t>(row) * width_];
    for (int i = 0; i < shrink; ++i) {
      for (int column = 0; column < width_; ++column)
        values[column] += share * static_cast<float>(sums[column * shrink + i]);
    }
  }
}

GreyImage GreyImage::blurred(int radius) const {
  GreyImage image = *this;
  std::vector<float> turned(values_.size());
  const float share = 1.0F / static_cast<float>(2 * radius + 1);
  // Each round filters the rows and then transposes.
  for (int round = 0; round < 4 && radius > 0; ++round) {
    for (int row = 0; row < image.height_; ++row) {
      const auto value = [&](int column) {
        return image.values_[row * image.width_ + std::clamp(column, 0, image.width_ - 1)];
      };
      float sum = 0;
      for (int column = -radius; column < radius; ++column) sum += value(column);
      for (int column = 0; column < image.width_; ++column) {
        sum += value(column + radius);
        turned[column * image.height_ + row] = sum * share;
        sum -= value(column - radius);
      }
    }
    std::swap(image.values_, turned);
    std::swap(image.width_, image.height_);
  }
  return image;
}

GreyImage GreyImage::band(int fine, int coarse) const {
  GreyImage image = blurred(fine);
  const GreyImage base = blurred(coarse);
  for (size_t i = 0; i < values_.size(); ++i) image.values_[i] -= base.values_[i];
  return image;
}

}  // namespace tsdf
