#pragma once

#include "options/option_values.h"

namespace tsdf {

/// Reads a YAML file whose keys are names of options. Throws InputError for any other key.
OptionValues readConfig(const Path& file, std::span<const OptionGroup> groups);

}  // namespace tsdf
