#pragma once

// The parts of reading a config file that other YAML files share.

#include <yaml-cpp/yaml.h>

#include "options/option_values.h"

namespace tsdf {

/// Throws InputError unless the text is one valid document.
YAML::Node parseYaml(const std::string& text, const Path& file);

/// "suite.yaml, line 3"
std::string placeOf(const YAML::Node& node, const Path& file);

/// Reads a map whose keys are names of options. Paths are relative to the file.
OptionValues optionsIn(const YAML::Node& map, const Path& file,
                       std::span<const OptionGroup> groups);

}  // namespace tsdf
