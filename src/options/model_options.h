#pragma once

#include "options/option_values.h"
#include "tsdf/model.h"

namespace tsdf {

/// The options of a mesh's shape and texture.
OptionGroup meshOptions();
/// The options that move and scale it.
OptionGroup placementOptions();
constexpr Option kPhotosOption{"photos", "DIR", "the dataset whose colour images give the texture"};

/// Throws InputError for a bad value.
ModelOptions readModelOptions(const OptionValues& values);

}  // namespace tsdf
