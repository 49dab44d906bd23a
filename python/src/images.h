#pragma once

#include "conversions.h"

namespace tsdf::python {

/// Depth images as the library takes them. Python keeps their tensors alive for as long as they
/// live.
struct ImageBatch {
  std::vector<DepthImage> images;
  /// How the given poses became the cameras' own.
  Dataset reading;
  /// The images point at these.
  std::shared_ptr<const std::vector<std::string>> names;
};

/// Says so if the views of a stack disagree, and what would cure that. Returns "" if they agree.
std::string warnIfViewsDisagree(const ImageBatch& batch, const Volume& volume);

void bindImages(nb::module_& module);

}  // namespace tsdf::python
