#include "surface/texture/grey_image.h"

namespace tsdf {

GreyImage::GreyImage(const Image& photo, int shrink)
    : GreyImage(photo.width() / shrink, photo.height() / shrink) {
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

GreyImage GreyImage::filteredDown(int radius) const {
  GreyImage image(width_, height_);
  const float share = 1.0F / static_cast<float>(2 * radius + 1);
  const auto row_at = [&](int row) { return &values_[std::clamp(row, 0, height_ - 1) * width_]; };
  std::vector<float> sums(width_);
  for (int row = -radius; row < radius; ++row)
    std::transform(sums.begin(), sums.end(), row_at(row), sums.begin(), std::plus());
  for (int row = 0; row < height_; ++row) {
    const float* entering = row_at(row + radius);
    const float* leaving = row_at(row - radius);
    float* means = &image.values_[row * width_];
    for (int column = 0; column < width_; ++column) {
      const float sum = sums[column] + entering[column];
      means[column] = sum * share;
      sums[column] = sum - leaving[column];
    }
  }
  return image;
}

GreyImage GreyImage::transposed() const {
  GreyImage image(height_, width_);
  for (int column = 0; column < width_; ++column) {
    for (int row = 0; row < height_; ++row)
      image.values_[column * height_ + row] = values_[row * width_ + column];
  }
  return image;
}

GreyImage GreyImage::blurred(int radius) const {
  if (radius == 0 || values_.empty()) return *this;
  const GreyImage turned = filteredDown(radius).filteredDown(radius).transposed();
  return turned.filteredDown(radius).filteredDown(radius).transposed();
}

GreyImage GreyImage::band(int fine, int coarse) const {
  GreyImage image = blurred(fine);
  const GreyImage base = blurred(coarse);
  for (size_t i = 0; i < values_.size(); ++i) image.values_[i] -= base.values_[i];
  return image;
}

}  // namespace tsdf
