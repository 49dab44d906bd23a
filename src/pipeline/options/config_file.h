#pragma once

// Options from YAML: a config file, a preset, a dataset's own file, or a part of a suite.

#include "io/text/yaml.h"
#include "tsdf/option_table.h"

namespace tsdf {

/// Tells which keys are not for this table, and are no mistake either.
using KeyFilter = std::function<bool(const std::string&)>;

/// Sets the options that a map names, unless they were given already. Paths are relative to
/// `folder`, or else to the file. Throws InputError for a key that the table does not have.
void fillFromYaml(const YAML::Node& map, const Path& file, OptionTable& table,
                  const KeyFilter& passes_over = {}, bool is_preset = false,
                  const std::optional<Path>& folder = {});

/// The same for a whole file.
void fillFromFile(const Path& file, OptionTable& table, const KeyFilter& passes_over = {});

}  // namespace tsdf
