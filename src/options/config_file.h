#pragma once

// The parts of reading a config file that other YAML files share.

#include "formats/text/yaml.h"
#include "options/option_values.h"

namespace tsdf {

/// Reads a map whose keys are names of options. Paths are relative to the file.
OptionValues optionsIn(const YAML::Node& map, const Path& file,
                       std::span<const OptionGroup> groups);

}  // namespace tsdf
