#pragma once

#include "analysis/verdict.h"
#include "sensor/image.h"
#include "volume/raycast/viewpoint.h"

namespace tsdf {

/// Pictures of two fields and of their difference, all from one view.
class ComparisonPictures {
 public:
  /// The verdict must outlive it. Throws ResourceError unless a surface fits in memory.
  ComparisonPictures(const Verdict& verdict, int width, const MemoryBudget& memory);
  /// What drawing one of the pictures takes.
  static size_t bytesFor(const Verdict& verdict, int width);

  /// Each is nothing if that field has no surface.
  [[nodiscard]] std::optional<Image> ofA() { return draw(verdict_.a, false); }
  [[nodiscard]] std::optional<Image> ofB() { return draw(verdict_.b, false); }
  [[nodiscard]] std::optional<Image> ofDifference() { return draw(verdict_.colored(), true); }

 private:
  /// The first picture sets the view.
  std::optional<Image> draw(const Field& field, bool is_colored);

  const Verdict& verdict_;
  Viewpoint view_;
  bool has_pose_ = false;
};

/// A picture of one field alone.
std::optional<Image> pictureOf(const Field& field, int width, const MemoryBudget& memory);

}  // namespace tsdf
