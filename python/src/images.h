#pragma once

#include "conversions.h"
#include "tsdf/options.h"

namespace tsdf::python {

/// Depth images as the library takes them. Python keeps their tensors alive for as long as they
/// live.
struct ImageBatch {
  std::vector<DepthImage> images;
  /// How the given poses became the cameras' own.
  std::shared_ptr<const InputOptions> convention{};
  /// The images point at these.
  std::shared_ptr<const std::vector<std::string>> names{};
};

void bindImages(nb::module_& module);

}  // namespace tsdf::python
