#include "posing/grey_image.h"

namespace tsdf {

GreyImage::GreyImage(const Image& photo, int shrink)
    : width_(photo.width() / shrink),
      height_(photo.height() / shrink),
      values_(static_cast<size_t>(width_) * height_) {
  const float share = 1.0F / static_cast<float>(shrink * shrink);
  for (int row = 0; row < height_ * shrink; ++row) {
    const Rgba* colors = photo.data<Rgba>() + static_cast<size_t>(row) * photo.width();
    float* values = &values_[static_cast<size_t>(row / shrink) * width_];
    for (int column = 0; column < width_; ++column) {
      for (int i = 0; i < shrink; ++i)
        values[column] += share * greyOf(colors[column * shrink + i]);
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

std::optional<Double3> GreyImage::at(double x, double y) const {
  if (!(x >= 0 && y >= 0 && x < width_ - 1 && y < height_ - 1)) return std::nullopt;
  const auto column = static_cast<int>(x);
  const auto row = static_cast<int>(y);
  const float* top = &values_[row * width_ + column];
  const float* bottom = top + width_;
  const double right = x - column;
  const double down = y - row;
  const double upper = top[0] + (top[1] - top[0]) * right;
  const double lower = bottom[0] + (bottom[1] - bottom[0]) * right;
  return Double3{upper + (lower - upper) * down,
                 (top[1] - top[0]) * (1 - down) + (bottom[1] - bottom[0]) * down, lower - upper};
}

}  // namespace tsdf
