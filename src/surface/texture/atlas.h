#pragma once

#include <span>

#include "surface/texture/charts.h"
#include "surface/texture/texture.h"

namespace tsdf {

/// Every GPU that shows models takes a texture of this size.
constexpr int kMostPageSide = 4096;

/// The places of charts on pages. The charts lie on shelves, the tallest first.
class Atlas {
 public:
  struct Slot {
    uint32_t page;
    int left;
    int top;
  };

  /// The charts must outlive the atlas.
  explicit Atlas(std::span<const Chart> charts);

  [[nodiscard]] const Slot& slotOf(size_t chart) const { return slots_[chart]; }
  /// The memory of the pages.
  [[nodiscard]] size_t bytes() const;
  /// A texture whose pages have no colours yet.
  [[nodiscard]] Texture blankTexture(const Mesh& mesh) const;

 private:
  std::span<const Chart> charts_;
  std::vector<Slot> slots_;
  int width_ = 0;
  std::vector<int> page_heights_;
};

/// Colours the texels that no chart holds. They take the mean of their block of a JPEG file, so
/// that no edge there rings into a chart.
void fillGapsBetweenCharts(Image& page);

}  // namespace tsdf
