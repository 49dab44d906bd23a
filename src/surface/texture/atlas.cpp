#include "surface/texture/atlas.h"

#include <numeric>

#include "base/parallel.h"

namespace tsdf {

Atlas::Atlas(std::span<const Chart> charts) : charts_(charts), slots_(charts.size()) {
  double texels = 0;
  for (const Chart& chart : charts) {
    texels += static_cast<double>(chart.texels());
    width_ = std::max(width_, chart.width);
  }
  // A lone page is about square.
  const double side = std::clamp<double>(1.05 * std::sqrt(texels), width_, kMostPageSide);
  width_ = static_cast<int>(roundUp(static_cast<size_t>(side), 16));

  std::vector<size_t> order(charts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return charts[i].height; });
  page_heights_ = {0};
  Slot next{0, width_, 0};
  for (const size_t i : order) {
    if (next.left + charts[i].width > width_) {
      if (page_heights_.back() + charts[i].height > kMostPageSide) page_heights_.push_back(0);
      next = {static_cast<uint32_t>(page_heights_.size() - 1), 0, page_heights_.back()};
      page_heights_.back() += charts[i].height;
    }
    slots_[i] = next;
    next.left += charts[i].width;
  }
  for (int& height : page_heights_) height = static_cast<int>(roundUp(height, 16));
}

size_t Atlas::bytes() const {
  return std::reduce(page_heights_.begin(), page_heights_.end(), size_t{0}) * width_ * sizeof(Rgba);
}

Texture Atlas::blankTexture(const Mesh& mesh) const {
  Texture texture{{}, std::vector<Patch>(mesh.triangles.size())};
  for (const int height : page_heights_) {
    Image& page = texture.pages.emplace_back(width_, height, ChannelType::kUint8, 4);
    parallelRanges(page.pixels(), 1 << 18, [&](size_t begin, size_t end) {
      std::fill(page.data<Rgba>() + begin, page.data<Rgba>() + end, 0);
    });
  }
  parallelFor(charts_.size(), [&](size_t number) {
    const Slot& slot = slots_[number];
    for (const uint32_t triangle : charts_[number].triangles) {
      Patch& patch = texture.patches[triangle];
      patch.page = slot.page;
      for (int i = 0; i < 3; ++i) {
        const Float3 place = charts_[number].placeOf(cornersM(mesh, mesh.triangles[triangle])[i]) +
                             Int3{slot.left, slot.top, 0}.as<float>();
        patch.corners[i] = {place.x / static_cast<float>(width_),
                            place.y / static_cast<float>(page_heights_[slot.page])};
      }
    }
  });
  return texture;
}

void fillGapsBetweenCharts(Image& page) {
  constexpr size_t kJpegSide = 8;
  const auto width = static_cast<size_t>(page.width());
  parallelFor(page.height() / kJpegSide, [&](size_t block_row) {
    for (size_t left = 0; left < width; left += kJpegSide) {
      const auto texel = [&](size_t i) -> Rgba& {
        return page
            .data<Rgba>()[(block_row * kJpegSide + i / kJpegSide) * width + left + i % kJpegSide];
      };
      ColorVoxel sum{};
      for (size_t i = 0; i < kJpegSide * kJpegSide; ++i)
        sum.add(texel(i), isColor(texel(i)) ? 1 : 0);
      const Rgba filling = sum.weight > 0 ? meanColorOf(sum) : kUncoloredSurface;
      for (size_t i = 0; i < kJpegSide * kJpegSide; ++i) {
        if (!isColor(texel(i))) texel(i) = filling;
      }
    }
  });
}

}  // namespace tsdf
