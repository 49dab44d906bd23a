#include "surface/texture/grey_image.h"

#include "volume/cpu/wide_vectors.h"

namespace tsdf {

GreyImage::GreyImage(const Image& photo, int shrink)
    : GreyImage(photo.width() / shrink, photo.height() / shrink) {
  const float share = 1.0F / static_cast<float>(3 * shrink * shrink);
  std::vector<int32_t> sums(static_cast<size_t>(width_) * shrink);
  const auto shrink_row = [&](int row) {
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
  };
  for (int row = 0; row < height_; ++row) withWideVectors([&] { shrink_row(row); });
}

void GreyImage::filterDown(int radius, GreyImage& image) const {
  image.width_ = width_;
  image.height_ = height_;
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
}

void GreyImage::transpose(GreyImage& image) const {
  // A strip of rows stays in the cache while its columns are read.
  constexpr int kStripRows = 16;
  image.width_ = height_;
  image.height_ = width_;
  for (int top = 0; top < height_; top += kStripRows) {
    const int bottom = std::min(top + kStripRows, height_);
    for (int column = 0; column < width_; ++column) {
      for (int row = top; row < bottom; ++row)
        image.values_[column * height_ + row] = values_[row * width_ + column];
    }
  }
}

GreyImage GreyImage::blurred(int radius) const {
  if (radius == 0 || values_.empty()) return *this;
  GreyImage image(width_, height_);
  GreyImage spare(width_, height_);
  withWideVectors([&] {
    filterDown(radius, spare);
    spare.filterDown(radius, image);
    image.transpose(spare);
    spare.filterDown(radius, image);
    image.filterDown(radius, spare);
    spare.transpose(image);
  });
  return image;
}

GreyImage GreyImage::band(int fine, int coarse) const {
  GreyImage image = blurred(fine);
  const GreyImage base = blurred(coarse);
  for (size_t i = 0; i < values_.size(); ++i) image.values_[i] -= base.values_[i];
  return image;
}

}  // namespace tsdf
